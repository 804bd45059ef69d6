"""Which files are pictures. Imports nothing heavy, so that listing data sets stays quick."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from daseg.core.errors import DasegError

SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jp2", ".tif", ".tiff", ".gif", ".bmp", ".ppm", ".pgm", ".pbm", ".webp", ".dcm"}
)


def is_clutter(path: Path) -> bool:
    return path.name.startswith(".") or path.name == "__MACOSX"


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def is_picture(path: Path) -> bool:
    return not is_clutter(path) and _unzipped(path).suffix.lower() in SUFFIXES and path.is_file()


def stem(path: Path) -> str:
    return _unzipped(path).stem


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Without hidden files and the like."""
    visible = (path for path in paths if not is_clutter(path))
    return sorted(visible, key=lambda path: (natural_order(path.name), path.name))


def pictures_in(folder: Path) -> list[Path]:
    return [path for path in in_order(folder.iterdir()) if is_picture(path)]


def pictures_under(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    ancestors |= {folder.resolve()}
    for path in in_order(folder.iterdir()):
        if is_picture(path):
            yield path
        elif path.is_dir() and path.resolve() not in ancestors:
            yield from pictures_under(path, ancestors)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DasegError(f"Cannot read {path}: {error.strerror}.") from error

"""Which files are pictures. Imports nothing heavy, so that listing data sets stays quick."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from daseg.errors import DasegError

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


def entries(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not is_clutter(path))
    return sorted(visible, key=lambda path: (natural_order(path.name), path.name))


def pictures_in(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if is_picture(path)]


def pictures_under(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    ancestors |= {folder.resolve()}
    for path in entries(folder):
        if is_picture(path):
            yield path
        elif path.is_dir() and path.resolve() not in ancestors:
            yield from pictures_under(path, ancestors)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DasegError(f"Cannot read {path}: {error.strerror}.") from error


def fingerprint(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()[:16]

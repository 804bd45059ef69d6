"""Which files are pictures. Imports nothing heavy, so that listing data sets stays quick."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from daseg.core.errors import DasegError

_SIGNATURES = {
    # First, since a DICOM file's preamble may be another format's header. Old ones start at their first element.
    "DICOM": rb".{128}DICM|[\x02\x08]\0[\0-\x18]\0(?:UL|CS|UI|OB|.\0\0\0)",
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "JPEGXL": rb"\0\0\0\x0cJXL |\xff\x0a",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "PPM": rb"P[1-6]\s+(?:#|\d+\s+\d+\s)",
    "WEBP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(?:....){0,6}avi[fs]",
    "HEIF": rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1)",
}
_FORMAT = re.compile(b"|".join(b"(?P<%b>%b)" % (name.encode(), rule) for name, rule in _SIGNATURES.items()), re.DOTALL)
_HEADER_BYTES = 132
_SUFFIX = re.compile(
    r"\.(a?png|jpe?g|jpe|jfif|jp[2fx]|j2[ck]|jxl|tiff?|gif|bmp|p[pgbn]m|webp|avif|hei[cf]|dcm|dicom)(\.gz)?$", re.I
)
_LOOK_ALIKE = re.compile(r"^DICOMDIR$|\.(cr2|nef|nrw|arw|dng|pef|srw)$", re.I)
"""A DICOM disc's index, and cameras' raw files, which begin as TIFF does."""


class Contents(NamedTuple):
    pictures: list[Path]
    others: list[Path]


def format_of(data: bytes) -> str | None:
    """From a file's first bytes."""
    match = _FORMAT.match(data[:_HEADER_BYTES])
    return match.lastgroup if match else None


def is_clutter(path: Path) -> bool:
    return path.name.startswith(".") or path.name == "__MACOSX"


def is_picture(path: Path) -> bool:
    """By its content. A picture's suffix is taken at its word, so that a damaged one is reported, not skipped."""
    if is_clutter(path) or _LOOK_ALIKE.search(path.name) or not path.is_file():
        return False
    if _SUFFIX.search(path.name):
        return True
    try:
        with path.open("rb") as file:
            return format_of(file.read(_HEADER_BYTES)) is not None
    except OSError:
        return False


def stem(path: Path) -> str:
    """The name less a picture's suffix. Other dots stay: DICOM files are often named `1.2.840.7`."""
    return _SUFFIX.sub("", path.name)


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Without hidden files and the like."""
    visible = (path for path in paths if not is_clutter(path))
    return sorted(visible, key=lambda path: (natural_order(path.name), path.name))


def pictures_in(folder: Path) -> list[Path]:
    return [path for path in in_order(folder.iterdir()) if is_picture(path)]


def contents_of(folder: Path) -> Contents:
    """Every visible file under `folder`, at any depth, in natural order."""
    contents = Contents([], [])
    for path in _files_under(folder, frozenset()):
        (contents.pictures if is_picture(path) else contents.others).append(path)
    return contents


def pictures_under(folder: Path) -> list[Path]:
    return contents_of(folder).pictures


def _files_under(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    ancestors |= {folder.resolve()}
    for path in in_order(folder.iterdir()):
        if not path.is_dir():
            yield path
        elif path.resolve() not in ancestors:
            yield from _files_under(path, ancestors)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DasegError(f"Cannot read {path}: {error.strerror}.") from error

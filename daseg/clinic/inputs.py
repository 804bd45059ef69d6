"""The photographs that a command was pointed at."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from daseg.core.errors import DasegError
from daseg.core.tasks import Task
from daseg.datasets.folder import by_name
from daseg.images.decode import decode
from daseg.images.files import pictures_under
from daseg.images.photo import Photo

OWN_FOLDER = ".daseg"
"""Marks a folder of daseg's outputs, which are never taken for photographs."""


def find_photographs(inputs: Sequence[Path], ignored: Path | None = None) -> dict[str, Path]:
    """By a name that mirrors its subfolders, has no suffix, and is unique even where case does not count."""
    if missing := next((path for path in inputs if not path.exists()), None):
        raise DasegError(f"{missing} does not exist.")
    inputs = [*dict.fromkeys(Path(os.path.abspath(path)) for path in inputs)]
    files: dict[Path, None] = {}
    for given in inputs:
        found = [given] if given.is_file() else [*pictures_under(given)]
        inner = {folder for path in found for folder in path.parents if given in folder.parents}
        skipped = [f for f in inner if (f / OWN_FOLDER).is_dir() or (ignored and f.resolve() == ignored.resolve())]
        files |= dict.fromkeys(path for path in found if not any(map(path.is_relative_to, skipped)))
    if not files:
        raise DasegError(
            f"There are no pictures in {', '.join(map(str, inputs))}. daseg reads JPEG, PNG, TIFF, DICOM and more."
        )
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in inputs]))
    return by_name(root, [*files])


def to_photo(data: bytes, path: Path, task: Task) -> Photo:
    pixels = decode(data, str(path))
    return Photo.crop(pixels, np.ones(pixels.shape[:2], bool) if task.whole_frame else None)


def refuse_to_replace(path: Path, suffix: str, force: bool) -> None:
    if path.suffix.lower() != suffix:
        raise DasegError(f"The output's name must end in {suffix}, not be '{path.name}'.")
    if path.exists() and not force:
        raise DasegError(f"{path} exists. Choose another name, or pass --force.")

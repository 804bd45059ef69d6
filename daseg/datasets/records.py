"""A data set's files, listed and not opened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Record:
    """One image, and the files that belong to it."""

    id: str
    image: Path
    labels: Mapping[str, Path] = field(default_factory=dict)
    """By observer. Empty for an unlabelled image."""
    fov: Path | None = None
    """Without one, the FOV is derived from the image."""
    subject: str = ""
    """Shared by images of one person. By default each image is its own subject."""
    split: str = ""
    """`train`, `val` or `test`, where the publisher says."""


class Listing(NamedTuple):
    """What `Dataset.list` returns."""

    records: list[Record]
    faults: Sequence[str] = ()
    """Files that have no partner, named."""


class Split(NamedTuple):
    """A set's records, divided for training, validation and testing."""

    train: list[Record]
    val: list[Record]
    test: list[Record]

"""What a data set provides. Imports nothing heavy, so that listing data sets stays quick."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from daseg.core.tasks import VESSELS, Task


@dataclass(frozen=True)
class Record:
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
    records: list[Record]
    faults: Sequence[str] = ()
    """Files that have no partner, named."""


class Split(NamedTuple):
    train: list[Record]
    val: list[Record]
    test: list[Record]


def cut(records: list[Record], train: int, val: int, of: int) -> Split:
    """The first `train` of every `of` records, the next `val`, and the rest, so that a partial set still splits."""
    first = max(1, round(len(records) * train / of))
    second = max(first, round(len(records) * (train + val) / of))
    return Split(records[:first], records[first:second], records[second:])


class Dataset(ABC):
    """A layout on disk. Only `folders` and `list` are required."""

    folders: tuple[str, ...] = ()
    """Names that its folder goes by. Case and punctuation do not matter."""
    marker: str = ""
    """A subfolder that shows where the layout starts, in case the archive was unpacked deeper."""
    task: Task = VESSELS
    observers: tuple[str, ...] = ("1st",)
    """The first is the truth, unless the set is named as `set:observer`."""
    access: str = "from its authors"
    """Where to get it, and on what terms."""
    downloads: Mapping[str, str] = {}
    """Address to the subfolder that the archive is unpacked into."""
    count: int | None = None
    """Images in the published set."""
    benchmark: bool = False
    """Whether `--targets all` includes it."""
    whole_frame: bool = False
    """Whether the FOV is the whole picture."""
    centreline_labels: bool = False
    """Whether labels are one pixel wide, so that a prediction beside one counts as a hit."""
    companion: str | None = None
    """The set whose images and masks these labels belong to."""
    paper_size: int = 512
    """The `paper` recipe's square, when this set is the source."""

    @abstractmethod
    def list(self, root: Path) -> Listing:
        """The records under `root`, in a stable order, without opening any file."""

    def split(self, records: Sequence[Record], scheme: str, fold: int) -> Split:
        """The publisher's split if the records carry one, else half for testing, by subject."""
        from daseg.datasets.splits import default_split

        return default_split(records)

    def folds(self, records: Sequence[Record], scheme: str) -> int:
        return 1

    def as_target(self, records: Sequence[Record]) -> Sequence[Record]:
        """What is adapted to and scored when another set is the source."""
        return records

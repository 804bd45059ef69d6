"""What a data set provides. Imports nothing heavy, so that listing data sets stays quick."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from daseg.core.tasks import VESSELS, Task
from daseg.datasets.records import Listing, Record, Split
from daseg.datasets.splits import default_split


class Dataset(ABC):
    """A layout on disk. Only `folders` and `list` are required."""

    folders: tuple[str, ...] = ()
    """Names that its folder goes by. Case and punctuation do not matter."""
    marker: str | tuple[str, ...] = ""
    """A subfolder, or any of several, that shows where the layout starts, in case the archive was unpacked deeper."""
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
        return default_split(records)

    def folds(self, records: Sequence[Record], scheme: str) -> int:
        """How many folds `split` has under `scheme`."""
        return 1

    def as_target(self, records: Sequence[Record]) -> Sequence[Record]:
        """What is adapted to and scored when another set is the source."""
        return records

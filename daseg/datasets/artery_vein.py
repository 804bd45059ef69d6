"""Sets whose labels are red arteries and blue veins."""

from collections.abc import Sequence
from pathlib import Path

from daseg.core.tasks import ARTERY_VEIN
from daseg.datasets.fundus import Drive, Hrf, LesAv
from daseg.datasets.layout import index, pair
from daseg.datasets.records import Listing, Record, Split
from daseg.datasets.splits import cut


def _labels_alone(found: dict[str, Path]) -> Listing:
    """Each record stands in for its image until the companion set supplies that."""
    return pair(found, {"1st": found})


class DriveAv(Drive):
    """RITE (Hu et al. 2013): artery/vein labels for DRIVE's images."""

    folders = ("RITE", "AV_groundTruth")
    task, companion, observers = ARTERY_VEIN, "drive", ("1st",)
    access = "RITE from its authors, beside DRIVE"

    def list(self, root: Path) -> Listing:
        return _labels_alone(index(root, "test/av", r"(\d+)_test") | index(root, "training/av", r"(\d+)_training"))


class HrfAv(Hrf):
    """Artery/vein labels for HRF's images (Hemelings et al. 2019)."""

    folders, marker = ("HRF_AV_GT",), ""
    task, companion = ARTERY_VEIN, "hrf"
    access = "HRF_AV_GT from its authors, beside HRF"
    downloads = {}

    def list(self, root: Path) -> Listing:
        return _labels_alone(index(root, "", r"(\d+_(?:dr|g|h))_AVmanual"))

    def split(self, records: Sequence[Record], scheme: str, fold: int) -> Split:
        test, train, val = cut([*records], 15, 24, of=45)
        return Split(train, val, test)


class LesAvAv(LesAv):
    """LES-AV's artery/vein labels (Orlando et al. 2018)."""

    task, label_folder = ARTERY_VEIN, "arteries-and-veins"

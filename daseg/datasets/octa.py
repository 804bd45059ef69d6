"""OCT angiography: grey images whose FOV is the whole frame."""

from pathlib import Path

from daseg.core.tasks import OCTA
from daseg.datasets.base import Dataset
from daseg.datasets.layout import combine, index, pair
from daseg.datasets.records import Listing


class _Angiograms(Dataset):
    task, benchmark = OCTA, True
    parts = {"train": "train", "test": "test"}
    inside, images, labels = "", "img", "gt"

    def list(self, root: Path) -> Listing:
        return combine(
            *(
                pair(
                    index(root, f"{self.inside}/{folder}/{self.images}", "(.+)"),
                    {"1st": index(root, f"{self.inside}/{folder}/{self.labels}", "(.+)")},
                    split=split,
                    prefix=f"{split}/",
                )
                for split, folder in self.parts.items()
            )
        )


class Rossa(_Angiograms):
    """ROSSA (Ning et al. 2023): 320×320 angiograms with the larger vessels labelled."""

    folders, marker = ("ROSSA",), ("train_manual", "val", "test")
    parts = {"train": "train_manual", "val": "val", "test": "test"}
    images, labels = "image", "label"
    access = "https://github.com/nhjydywd/OCTA-FRNet, folder dataset/ROSSA (MIT)"


class Rose1Svc(_Angiograms):
    """ROSE-1 (Ma et al. 2021), superficial vascular complex: 39 angiograms, 304×304."""

    folders, marker, inside, count = ("ROSE", "ROSE-1"), "SVC", "SVC", 39


class Rose1Dvc(Rose1Svc):
    """ROSE-1, deep vascular complex, with centreline labels."""

    marker, inside, centreline_labels = "DVC", "DVC", True


class Rose1SvcDvc(Rose1Svc):
    """ROSE-1, both complexes."""

    marker, inside = "SVC_DVC", "SVC_DVC"


class Rose2(_Angiograms):
    """ROSE-2 (Ma et al. 2021): 112 angiograms with centreline labels."""

    folders, marker, images = ("ROSE-2",), ("train/original", "test/original"), "original"
    count, centreline_labels = 112, True

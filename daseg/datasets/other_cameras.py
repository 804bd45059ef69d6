"""Public sets from cameras unlike those of the paper's ten. `--targets all` leaves them out."""

from dataclasses import replace
from pathlib import Path

from daseg.datasets.base import Dataset
from daseg.datasets.layout import combine, index, pair
from daseg.datasets.records import Listing

_NUMBER = r"(\d+)"


class _Infants(Dataset):
    """HVDROPDB does not say which photographs show one child. What it calls masks are vessel labels."""

    folders = ("HVDROPDB", "HVDROPDB-BV")
    access = "HVDROPDB, described at https://doi.org/10.1016/j.dib.2023.109839 (reported CC BY 4.0)"
    count = 50
    camera: str

    def list(self, root: Path) -> Listing:
        images, labels = (index(root, f"{self.camera}_Vessels_{part}", _NUMBER) for part in ("images", "masks"))
        return pair(images, {"1st": labels})


class RetCam(_Infants):
    """HVDROPDB (Agrawal et al. 2023): 50 hazy RetCam photographs of preterm infants, 640×480, with wide labels."""

    camera, marker = "RetCam", "RetCam_Vessels_images"


class Neo(_Infants):
    """HVDROPDB (Agrawal et al. 2023): 50 Neo photographs of preterm infants, 2040×2040."""

    camera, marker = "Neo", "Neo_Vessels_images"


class Ravir(Dataset):
    """RAVIR (Hatamizadeh et al. 2022): 23 infrared scanning laser images, 768×768, labelled outside the disc."""

    folders, marker = ("RAVIR", "RAVIR Dataset"), "training_images"
    access = "https://ravir.grand-challenge.org (reported CC BY-NC-SA 4.0)"
    count, whole_frame = 23, True

    def list(self, root: Path) -> Listing:
        images, labels = (index(root, f"training_{part}", r"IR_Case_(\d+)") for part in ("images", "masks"))
        # One photograph is published twice.
        return pair(images, {"1st": labels}, subject=lambda key: "11" if key == "22" else key)


class Orvs(Dataset):
    """ORVS (Sarhan et al. 2021): 49 photographs, 1444×1444."""

    folders, marker = ("ORVS",), ("Train/Original", "Test/Original")
    access = "https://github.com/AbdullahSarhan/ICPRVessels (cite the paper)"
    count = 49

    def list(self, root: Path) -> Listing:
        records, faults = combine(*(self._part(root, split) for split in ("train", "test")))
        # That label is a column narrower than its photograph, and nothing says on which side.
        return Listing([replace(r, labels={}) if r.id.endswith("/2063") else r for r in records], faults)

    @staticmethod
    def _part(root: Path, split: str) -> Listing:
        images, labels = (index(root, f"{split}/Original/{part}", "(.+)") for part in ("Images", "Labels"))
        return pair(images, {"1st": labels}, split=split, prefix=f"{split}/")

"""The public fundus sets with vessel labels, in their publishers' layouts."""

from collections.abc import Sequence
from pathlib import Path

from daseg.datasets.base import Dataset
from daseg.datasets.folder import list_folder
from daseg.datasets.layout import combine, index, pair, subfolders
from daseg.datasets.records import Listing, Record, Split
from daseg.datasets.splits import cut

_NUMBER = r"(\d+)"


class Drive(Dataset):
    """DRIVE (Staal et al. 2004): 40 photographs, 565×584."""

    folders: tuple[str, ...] = ("DRIVE",)
    marker = ("training", "test")
    observers: tuple[str, ...] = ("1st", "2nd")
    access = "https://drive.grand-challenge.org (account needed; research use)"
    count, benchmark = 40, True

    def list(self, root: Path) -> Listing:
        return combine(
            *(
                pair(
                    index(root, f"{folder}/images", r"(\d+)(?:_\w+)?"),
                    {name: index(root, f"{folder}/{name}_manual", r"(\d+)_manual\d?") for name in Drive.observers},
                    index(root, f"{folder}/mask", r"(\d+)\w*_mask"),
                    split,
                )
                for folder, split in (("test", "test"), ("training", "train"))
            )
        )

    def split(self, records: Sequence[Record], scheme: str, fold: int) -> Split:
        training, test = ([record for record in records if record.split == name] for name in ("train", "test"))
        train, val, _ = cut(training, 20, 0, of=20) if scheme == "yan" else cut(training, 16, 4, of=20)
        return Split(train, val, test)

    def as_target(self, records: Sequence[Record]) -> Sequence[Record]:
        return [record for record in records if record.split == "test"]


class Chase(Dataset):
    """CHASE_DB1 (Fraz et al. 2012): both eyes of 14 children, 999×960."""

    folders = ("CHASEDB1", "CHASEDB", "CHASE")
    observers = ("1st", "2nd")
    access = "https://researchdata.kingston.ac.uk/96/ (reported CC BY)"
    downloads = {"https://researchdata.kingston.ac.uk/96/1/CHASEDB1.zip": ""}
    count, benchmark = 28, True

    def list(self, root: Path) -> Listing:
        labels = {name: index(root, "", rf"Image_(\d+[LR])_{name}HO") for name in self.observers}
        return pair(index(root, "", r"Image_(\d+[LR])"), labels, subject=lambda eye: eye[:-1])

    def split(self, records: Sequence[Record], scheme: str, fold: int) -> Split:
        return cut([*records], 20, 0, of=28) if scheme == "yan" else cut([*records], 6, 2, of=28)


class Stare(Dataset):
    """STARE (Hoover et al. 2000): 20 scanned slides, 700×605, half of them diseased."""

    folders, marker = ("STARE",), "stare-images"
    observers = ("ah", "vk")
    access = "https://cecas.clemson.edu/~ahoover/stare/ (no terms stated)"
    downloads = {
        f"https://cecas.clemson.edu/~ahoover/stare/probing/{part}.tar": part
        for part in ("stare-images", "labels-ah", "labels-vk")
    }
    count, benchmark = 20, True

    def list(self, root: Path) -> Listing:
        labels = {name: index(root, f"labels-{name}", rf"im(\d+)\.{name}") for name in self.observers}
        return pair(index(root, "stare-images", r"im(\d+)"), labels)

    def split(self, records: Sequence[Record], scheme: str, fold: int) -> Split:
        if scheme == "yan":
            return Split([*records[:fold], *records[fold + 1 :]], [], [*records[fold : fold + 1]])
        return cut([*records], 8, 2, of=20)

    def folds(self, records: Sequence[Record], scheme: str) -> int:
        return len(records) if scheme == "yan" else 1


class Hrf(Dataset):
    """HRF (Budai et al. 2013): 45 photographs, 3504×2336; healthy, diabetic and glaucomatous."""

    folders, marker = ("HRF",), "images"
    access = "https://www5.cs.fau.de/research/data/fundus-images/ (CC BY 4.0)"
    downloads = {"https://www5.cs.fau.de/fileadmin/research/datasets/fundus-images/all.zip": ""}
    count, benchmark, paper_size = 45, True, 1024

    def list(self, root: Path) -> Listing:
        name = r"(\d+_(?:dr|g|h))"
        return pair(
            index(root, "images", name), {"1st": index(root, "manual1", name)}, index(root, "mask", name + "_mask")
        )

    def split(self, records: Sequence[Record], scheme: str, fold: int) -> Split:
        return cut([*records], 12, 3, of=45)


class Iostar(Dataset):
    """IOSTAR (Zhang et al. 2016): 30 scanning laser images, 1024×1024."""

    folders, marker = ("IOSTAR",), "image"
    count, benchmark = 30, True

    def list(self, root: Path) -> Listing:
        name = r"STAR (\d+_O[SD][CN])"
        return pair(
            index(root, "image", name), {"1st": index(root, "GT", name + "_GT")}, index(root, "mask", name + "_Mask")
        )


class Dridb(Dataset):
    """DRiDB (Prentašić et al. 2013): 50 photographs, 720×576. Read as a plain folder of images and labels."""

    folders = ("DRiDB",)
    count, benchmark = 50, True

    def list(self, root: Path) -> Listing:
        return list_folder(root)


class LesAv(Dataset):
    """LES-AV (Orlando et al. 2018): 22 disc-centred photographs, half of them glaucomatous."""

    folders, marker = ("LES-AV",), "images"
    access = "https://ndownloader.figshare.com/files/21732282 (non-commercial)"
    downloads = {"https://ndownloader.figshare.com/files/21732282": ""}
    count, benchmark = 22, True
    label_folder = "vessel-segmentations"

    def list(self, root: Path) -> Listing:
        labels = {"1st": index(root, self.label_folder, _NUMBER)}
        return pair(index(root, "images", _NUMBER), labels, index(root, "masks", r"(\d+)_mask"))


class DrHagis(Dataset):
    """DR HAGIS (Holm et al. 2017): 40 photographs from several cameras, up to 4752×3168."""

    folders, marker = ("DRHAGIS",), "Fundus_Images"
    count, benchmark = 40, True

    def list(self, root: Path) -> Listing:
        return pair(
            index(root, "Fundus_Images", _NUMBER),
            {"1st": index(root, "Manual_Segmentations", r"(\d+)_manual_orig")},
            index(root, "Mask_images", r"(\d+)_mask_orig"),
            subject=lambda key: "24" if key == "32" else key,  # one photograph, published twice
        )


class AvWide(Dataset):
    """AV-WIDE (Estrada et al. 2015): 30 crops of 200° wide-field images."""

    folders, marker = ("AV-WIDE",), "images"
    count, benchmark, whole_frame = 30, True, True

    def list(self, root: Path) -> Listing:
        name = r"wide_image_(\d+)"
        return pair(index(root, "images", name), {"1st": index(root, "manual", name + "_vessels")})


class UoaDr(Dataset):
    """UoA-DR (Chalakkal et al. 2017): 200 photographs, 2124×2056, most of them diabetic."""

    folders = ("UoA-DR",)
    count, benchmark = 200, True

    def list(self, root: Path) -> Listing:
        for _ in range(3):
            if folders := [folder for folder in subfolders(root) if folder.name.isdecimal()]:
                return combine(*(self._eye(folder) for folder in folders))
            root = next(iter(subfolders(root)), root)
        return Listing([])

    @staticmethod
    def _eye(folder: Path) -> Listing:
        vessels = 2 if int(folder.name) == 72 else 1  # reported swapped with the optic disc there
        images, labels = index(folder, "", _NUMBER), index(folder, "", rf"(\d+)\.{vessels}")
        records, faults = pair(images, {"1st": labels})
        return Listing(records, [*faults, *(f"{path} has no '1st' label." for path in images.values() if not labels)])


class Fives(Dataset):
    """FIVES (Jin et al. 2022): 800 photographs, 2048×2048. Not one of the paper's ten."""

    folders, marker = ("FIVES",), ("train", "test")
    access = "https://ndownloader.figshare.com/files/34969398 (a RAR archive; CC BY 4.0)"
    count = 800

    def list(self, root: Path) -> Listing:
        name = r"(\d+_\w)"
        return combine(
            *(
                pair(
                    index(root, f"{part}/Original", name),
                    {"1st": index(root, f"{part}/Ground truth", name)},
                    None,
                    part,
                    f"{part}/",
                )
                for part in ("train", "test")
            )
        )

"""A CSV file that lists images, labels and masks."""

import csv
import io
from collections import Counter
from difflib import get_close_matches
from pathlib import Path

from daseg.core.errors import DasegError
from daseg.core.files import read_text
from daseg.datasets.layout import plain
from daseg.datasets.records import Listing, Record

_COLUMNS = {
    "image": {"image", "images", "imagepath", "impaths"},
    "label": {"label", "labels", "labelpath", "gtpaths"},
    "mask": {"mask", "masks", "maskpath", "maskpaths", "fov"},
    "id": {"id"},
    "subject": {"subject", "patient"},
    "split": {"split"},
}
_SPLITS = {"": "", "train": "train", "training": "train", "val": "val", "validation": "val", "test": "test"}


def list_manifest(path: Path) -> Listing:
    rows = _rows(path)
    names = Counter(Path(row.get("image", "").replace("\\", "/")).stem for _, row in rows)
    records: dict[str, Record] = {}
    for line, row in rows:
        record = _record(row, path, f"{path}, line {line}", names)
        if record.id in records:
            raise DasegError(f"{path}, line {line}: '{record.id}' is listed twice.")
        records[record.id] = record
    labelled = any(record.labels for record in records.values())
    return Listing(
        [*records.values()], [f"{r.image} has no label." for r in records.values() if labelled and not r.labels]
    )


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """The rows under the header, which is the first line that some separator gives an `image` column."""
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise DasegError(f"{path}, line {reader.line_num}: {error}.") from error
        for position, (_, cells) in enumerate(lines):
            header = [next((key for key, names in _COLUMNS.items() if plain(cell) in names), "") for cell in cells]
            if "image" in header and not any(other in cell for cell in cells for other in ",;\t|"):
                if repeated := [key for key in _COLUMNS if header.count(key) > 1]:
                    raise DasegError(f"{path} has two '{repeated[0]}' columns.")
                _refuse_misspelt(path, cells, header)
                body = lines[position + 1 :]
                return [(n, dict(zip(header, row, strict=False))) for n, row in body if any(row) and row != cells]
    raise DasegError(f"{path} has no 'image' column. Its header should read: image,label,mask")


def _refuse_misspelt(path: Path, cells: list[str], header: list[str]) -> None:
    """Other columns are ignored, but a misspelt `label` must not leave the set silently unlabelled."""
    absent = [key for key in _COLUMNS if key not in header]
    for cell in (cell for cell, key in zip(cells, header, strict=True) if not key):
        if nearest := get_close_matches(plain(cell), absent, n=1, cutoff=0.75):
            raise DasegError(f"{path} has a column '{cell}'. Did you mean '{nearest[0]}'? If not, rename it.")


def _record(row: dict[str, str], manifest: Path, where: str, names: Counter[str]) -> Record:
    image, label, mask = (_file(row.get(column, ""), manifest, where) for column in ("image", "label", "mask"))
    if image is None:
        raise DasegError(f"{where}: the image is missing.")
    split = row.get("split", "").casefold()
    if split not in _SPLITS:
        raise DasegError(f"{where}: the split is '{row['split']}', not train, val or test.")
    return Record(
        id=row.get("id") or (image.stem if names[image.stem] == 1 else row["image"].replace("\\", "/")),
        image=image,
        labels={"1st": label} if label else {},
        fov=mask,
        subject=row.get("subject", ""),
        split=_SPLITS[split],
    )


def _file(text: str, manifest: Path, where: str) -> Path | None:
    if not text:
        return None
    relative = Path(text.replace("\\", "/"))
    # lwnet keeps its lists in data/SET/, with paths that start two folders up.
    for base in manifest.resolve().parents[:3]:
        if (base / relative).is_file():
            return base / relative
    raise DasegError(f"{where}: there is no file '{text}'. Paths are absolute, or relative to the manifest.")

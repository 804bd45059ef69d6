"""A CSV or Excel file that lists images, labels and masks."""

import re
from collections import Counter
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from daseg.core.errors import DasegError
from daseg.datasets.layout import plain
from daseg.datasets.records import Listing, Record
from daseg.datasets.sheets import Sheet, read_sheets

_PERSON = "(patient|subject|participant|person)s?"
_COLUMNS = {
    "image": ("images?|imagepath|impaths", "(image|img|photo)(file|filename|name|paths?)?|file(name|path)?"),
    "label": ("labels?|labelpath|gtpaths", "(label|gt|groundtruth|vesselmask)(file|filename|paths?)?"),
    "mask": ("masks?|maskpaths?|fov", "(mask|fov|fovmask)(file|filename|paths?)?"),
    "id": ("id",),
    "subject": (
        "subject|patient",
        f"{_PERSON}(id|no|nr|num|number|code|key)?|(pat|pt|subj|case)(id|no|nr|number)|id{_PERSON}|pid|mrn",
        f".*{_PERSON}(id|number|code).*|{_PERSON}name",
    ),
    "split": ("split", "(data|dataset|traintest)split|partition"),
}
"""Each column's names, less case and punctuation. A later pattern counts only if no earlier one is in the header."""
_SPLITS = {
    "": "",
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_HEADER_WITHIN = 100


def list_manifest(path: Path) -> Listing:
    rows = _rows(path)
    names = Counter(Path(row.get("image", "").replace("\\", "/")).stem for _, row in rows)
    records: dict[str, Record] = {}
    spellings: dict[str, str] = {}
    for line, row in rows:
        record = _record(row, path, f"{path}, line {line}", names)
        if record.id in records:
            raise DasegError(f"{path}, line {line}: '{record.id}' is listed twice.")
        records[record.id] = replace(record, subject=spellings.setdefault(record.subject.casefold(), record.subject))
    _refuse_shared_subjects(path, [*records.values()])
    labelled = any(record.labels for record in records.values())
    return Listing(
        [*records.values()], [f"{r.image} has no label." for r in records.values() if labelled and not r.labels]
    )


def _refuse_shared_subjects(path: Path, records: list[Record]) -> None:
    splits: dict[str, str] = {}
    for record in (record for record in records if record.subject):
        split = record.split or "train"
        if (other := splits.setdefault(record.subject, split)) != split:
            raise DasegError(
                f"{path}: the subject '{record.subject}' is in both {other} and {split}, which would flatter the "
                "scores. Keep each subject in one split, or drop the split column."
            )


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """The rows under the header, which is the line that names an image column and the most others."""
    headed = [
        (sheet, position, header)
        for sheet in read_sheets(path)
        for position, (_, cells) in enumerate(sheet.lines[:_HEADER_WITHIN])
        if "image" in (header := _header(cells))
    ]
    if not headed:
        raise DasegError(f"{path} has no 'image' column. Its header should read: image,label,mask")
    if len(names := dict.fromkeys(sheet.name for sheet, _, _ in headed)) > 1:
        raise DasegError(f"{path} lists images on several sheets: {', '.join(names)}. Put them on one.")
    return _body(path, *max(headed, key=lambda found: sum(map(bool, found[2]))))


def _header(cells: list[str]) -> list[str]:
    """The column that each cell names, or nothing."""
    header, names = [""] * len(cells), [plain(cell) for cell in cells]
    for key, patterns in _COLUMNS.items():
        for pattern in patterns:
            if key not in header:
                header = [key if re.fullmatch(pattern, name) else old for name, old in zip(names, header, strict=True)]
    return header


def _body(path: Path, sheet: Sheet, position: int, header: list[str]) -> list[tuple[int, dict[str, str]]]:
    cells = sheet.lines[position][1]
    for key in _COLUMNS:
        if len(named := [cell for cell, column in zip(cells, header, strict=True) if column == key]) > 1:
            raise DasegError(f"{path} has two '{key}' columns, '{named[0]}' and '{named[1]}'. Rename one.")
    _refuse_misspelt(path, cells, header)
    return [(line, dict(zip(header, row, strict=False))) for line, row in sheet.lines[position + 1 :] if row != cells]


def _refuse_misspelt(path: Path, cells: list[str], header: list[str]) -> None:
    """Other columns are ignored, but a misspelt one must not leave the set unlabelled, or its subjects mixed."""
    absent = [key for key in _COLUMNS if key not in header]
    for cell in (cell for cell, key in zip(cells, header, strict=True) if not key):
        nearest = get_close_matches(plain(cell), absent, n=1, cutoff=0.75)
        if "subject" in absent and get_close_matches(plain(cell), ["patient", "patientid", "subjectid"], cutoff=0.85):
            nearest = ["subject"]
        if nearest:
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
        subject=re.sub(r"^(\d+)\.0$", r"\1", row.get("subject", "")),  # as pandas writes a column with gaps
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

"""Find folders whatever their case or depth, and pair files by id, never by order."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from daseg.core.errors import DasegError
from daseg.datasets.records import Listing, Record
from daseg.images.files import in_order, natural_order, pictures_in, stem

Index = dict[str, Path]


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as found:
            return in_order(Path(entry) for entry in found if entry.is_dir())
    except (PermissionError, FileNotFoundError, NotADirectoryError):
        return []


def folders_below(folder: Path, depth: int) -> Iterator[Path]:
    """The folder itself and those under it, nearest first."""
    level = [folder]
    for remaining in range(depth, -1, -1):
        yield from level
        level = [child for parent in level for child in subfolders(parent)] if remaining else []


def descend(root: Path, relative: str) -> Path | None:
    for part in filter(None, relative.split("/")):
        found = next((child for child in subfolders(root) if plain(child.name) == plain(part)), None)
        if found is None:
            return None
        root = found
    return root


def index(root: Path, relative: str, pattern: str) -> Index:
    """Pictures in a subfolder whose stem matches `pattern`, by its first group. Leading zeros do not count."""
    folder = descend(root, relative)
    if folder is None:
        return {}
    # An archive unpacked into a folder of its own name.
    folder = next((inner for inner in folders_below(folder, 2) if pictures_in(inner)), folder)
    found: Index = {}
    for path in pictures_in(folder):
        if match := re.fullmatch(pattern, stem(path), re.IGNORECASE):
            key = canonical_id(match[1])
            if key in found and {path.name, found[key].name} != {found[key].name, found[key].name + ".gz"}:
                raise DasegError(f"{found[key]} and {path} have the same id. Remove or rename one.")
            found.setdefault(key, path)
    return found


def canonical_id(text: str) -> str:
    return re.sub(r"\d+", lambda digits: f"{int(digits[0]):02}", text.casefold())


def pair(
    images: Index,
    labels: Mapping[str, Index],
    masks: Index | None = None,
    split: str = "",
    prefix: str = "",
    subject: Callable[[str], str] | None = None,
) -> Listing:
    """Records for all images. A kind of partner that is wholly absent is no fault; one missing file is."""
    partners = {f"'{observer}' label": found for observer, found in labels.items()} | {"FOV mask": masks or {}}
    faults = []
    for kind, found in partners.items():
        faults += [f"{path} has no {kind}." for key, path in images.items() if found and key not in found]
        faults += [f"{path} has no image." for key, path in found.items() if key not in images]
    records = [
        Record(
            id=prefix + key,
            image=images[key],
            labels={observer: found[key] for observer, found in labels.items() if key in found},
            fov=(masks or {}).get(key),
            subject=subject(key) if subject else "",
            split=split,
        )
        for key in sorted(images, key=natural_order)
    ]
    return Listing(records, faults)


def combine(*listings: Listing) -> Listing:
    return Listing([r for each in listings for r in each.records], [f for each in listings for f in each.faults])

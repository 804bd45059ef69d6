"""Download an open set. It is unpacked and checked aside, and appears whole or not at all."""

import json
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

import pooch

from daseg.core.errors import DasegError, describe
from daseg.core.hashing import digest
from daseg.core.places import home
from daseg.core.progress import say, track
from daseg.datasets.base import Dataset
from daseg.datasets.catalog import Catalog, layout_root
from daseg.datasets.records import Record
from daseg.images.decode import read_picture

MAX_UNPACKED_BYTES = 20 * 2**30
KNOWN_IMAGES = Path(__file__).with_name("known_images.json")
"""Digests of each set's image files, to warn when a download is not what the figures were measured on."""


def fetch(name: str, catalog: Catalog) -> Path:
    dataset = catalog.dataset(name)
    if not dataset.downloads:
        raise DasegError(f"'{name}' cannot be fetched. Get it: {dataset.access}, then daseg data add {name} PATH")
    folder = home() / "data" / dataset.folders[0]
    if folder.exists():
        raise DasegError(f"{folder} exists already. Delete it to fetch '{name}' again.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".fetch-", dir=folder.parent) as scratch:
        unpacked = Path(scratch, "unpacked")
        for address, subfolder in dataset.downloads.items():
            say(f"Downloading {address}")
            unpack(_download(address, Path(scratch)), unpacked / subfolder, address)
        _verify(name, dataset, unpacked)
        unpacked.rename(folder)
    return folder


def _download(address: str, folder: Path) -> Path:
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(address, known_hash=None, path=folder, downloader=pooch.HTTPDownloader(timeout=60)))
    except OSError as error:  # as are all of requests' own
        raise DasegError(f"Cannot download {address}: {describe(error)}") from error


def unpack(archive: Path, folder: Path, address: str) -> None:
    try:
        total = 0
        for name, size, content in _members(archive):
            path = PurePosixPath(name.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts or any(PureWindowsPath(part).drive for part in path.parts):
                raise DasegError(f"the path '{name}' leads outside its folder")
            if (total := total + size) > MAX_UNPACKED_BYTES:
                raise DasegError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with content, (folder / path).open("wb") as file:
                shutil.copyfileobj(content, file)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        with archive.open("rb") as file:
            is_page = file.read(256).lstrip().startswith(b"<")
        cause = "it is a web page, not an archive" if is_page else "it is truncated or damaged"
        raise DasegError(f"The download from {address} is refused: {cause}.") from error
    except DasegError as error:
        raise DasegError(f"The download from {address} is refused: {error}.") from error


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The regular files. Nothing is ever made a link."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from (
                (each.filename, each.file_size, zipped.open(each)) for each in zipped.infolist() if not each.is_dir()
            )
        return
    with tarfile.open(archive) as tarred:
        for member in (each for each in tarred if not each.isdir()):
            if not member.isfile() or (content := tarred.extractfile(member)) is None:
                raise DasegError(f"'{member.name}' is a link or a device, which may lead outside its folder")
            yield member.name, member.size, content


def _verify(name: str, dataset: Dataset, folder: Path) -> None:
    root = layout_root(folder, dataset) if folder.exists() else None
    records, faults = dataset.list(root) if root else ([], [])
    labelled: list[Record] = [record for record in records if record.labels]
    if faults or not labelled or len(labelled) != (dataset.count or len(labelled)):
        found = faults[0] if faults else f"it holds {len(labelled)} labelled images, not {dataset.count}."
        raise DasegError(f"The download of '{name}' is refused: {found}")
    for record in track(labelled, "checking"):
        if len({read_picture(path).shape for path in (record.image, *record.labels.values())}) > 1:
            raise DasegError(f"The download of '{name}' is refused: {record.image.name} and its label differ in size.")
    known = json.loads(KNOWN_IMAGES.read_bytes()).get(name, {})
    if odd := [r.image.name for r in records if r.id in known and known[r.id] != digest(r.image.read_bytes())]:
        say(f"Warning: {len(odd)} images differ from those that daseg's figures were measured on, such as {odd[0]}.")

"""Records to arrays. A study opens labels here and nowhere else."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daseg.core.arrays import cached_arrays, write_arrays
from daseg.core.errors import DasegError
from daseg.core.hashing import digest
from daseg.core.lazy import Lazy, spread
from daseg.core.tasks import Task
from daseg.core.versions import RESULTS_VERSION
from daseg.datasets.catalog import Found
from daseg.datasets.records import Record
from daseg.images.copies import fingerprints_of
from daseg.images.decode import decode, decode_drawing, size_text
from daseg.images.files import read_bytes
from daseg.images.fov import derive_fov
from daseg.images.labels import any_vessel, refuse_mistaken_label, to_artery_vein, to_fov, to_vessels
from daseg.images.photo import Example, PackedPhoto, Photo

MAX_ADAPTATION_IMAGES = 200
NO_VESSEL = "marks no vessel"


class Inspection(NamedTuple):
    """What decoding a record's files once has shown."""

    fingerprints: tuple[str, ...]
    """Of the pixels, so that a renamed, converted or resized copy is recognised."""
    fov_bits: np.ndarray
    notes: list[str]


@dataclass(frozen=True)
class Sample:
    """A record as one experiment reads it: with one observer's label, and the hashes of its files."""

    id: str
    subject: str
    image: Path
    label: Path | None
    mask: Path | None
    task: Task
    whole_frame: bool
    cache: Path | None = None

    @classmethod
    def of(cls, record: Record, found: Found, cache: Path | None = None) -> "Sample":
        dataset, label = found.dataset, record.labels.get(found.observer)
        whole_frame = dataset.whole_frame or dataset.task.whole_frame
        return cls(
            record.id, record.subject or record.id, record.image, label, record.fov, dataset.task, whole_frame, cache
        )

    @cached_property
    def hashes(self) -> tuple[str, ...]:
        """Of image, mask and label."""
        return tuple(digest(read_bytes(path)) if path else "" for path in (self.image, self.mask, self.label))

    def _read(self, path: Path) -> bytes:
        data = read_bytes(path)
        if digest(data) not in self.hashes:
            raise DasegError(f"{path} changed while the command was running. Run it again.")
        return data

    def inspect(self) -> Inspection:
        """Decode everything, raising on a fault. The outcome is cached by the files' contents."""
        key = digest(repr((RESULTS_VERSION, self.hashes, self.task, self.whole_frame)).encode())
        path = self.cache / f"{key}.npz" if self.cache else None
        if path and (stored := cached_arrays(path)).keys() == {*Inspection._fields}:
            return Inspection(tuple(stored["fingerprints"].tolist()), stored["fov_bits"], stored["notes"].tolist())
        inspection = self._inspect()
        if path:
            write_arrays(path, inspection._asdict())
        return inspection

    def _inspect(self) -> Inspection:
        pixels = decode(self._read(self.image), str(self.image))
        # Fingerprints go by the derived FOV, since a copy may come with another mask, or with none.
        derived = derive_fov(pixels)
        fov = self._given_fov(derived.shape) if self.mask else derived | self.whole_frame
        notes = []
        if self.label:
            drawing = self._partner(self.label, fov.shape)
            labels, inverted = self._labels(drawing, fov)
            with _about(self.label):
                refuse_mistaken_label(drawing, labels, inverted, derived & fov)
            notes += ["is drawn dark on white, and was inverted"] if inverted else []
            notes += [] if (any_vessel(labels) & fov).any() else [NO_VESSEL]
        return Inspection(fingerprints_of(pixels, derived), np.packbits(fov), notes)

    def _given_fov(self, shape: tuple[int, ...]) -> np.ndarray:
        assert self.mask
        drawing = self._partner(self.mask, shape)
        with _about(self.mask):
            fov = to_fov(drawing)
        if not fov.any():
            raise DasegError(f"The FOV mask {self.mask} is empty. Mend it, or remove it to have one derived.")
        return fov

    def _partner(self, path: Path, shape: tuple[int, ...]) -> np.ndarray:
        pixels = decode_drawing(self._read(path), str(path))
        if pixels.shape[:2] != shape:
            raise DasegError(f"{path} is {size_text(pixels.shape)}, but its image {self.image} is {size_text(shape)}.")
        return pixels

    def _labels(self, drawing: np.ndarray, fov: np.ndarray) -> tuple[np.ndarray, bool]:
        with _about(self.label):
            if self.task.classes > 1:
                return to_artery_vein(drawing, fov)
            vessels, inverted = to_vessels(drawing, fov)
        return vessels[None], inverted

    def packed(self) -> PackedPhoto:
        return PackedPhoto(self._read(self.image), self.inspect().fov_bits)

    def photo(self) -> Photo:
        return self.packed().unpack()

    def labels(self, photo: Photo) -> np.ndarray:
        """(classes, H, W) over the whole frame."""
        assert self.label
        return self._labels(self._partner(self.label, photo.frame), photo.uncrop(photo.fov))[0]

    def example(self) -> Example:
        photo = self.photo()
        return Example(photo, self.labels(photo)[:, *photo.box])


@contextmanager
def _about(path: Path | None) -> Iterator[None]:
    try:
        yield
    except DasegError as error:
        raise DasegError(f"{path} {error}") from error


def refuse_labels_as_masks(found: Found) -> None:
    """By the first mask, so that it is quick. Other faults are left for `check_set` to name."""
    if mask := next((record.fov for record in found.records if record.fov), None):
        try:
            drawing = decode_drawing(read_bytes(mask), str(mask))
        except DasegError:
            return
        with _about(mask):
            to_fov(drawing)


def fingerprints(samples: Iterable[Sample]) -> tuple[str, ...]:
    """What a model keeps of the images whose labels it has met."""
    return tuple(each for sample in samples for each in sample.inspect().fingerprints)


def examples(samples: Sequence[Sample]) -> Lazy[Example]:
    return Lazy(sample.example for sample in samples)


def unlabelled(samples: Sequence[Sample]) -> Lazy[Photo]:
    """What a method receives of a target: pixels and FOVs, with no name, path or label."""
    return Lazy(partial(PackedPhoto.unpack, sample.packed()) for sample in spread(samples, MAX_ADAPTATION_IMAGES))

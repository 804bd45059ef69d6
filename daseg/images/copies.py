"""Recognise a picture again: exactly, or after it was compressed, resized, cropped to its FOV, turned or mirrored."""

from collections.abc import Iterable
from typing import Generic, TypeVar

import cv2
import numpy as np

from daseg.core.hashing import digest
from daseg.images.regions import box_of

T = TypeVar("T")

_SKETCH = "sketch:"
"""Models store fingerprints, so a sketch that is drawn in another way needs another prefix."""
_CELLS = 24
_MOST_DIFFERENT = 0.2
"""The share of a sketch's bits. Unrelated pictures differ in about half."""


def fingerprints_of(pixels: np.ndarray, fov: np.ndarray) -> tuple[str, ...]:
    """A digest of the pixels, and sketches of the middle of the FOV and of the frame.

    A copy may have another frame, or, where the rim is dim, another derived FOV; seldom both.
    """
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    views = [grey[box_of(fov)]]
    if _middle(fov, 1 / 2).all():
        views.append(_middle(grey, 3 / 4))
    return digest(pixels[::4, ::4].tobytes()), *filter(None, map(_sketch, views))


def _middle(values: np.ndarray, share: float) -> np.ndarray:
    top, left = (round(side * (1 - share) / 2) for side in values.shape)
    return values[top : values.shape[0] - top, left : values.shape[1] - left]


def _sketch(grey: np.ndarray) -> str | None:
    """Where a picture is brighter than nearby, unless it is blank."""
    small = cv2.resize(grey.astype(np.float32), (3 * _CELLS, 3 * _CELLS), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 2)
    # One camera's pictures share its rim and its rings of light: cut off the one, and take out what is symmetric.
    cells = cv2.resize(_middle(detail, 2 / 3), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    cells -= np.mean(_every_way_up(cells), 0)
    return _SKETCH + np.packbits(cells > np.median(cells)).tobytes().hex() if np.median(abs(cells)) > 0.01 else None


def _every_way_up(cells: np.ndarray) -> list[np.ndarray]:
    return [np.rot90(side, turns) for side in (cells, cells.T) for turns in range(4)]


class Originals(Generic[T]):
    """Pictures by their fingerprints, to look copies up in."""

    def __init__(self) -> None:
        self._exact: dict[str, T] = {}
        self._sketches = bytearray()
        self._sketched: list[T] = []

    def add(self, fingerprints: Iterable[str], name: T) -> None:
        for fingerprint in fingerprints:
            self._exact.setdefault(fingerprint, name)
            if fingerprint.startswith(_SKETCH):
                self._sketches += _bits(fingerprint)
                self._sketched.append(name)

    def find(self, fingerprints: Iterable[str]) -> T | None:
        for fingerprint in fingerprints:
            if fingerprint in self._exact:
                return self._exact[fingerprint]
            if fingerprint.startswith(_SKETCH) and self._sketched:
                known = np.frombuffer(bytes(self._sketches), np.uint64).reshape(len(self._sketched), 1, -1)
                distances = np.bitwise_count(known ^ _turned_bits(fingerprint)).sum(2).min(1)
                if distances.min() <= _MOST_DIFFERENT * _CELLS**2:
                    return self._sketched[distances.argmin()]
        return None


def _bits(sketch: str) -> bytes:
    return bytes.fromhex(sketch.removeprefix(_SKETCH))


def _turned_bits(sketch: str) -> np.ndarray:
    cells = np.unpackbits(np.frombuffer(_bits(sketch), np.uint8)).reshape(_CELLS, _CELLS)
    return np.array([np.packbits(turned) for turned in _every_way_up(cells)]).view(np.uint64)

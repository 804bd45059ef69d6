"""What is said of each photograph: its status, and the columns of `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from daseg.clinic.doubts import all_doubts
from daseg.clinic.drawn import Drawn
from daseg.clinic.estimate import POOR_BELOW, WEIGHTS, estimated_dice, signs_of
from daseg.clinic.segment import THUMBNAIL, Segmentation
from daseg.core.hashing import make_key

FAILED, NOT_RETINA, POOR, OK = STATUSES = "failed", "not-retina", "poorly-seen", "ok"
"""From the least trustworthy to the most."""
RESULTS = "results.csv"
_COLUMNS = ("file", "status", "vessel_density", "scale", "confidence", "mask", "note", "model", "estimated_dice")
Records = list[dict[str, Any]]


@dataclass
class PhotoRow:
    file: str
    status: str
    vessel_density: float | None = None
    scale: int | None = None
    confidence: float | None = None
    mask: str = ""
    note: str = ""
    model: str = ""
    estimated_dice: float | None = None
    measures: dict[str, Any] = field(default_factory=dict)
    """The further columns of `measure`."""
    marks: dict[str, Any] = field(default_factory=dict)
    """What the review page and the overlay draw of them, as `images.overlay.draw_marks` takes it."""

    @property
    def trust(self) -> tuple[int, float]:
        return STATUSES.index(self.status), (
            self.confidence or 0
        ) if self.estimated_dice is None else self.estimated_dice

    def noted(self, *notes: str) -> "PhotoRow":
        return replace(self, note="; ".join(filter(None, (self.note, *notes))))


def judged(result: Segmentation, picture: np.ndarray) -> PhotoRow:
    """A row that names no file yet."""
    doubts, density = all_doubts(result, picture), round(result.density, 4)
    row = PhotoRow("", OK, density)
    if not isinstance(result, Drawn):
        # The estimate was fitted on dark vessels, and says nothing of an angiogram's.
        dice = None if result.task.grey else round(estimated_dice(signs_of(result)), 3)
        row = replace(row, scale=result.size, confidence=round(result.confidence, 4), estimated_dice=dice)
    if doubts.no_retina:
        return replace(row, status=NOT_RETINA).noted(*doubts.no_retina)
    is_low = row.estimated_dice is not None and row.estimated_dice < POOR_BELOW
    reasons = [f"its estimated Dice is under {POOR_BELOW}"] * is_low + doubts.poorly_seen
    if isinstance(result, Drawn) and result.flagged:
        reasons.append("its mask was flagged when daseg made it, and has not been corrected")
    return replace(row, status=POOR).noted(*reasons) if reasons else row


class Columns:
    """What a command makes of each mask. These are `predict`'s, and `measure` adds to them."""

    key = make_key(WEIGHTS, POOR_BELOW)
    """Of all that decides a row, apart from the photograph and its mask."""
    follows_corrections = False
    """Whether a row describes the mask as someone has corrected it, and not as daseg wrote it."""
    activity = "predicting"
    panel = THUMBNAIL
    """The longer side of a picture on the review page."""

    def row(self, result: Segmentation, picture: np.ndarray) -> PhotoRow:
        return judged(result, picture)

    def records(self, rows: Sequence[PhotoRow]) -> Records:
        """The command's own table."""
        return [{name: getattr(row, name) for name in _COLUMNS} for row in rows]

    def tables(self, rows: Sequence[PhotoRow]) -> dict[str, Records]:
        """By file name, the command's own first."""
        return {RESULTS: self.records(rows)}

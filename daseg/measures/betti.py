"""The Betti-number error, over whole images."""

from typing import Literal

import cv2
import numpy as np

from daseg.measures.base import Measure, Scored


def betti_numbers(mask: np.ndarray) -> tuple[int, int]:
    """Pieces and loops. Vessels join at corners, so the background does not."""
    # OpenCV counts the zeros as one more component, and the padding makes one of all that is outside.
    pieces, _ = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)
    gaps, _ = cv2.connectedComponents(np.pad(~mask, 1, constant_values=True).view(np.uint8), connectivity=4)
    return pieces - 1, gaps - 2


class Betti(Measure):
    """How many pieces and loops the mask has too many or too few, with 8-connected vessels. Lower is better."""

    count: Literal["both", "pieces", "loops"] = "both"
    """The error in β0 (pieces), in β1 (loops), or their sum."""

    higher_is_better = False
    fraction = False

    def summarise(self, image: Scored) -> float:
        pieces, loops = np.abs(np.subtract(betti_numbers(image.mask), betti_numbers(image.truth))).tolist()
        return {"both": pieces + loops, "pieces": pieces, "loops": loops}[self.count]

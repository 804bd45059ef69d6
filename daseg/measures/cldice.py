"""Centreline Dice: Shit et al., CVPR 2021."""

from daseg.measures.base import Measure, Scored
from daseg.measures.shape import cl_dice


class ClDice(Measure):
    """Dice on the centrelines, so that a thin vessel counts as much as a thick one."""

    def summarise(self, image: Scored) -> float:
        return cl_dice(image.mask, image.truth)

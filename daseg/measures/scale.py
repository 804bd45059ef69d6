"""What a table must know of a measure: which way is better, and how its figures are written."""

from typing import NamedTuple


class Scale(NamedTuple):
    name: str
    higher_is_better: bool = True
    fraction: bool = True
    """Whether tables show it in per cent."""
    digits: int = 2

    @property
    def sign(self) -> int:
        """Turns a score or a gain into one of which more is better."""
        return 1 if self.higher_is_better else -1


DICE = Scale("dice")

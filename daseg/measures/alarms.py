"""What is measured without labels to tell that an adaptation went wrong."""

from pydantic import BaseModel

PLAUSIBLE_FRACTION = (0.01, 0.45)
"""Of the FOV that vessels can cover, in photographs and angiograms alike."""


class Alarms(BaseModel):
    fraction_before: float
    """Of the FOV that the source model calls vessel."""
    fraction_after: float
    agreement: float
    """Dice between the source model's vessels and the adapted model's."""

    @property
    def collapsed(self) -> bool:
        low, high = PLAUSIBLE_FRACTION
        if not low <= self.fraction_after <= high:
            return True
        # A source model that was itself lost is no yardstick.
        trusted = 4 * low <= self.fraction_before <= high / 2
        return trusted and (self.agreement < 0.25 or self.fraction_after < self.fraction_before / 3)

    @property
    def story(self) -> str:
        shares = f"vessels cover {self.fraction_before:.1%} of the FOV before and {self.fraction_after:.1%} after"
        return f"{shares}, with an agreement of {self.agreement:.2f}"

"""How results are to be compared: the options that `compare` and `report` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from daseg.core.errors import unknown_name
from daseg.core.labels import split_outside_brackets

AXES = ("methods", "architectures", "sources", "shots")
Listed = str | Sequence[str] | None


@dataclass(frozen=True)
class View:
    measures: tuple[str, ...] = ()
    """The first ranks the rows. With none it is Dice, beside the means of whatever measures were added."""
    rows: str | None = None
    """One of `AXES`. By default a matrix has sources, and any other study has methods."""
    against: str | None = None
    """The row that gains and tests are measured from, in place of source-only."""
    columns: tuple[str, ...] = ()
    every_setting: bool = False

    @classmethod
    def of(
        cls,
        measure: Listed = None,
        rows: str | None = None,
        against: str | None = None,
        columns: Listed = None,
        every_setting: bool = False,
    ) -> Self:
        """From what a user gave."""
        if rows is not None and rows not in AXES:
            raise unknown_name("kind of row", rows, AXES)
        return cls(names_in(measure), rows, against, names_in(columns), every_setting)


def names_in(given: Listed) -> tuple[str, ...]:
    """Of a comma list, or of a list."""
    names = split_outside_brackets(given) if isinstance(given, str) else given or ()
    return (*dict.fromkeys(filter(None, names)),)

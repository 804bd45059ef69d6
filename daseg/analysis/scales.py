"""The measures that results hold: their scales, and the plugins behind them."""

import math
from collections.abc import Iterable

from daseg.core.errors import DasegError
from daseg.core.registry import MEASURES
from daseg.measures.base import Measure
from daseg.measures.scale import Scale
from daseg.workspace.records import AddedMeasure, Cell


def added_scales(cells: Iterable[Cell]) -> dict[str, Scale]:
    """Of the measures that were added to any of the cells."""
    added, largest = {}, dict[str, float]()
    for cell in cells:
        for each in cell.measures:
            added[each.label] = each
            largest[each.label] = max(largest.get(each.label, 0), abs(cell.scores.get(each.label) or 0))
    return {
        label: Scale(label, each.higher_is_better, each.fraction, 2 if each.fraction else _digits(largest[label]))
        for label, each in added.items()
    }


def _digits(largest: float) -> int:
    """After the point: enough for three significant ones."""
    return max(2, 2 - math.floor(math.log10(largest or 1)))


def scale_of(measure: str, added: dict[str, Scale]) -> Scale:
    return added.get(measure) or Scale(measure, higher_is_better=measure != "fdr")


def how_to_add(measure: str) -> str:
    return f"Repeat the `daseg run` or `daseg evaluate` with `--measures '{measure}'`, which adapts nothing again."


def measure_of(added: AddedMeasure) -> Measure | None:
    """None if its plugin is gone. The stored figure still shows, but cannot be taken on other images."""
    try:
        return MEASURES.load(added.name).configure(added.name, added.options)
    except DasegError:
        return None

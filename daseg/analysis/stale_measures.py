"""A measure's code can change while its cell stays current. Then only that measure's figure is left out."""

from collections import Counter
from collections.abc import Sequence

from daseg.core.stamps import digest_now
from daseg.workspace.ledger import Today
from daseg.workspace.records import AddedMeasure, Cell
from daseg.workspace.store import Store


def without_stale_measures(
    cells: Sequence[Cell], store: Store, today: Today | None = None
) -> tuple[list[Cell], list[str]]:
    """The cells, in order, and a remark on each measure that some of them have lost."""
    if not any(measure.code for cell in cells for measure in cell.measures):
        return [*cells], []
    today = today or Today.of(store)
    stale = [{measure.label for measure in cell.measures if _is_stale(measure, today)} for cell in cells]
    remarks = [
        f"The measure '{label}' has changed, and is left out of {count} result(s). Add it again with --measures."
        for label, count in sorted(Counter(label for labels in stale for label in labels).items())
    ]
    return [_without(cell, labels) if labels else cell for cell, labels in zip(cells, stale, strict=True)], remarks


def _is_stale(measure: AddedMeasure, today: Today) -> bool:
    edited = (digest_now(path) not in (None, contents) for path, contents in measure.reads.items())
    return measure.input in today.changed or any(edited)


def _without(cell: Cell, labels: set[str]) -> Cell:
    kept = cell.model_copy(deep=True)
    kept.measures = [measure for measure in cell.measures if measure.label not in labels]
    for label in labels:
        del kept.scores[label]
        for image in kept.images:
            del image.summaries[label]
    return kept

"""The terms of the methods' losses, step by step."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from matplotlib.ticker import MaxNLocator, NullFormatter

from daseg.reports.figures.chart import Chart, looks, name_axes, panels, plain_numbers, wrapped
from daseg.workspace.records import Cell, JobRecord, ModelRecord

_TOTAL, _VALIDATION = "loss", "auc"
_LOGARITHMIC_FROM = 100


def loss_terms(rows: Mapping[str, Sequence[Cell]], models: Sequence[ModelRecord]) -> Chart | None:
    """`rows` holds each row's cells. A method that changes source training has its curves in `models`."""
    phases = {
        f"{row}: {phase}" if len(found) > 1 else row: terms
        for row, cells in rows.items()
        for found in [_mean_curves([*_retrained(cells, models), *cells])]
        for phase, terms in found.items()
    }
    if not phases:
        return None
    figure, found = panels([*phases], (3.4, 2.4), most_columns=3)
    for axes, terms in zip(found, phases.values(), strict=True):
        styles = looks([_TOTAL, *terms])
        lines = [
            axes.plot([*points], [*points.values()], markevery=max(1, len(points) // 5), **styles[term])[0]
            for term, points in terms.items()
        ]
        values = [value for points in terms.values() for value in points.values()]
        if 0 < _LOGARITHMIC_FROM * min(values) < max(values):
            axes.set_yscale("log")
            axes.yaxis.set(major_formatter=plain_numbers(), minor_formatter=NullFormatter())
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        legend = axes.legend(lines, [" "] * len(lines), fontsize=8, framealpha=0.85)
        for text, term in zip(legend.get_texts(), terms, strict=True):
            text.set_text("total" if term == _TOTAL else wrapped(term, 28))
    name_axes(found, "step", "loss")
    caption = "What each method minimised: the mean over its targets and seeds, each with its own selected setting."
    return Chart("losses", "Loss terms", caption, figure)


def _retrained(cells: Sequence[Cell], models: Iterable[ModelRecord]) -> list[ModelRecord]:
    """The source models that these cells' methods trained."""
    starts, chains = {cell.source_model for cell in cells}, {_identity(cell) for cell in cells}
    return [
        model
        for model in models
        if model.methods and model.source_model in starts and any({*_identity(model)} <= {*each} for each in chains)
    ]


def _identity(record: JobRecord) -> tuple[str, ...]:
    return tuple(repr(method.identity) for method in record.methods)


def _mean_curves(records: Iterable[JobRecord]) -> dict[str, dict[str, dict[int, float]]]:
    """By phase, term and step."""
    values: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        for name, points in record.curves.items():
            for step, value in points:
                values[name][step].append(value)
    phases: dict[str, dict[str, dict[int, float]]] = defaultdict(dict)
    for name, by_step in values.items():
        phase, _, term = name.partition("/")
        if term != _VALIDATION:
            phases[phase][term] = {step: fmean(by_step[step]) for step in sorted(by_step)}
    return phases

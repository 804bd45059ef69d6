"""Measures that are added to a protocol's: which are asked for, and which a stored cell still lacks."""

from collections.abc import Collection, Iterable, Sequence

from daseg.core.errors import DasegError
from daseg.core.labels import labels_of, parse_label
from daseg.core.overrides import Overrides
from daseg.core.registry import MEASURES
from daseg.evaluation.protocols import SCORE_NAMES, Protocol
from daseg.measures.alarms import Alarms
from daseg.study.components import configure
from daseg.study.inputs import code_id, code_input, reads_hold
from daseg.workspace.ledger import History
from daseg.workspace.records import AddedMeasure, Cell, Component, Study


def added_measures(
    names: object, overrides: Overrides, protocol: Protocol, other_owners: Collection[str] = ()
) -> tuple[AddedMeasure, ...]:
    """From labels, such as `hd95(percentile=90)`, or objects. Without those that the protocol reports already.

    `other_owners` are the run's architectures, recipes and methods. A name that is also theirs, as `cldice` may be,
    leaves its `--set` to them.
    """
    measures = {}
    for named in map(parse_label, labels_of(names, MEASURES)):
        name, options = named if named.name in other_owners else named.with_overrides(overrides)
        component = configure(MEASURES, name, options)
        if component.code and _is_taken(component.name):
            raise DasegError(
                f"The measure '{name}' from {component.package} has the name of one of daseg's own scores or columns. "
                "Register it under another."
            )
        if component.label not in protocol.shown:
            kind = MEASURES.load(component.name)
            measures[component.label] = AddedMeasure(
                **dict(component),
                higher_is_better=kind.higher_is_better,
                fraction=kind.fraction,
                input=code_id(MEASURES, component) if component.code else "",
            )
    return (*measures.values(),)


def measure_owners(names: object) -> set[str]:
    """What `--set` may call them."""
    return {parse_label(label).name for label in labels_of(names, MEASURES)}


def _is_taken(name: str) -> bool:
    """Under any protocol, since one data frame holds the results of all."""
    nothing = Component(name="")
    study = Study(
        architecture=nothing,
        recipe=nothing,
        source="",
        source_data="",
        protocol="",
        task="",
        precision="",
        results_version=0,
    )
    columns = Cell(key="", study=study, seed=0, target="", target_data="").flat()
    return name in {*SCORE_NAMES, *columns, *Alarms.model_fields, "method_name"} or name.endswith("_seconds")


def measure_inputs(measures: Iterable[AddedMeasure]) -> list[History]:
    """For the ledger, by which a reader tells that a figure is of code that has been edited since."""
    return [code_input(MEASURES, measure) for measure in measures if measure.code]


def lacking_measures(cell: Cell, wanted: Sequence[AddedMeasure]) -> list[AddedMeasure]:
    """Those that it never had, or has from other code."""
    held = {measure.label: measure for measure in cell.measures}
    return [
        measure
        for measure in wanted
        if not (stored := held.get(measure.label))
        or stored.identity != measure.identity
        or not reads_hold(stored.reads, [(MEASURES, measure)])
    ]

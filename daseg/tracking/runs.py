"""What an MLflow run holds, and the run of one job."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from daseg.analysis.rows import Row
from daseg.core.hashing import make_key
from daseg.tracking.keys import with_safe_keys
from daseg.workspace.records import EXTERNAL, Cell, JobRecord

SLOT = "daseg.slot"
"""The tag by which a summary takes the place of an earlier one."""
CHOICE_TAGS = ("sweep", "rule", "selected")
"""A run has these only while it belongs to a sweep."""


class DataSet(NamedTuple):
    name: str
    fingerprint: str
    role: str


@dataclass
class Run:
    key: str
    name: str
    params: dict[str, Any]
    scores: dict[str, float]
    """A run with other values of these is of another result."""
    other_metrics: dict[str, float]
    """These may be added or changed later."""
    tags: dict[str, str]
    data_sets: list[DataSet]
    seconds: float
    finished: float | None
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.params, self.curves = with_safe_keys(self.params), with_safe_keys(self.curves)
        self.scores, self.other_metrics = with_safe_keys(self.scores), with_safe_keys(self.other_metrics)

    @property
    def metrics(self) -> dict[str, float]:
        return self.scores | self.other_metrics

    @cached_property
    def contents(self) -> str:
        """A fingerprint, by which a logged run is known to be up to date."""
        return make_key(self.key, self.name, self.metrics, self.tags, self.data_sets)


def job_run(record: JobRecord) -> Run:
    study, origin = record.study, record.provenance
    run = Run(
        key=record.key,
        name=_job_name(record),
        params=study_params(record) | {"seed": record.seed, "fold": record.fold, "threshold": record.threshold},
        scores={},
        other_metrics={f"{phase}_seconds": seconds for phase, seconds in record.seconds.items()},
        tags={"source_data": study.source_data, "kind": "source model"},
        data_sets=data_sets_of(record),
        seconds=own_seconds(record),
        finished=origin.finished if origin else None,
        curves=record.curves,
    )
    if origin:
        run.tags |= {"command": origin.command} if origin.command else {}
        run.tags |= {"device": origin.device}
        run.tags |= {f"version.{package}": version for package, version in origin.versions.items()}
    if isinstance(record, Cell):
        _add_outcome(run, record)
    return run


def _add_outcome(run: Run, cell: Cell) -> None:
    scores = {name: value for name, value in cell.scores.items() if value is not None}
    added = {each.label: scores.pop(each.label) for each in cell.measures if each.label in scores}
    run.scores = scores | (cell.alarms.model_dump() if cell.alarms else {})
    run.other_metrics |= with_safe_keys(added)
    run.params |= {"target": cell.target}
    run.tags |= {
        "kind": "cell",
        "target_data": cell.target_data,
        "status": cell.status,
        "oracle": str(cell.oracle),
        "recalibrated": str(cell.recalibrated),
    }
    if choice := cell.choice:
        run.tags |= {"sweep": choice.sweep, "rule": choice.rule, "selected": str(choice.selected)}


def _job_name(record: JobRecord) -> str:
    """MLflow cuts a name short, so the short parts that tell runs apart come first."""
    study, repeat = record.study, f"s{record.seed}" + (f" f{record.fold}" if record.fold else "")
    model = f"{study.architecture.name} from {study.source}"
    if not isinstance(record, Cell):
        return f"model {repeat} {record.method_label}, {model}"
    if record.external:
        return f"{record.target} {record.method_label}"
    method = f"oracle: {record.method_label}" if record.oracle else Row.of(record).name
    return f"{record.target} {repeat} {method}, {model}"


def own_seconds(record: JobRecord) -> float:
    """A cell also notes what its source model took, which was another job."""
    return sum(seconds for phase, seconds in record.seconds.items() if phase != "source")


def data_sets_of(record: JobRecord) -> list[DataSet]:
    study = record.study
    targets = [DataSet(record.target, record.target_data, "target")] if isinstance(record, Cell) else []
    return targets + ([] if study.source == EXTERNAL else [DataSet(study.source, study.source_data, "source")])


def study_params(record: JobRecord) -> dict[str, Any]:
    study = record.study
    params: dict[str, Any] = {
        "arch": study.architecture.name,
        "method": record.method,
        "source": study.source,
        "recipe": study.recipe.name,
        "protocol": study.protocol,
        "precision": study.precision,
        "results_version": study.results_version,
    }
    params |= {"weights": study.weights} if study.weights else {}
    if isinstance(record, Cell):
        params |= {"held_out": study.held_out, "shots": record.shots}
    for component in (study.architecture, study.recipe, *record.methods):
        params |= {f"{component.name}.{name}": value for name, value in component.options.items()}
        if component.code:
            params[f"{component.name}.package"] = f"{component.package} {component.version}".strip()
    return params

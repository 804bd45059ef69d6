"""What each MLflow run holds."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from daseg.analysis.grid import Grid
from daseg.core.hashing import make_key
from daseg.workspace.records import Cell, JobRecord


@dataclass
class Run:
    key: str
    name: str
    params: dict[str, Any]
    metrics: dict[str, float]
    tags: dict[str, str]
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)

    @cached_property
    def figures(self) -> str:
        """A fingerprint of what was measured, apart from how long it took."""
        return make_key(
            {key: value for key, value in self.metrics.items() if not key.endswith("_seconds")}, self.curves
        )


def job_run(record: JobRecord) -> Run:
    study = record.study
    params = _study_params(record) | {"seed": record.seed, "fold": record.fold, "threshold": record.threshold}
    metrics = {f"{phase}_seconds": seconds for phase, seconds in record.seconds.items()}
    tags = {"source_data": study.source_data, "kind": "source model"}
    subject = f"{study.architecture.name} on {study.source}"
    if record.provenance:
        tags |= {"command": record.provenance.command} if record.provenance.command else {}
        tags |= {"device": record.provenance.device}
        tags |= {f"version.{package}": version for package, version in record.provenance.versions.items()}
    if isinstance(record, Cell):
        params |= {"target": record.target}
        metrics |= {key: value for key, value in record.scores.items() if value is not None}
        metrics |= record.alarms.model_dump() if record.alarms else {}
        tags |= {
            "kind": "cell",
            "target_data": record.target_data,
            "status": record.status,
            "oracle": str(record.oracle),
        }
        subject = record.target
    name = f"{record.method_label}: {subject}, seed {record.seed}"
    return Run(record.key, name, params, metrics, tags, record.curves)


def summary_run(grid: Grid, method: str) -> Run:
    """A metric per target, so that methods can be compared side by side."""
    trials, sample = grid.trials_of(method), grid.sample(method)
    metrics: dict[str, float] = {}
    for measure in ("dice", "auc", "mcc"):
        scores = {
            target: [score for trial in by_seed.values() if (score := trial.score(measure)) is not None]
            for target, by_seed in grid.trials[method].items()
        }
        means = {target: fmean(values) for target, values in scores.items() if values}
        metrics |= {f"{measure}/{target}": value for target, value in means.items()}
        if others := [value for target, value in means.items() if target not in grid.own]:
            metrics[f"mean_{measure}"] = fmean(others)
    seeds, targets = sorted({trial.first.seed for trial in trials}), sorted(grid.trials[method].keys() - grid.own)
    status = "collapsed" if any(trial.status == "collapsed" for trial in trials) else "ok"
    return Run(
        make_key(grid.study.identity, sorted(cell.key for trial in trials for cell in trial.cells)),
        f"{method}: summary, {grid.study.architecture.name} from {grid.study.source}",
        _study_params(sample) | {"seeds": seeds, "targets": ",".join(targets)},
        metrics,
        {"kind": "summary", "status": status, "oracle": str(sample.oracle)},
    )


def _study_params(record: JobRecord) -> dict[str, Any]:
    study = record.study
    params = {
        "arch": study.architecture.name,
        "method": record.method,
        "source": study.source,
        "recipe": study.recipe.name,
    }
    params |= {"protocol": study.protocol, "precision": study.precision} | (
        {"weights": study.weights} if study.weights else {}
    )
    for component in (study.architecture, study.recipe, *record.methods):
        params |= {f"{component.name}.{name}": value for name, value in component.options.items()}
        if component.code:
            params[f"{component.name}.package"] = f"{component.package} {component.version}".strip()
    return params

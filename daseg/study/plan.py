"""The jobs of a request, and the request that repeats each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daseg.study.chains import Sweep
from daseg.study.jobs import CellJob, Job, ModelJob
from daseg.study.measures import measure_owners
from daseg.study.request import Request
from daseg.workspace.ledger import History
from daseg.workspace.records import BASELINE, Origin


@dataclass(frozen=True)
class Plan:
    requests: dict[str, Request]
    """By the source of each study: what its jobs have in common. Paths are absolute, and no method is configured."""
    cells: list[CellJob]
    sweeps: list[Sweep]
    targets_wanted: int
    """Other than the source's own, present or not."""
    data: Path | None
    inputs: list[History]

    def origin(self, job: Job) -> Origin:
        """The request that repeats one job."""
        study, common = job.study, self.requests[job.study.source]
        model = job if isinstance(job, ModelJob) else job.parent
        sources = [source.spec for source in model.sources]
        changes: dict[str, Any] = {
            "arch": study.architecture.name,
            "method": ["+".join(method.label for method in job.methods) or BASELINE],
            "source": sources,
            "targets": [job.target.spec] if job.target else sources or common.targets,
            "seeds": model.seed,
            "weights": model.weights or common.weights,
            "measures": (),
        }
        if isinstance(job, CellJob):
            changes |= _of_cell(job, common)
        owners = {study.architecture.name, study.recipe.name, "recipe", *measure_owners(changes["measures"])}
        request = common.replace(**changes, set={owner: each for owner, each in common.set.items() if owner in owners})
        return Origin(
            command=request.command(self.data),
            request=request.model_dump(mode="json"),
            data=str(self.data) if self.data else None,
        )


def _of_cell(job: CellJob, common: Request) -> dict[str, Any]:
    changes: dict[str, Any] = {"measures": common.measures}
    if job.oracle:
        changes |= {"source": common.source, "controls": True}
    if reserved := job.study.reserved:
        changes["shots"] = sorted({len(job.granted) or reserved, reserved})
        if job.target.own:  # shots need another target, to be drawn from
            changes["targets"] = [job.target.spec, *common.targets]
    return changes

"""Data, a workspace and hardware, put together: what both the CLI and the Python API call."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from daseg.analysis.trials import grids
from daseg.core.device import choose_device, precision_of
from daseg.core.errors import DasegError
from daseg.datasets.catalog import Catalog
from daseg.study.estimate import estimate_seconds
from daseg.study.jobs import Job
from daseg.study.plan import Plan, make_plan, with_parents
from daseg.study.request import Request, merged_request
from daseg.study.runner import Resources, check_data, collect, pending_jobs, run_here
from daseg.tracking.tracker import Tracker
from daseg.workspace.records import BASELINE, Cell
from daseg.workspace.store import Store


@dataclass
class Workbench:
    catalog: Catalog
    store: Store
    resources: Resources = field(default_factory=Resources)

    @classmethod
    def open(
        cls,
        data: Path | str | None = None,
        workspace: Path | str | None = None,
        device: str = "auto",
        workers: int = 1,
        scheduler: str | None = None,
    ) -> "Workbench":
        return cls(Catalog(data), Store(workspace), Resources(device, workers, scheduler))

    def plan(self, request: Request) -> Plan:
        resources = self.resources
        if resources.workers < 1 or (resources.workers > 1 and resources.scheduler):
            raise DasegError("Give either --workers, of 1 or more, or --scheduler.")
        return make_plan(request, self.catalog, self.store, precision_of(self._device()))

    def _pending(self, plans: Sequence[Plan]) -> dict[str, Job]:
        return {job.key: job for plan in plans for job in pending_jobs(plan, self.store)}

    def job_states(self, plans: Sequence[Plan]) -> list[tuple[str, str]]:
        pending = self._pending(plans)
        return [
            (
                job.label,
                "to run" if job.key in pending else "cached" if self.store.is_done(job.kind, job.key) else "not needed",
            )
            for job in with_parents([cell for plan in plans for cell in plan.cells])
        ]

    def estimate(self, plans: Sequence[Plan]) -> float:
        """Seconds, roughly."""
        return estimate_seconds([*self._pending(plans).values()], self._device())

    def _device(self) -> torch.device:
        # With a scheduler the device is the workers' affair; this machine need not have one.
        return choose_device("auto" if self.resources.scheduler else self.resources.device)

    def run(self, plan: Plan) -> list[Cell]:
        """Run what is not done yet, and return every cell of the plan, failed ones included."""
        store, resources = self.store.create(), self.resources
        jobs, tracker, errors = pending_jobs(plan, store), Tracker(store), {}
        check_data(jobs)
        if jobs and (resources.workers > 1 or resources.scheduler):
            from daseg.study.cluster import run_on_cluster

            outcomes = run_on_cluster(plan, jobs, store, resources)
        else:
            outcomes = run_here(plan, jobs, store, resources.device)
        for job, error in outcomes:
            if error:
                errors[job.key] = error
            else:
                tracker.log_job(job.kind, job.key)
        tracker.sync()
        return collect(plan, store, errors)

    def run_controls(self, cells: Sequence[Cell]) -> list[Cell]:
        """Add the control rows to each study among `cells`, with its own targets and seeds."""
        added = []
        for grid in (each for each in grids(cells) if BASELINE in each.trials):
            origin = grid.sample(BASELINE).provenance
            assert origin is not None
            seeds = sorted({seed for by_seed in grid.trials[BASELINE].values() for seed in by_seed})
            changes = {"targets": [*grid.trials[BASELINE]], "seeds": seeds, "controls": True}
            catalog = self.catalog if self.catalog.data or not origin.data else Catalog(origin.data)
            bench = Workbench(catalog, self.store, self.resources)
            added += bench.run(bench.plan(merged_request(origin.request, changes)))
        return added

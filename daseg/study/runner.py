"""Plan a request, and run what the workspace still lacks: what both the CLI and the Python API call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from daseg.analysis.arrangement import grids
from daseg.analysis.stale_measures import without_stale_measures
from daseg.core.device import choose_device, precision_of
from daseg.core.errors import DasegError
from daseg.core.parallel import in_threads
from daseg.core.progress import say, track
from daseg.datasets.catalog import Catalog
from daseg.study.estimate import estimate_seconds
from daseg.study.jobs import Job, plugins_needed, with_parents
from daseg.study.local import run_here
from daseg.study.plan import Plan
from daseg.study.planner import make_plan
from daseg.study.refusals import refuse_what_workers_cannot_import
from daseg.study.request import Request, merged_request
from daseg.study.reuse import is_reusable, jobs_to_run
from daseg.study.select import select_settings
from daseg.tracking.tracker import Tracker
from daseg.workspace.ledger import note_inputs
from daseg.workspace.records import Cell
from daseg.workspace.store import Store


@dataclass(frozen=True)
class Resources:
    device: str = "auto"
    workers: int = 1
    scheduler: str | None = None


@dataclass
class Runner:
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
    ) -> "Runner":
        return cls(Catalog(data), Store(workspace), Resources(device, workers, scheduler))

    def plan(self, request: Request) -> Plan:
        resources = self.resources
        if resources.workers < 1 or (resources.workers > 1 and resources.scheduler):
            raise DasegError("Give either --workers, of 1 or more, or --scheduler.")
        return make_plan(request, self.catalog, self.store, precision_of(self._device()))

    def _pending(self, plans: Sequence[Plan]) -> dict[str, Job]:
        return {job.key: job for plan in plans for job in _pending_jobs(plan, self.store)}

    def job_states(self, plans: Sequence[Plan]) -> list[tuple[str, str]]:
        pending = self._pending(plans)
        return [
            (
                job.label,
                "to run" if job.key in pending else "cached" if is_reusable(job, self.store) else "not needed",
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
        store = self.store.create()
        jobs, tracker = _pending_jobs(plan, store), Tracker(store)
        if not store.is_writable():
            if jobs:
                raise DasegError(f"The workspace {store.root} is read-only, and {len(jobs)} job(s) are still to run.")
            return self._results(plan, {})
        note_inputs(store, plan.inputs)
        errors = self._carry_out(plan, jobs, tracker)
        # A source model that had to be trained anew may differ from the one that stored cells started from.
        if any(job.parent is None for job in jobs):
            rest = replace(plan, cells=[cell for cell in plan.cells if cell.key not in errors])
            errors |= self._carry_out(plan, _pending_jobs(rest, store), tracker)
        cells = self._results(plan, errors)
        tracker.sync(job.key for job in with_parents(plan.cells))
        return cells

    def _results(self, plan: Plan, errors: dict[str, str]) -> list[Cell]:
        cells, _ = without_stale_measures(_collect(plan, self.store, errors), self.store)
        select_settings(plan, cells, self.store, self._device())
        return cells

    def _carry_out(self, plan: Plan, jobs: Sequence[Job], tracker: Tracker) -> dict[str, str]:
        """Returns the error of each job that failed."""
        store, resources, errors = self.store, self.resources, {}
        _check_data(jobs)
        if jobs and (resources.workers > 1 or resources.scheduler):
            from daseg.study.cluster import run_on_cluster

            refuse_what_workers_cannot_import(plugins_needed(jobs))
            ended = run_on_cluster(plan, jobs, store, resources.device, resources.workers, resources.scheduler)
        else:
            ended = run_here(plan, jobs, store, resources.device)
        for job, error in ended:
            if error:
                errors[job.key] = error
            else:
                tracker.log_job(job.kind, job.key)
        return errors

    def run_controls(self, cells: Sequence[Cell]) -> list[Cell]:
        """Add the control rows to each study among `cells`, with its own targets and seeds."""
        added = []
        for grid in (each for each in grids(cells) if each.study.baseline in each.trials):
            baseline = grid.study.baseline
            origin = grid.sample(baseline).provenance
            assert origin is not None
            seeds = sorted({seed for by_seed in grid.trials[baseline].values() for seed in by_seed})
            origins = (trial.first.provenance for trial in grid.trials_of(baseline))
            targets = [each.request["targets"][0] for each in origins if each]
            changes = {"targets": targets, "seeds": seeds, "controls": True}
            catalog = self.catalog if self.catalog.data or not origin.data else Catalog(origin.data)
            runner = Runner(catalog, self.store, self.resources)
            plan = runner.plan(merged_request(origin.request, changes))
            added += runner.run(replace(plan, cells=[job for job in plan.cells if not job.granted]))
        return added


def _pending_jobs(plan: Plan, store: Store) -> list[Job]:
    # A cell that once took the whole process down goes last, so that it cannot block the others for ever.
    attempted = store.unfinished()
    cells = sorted(plan.cells, key=lambda job: job.key in attempted)
    pending = jobs_to_run(cells, store)
    for job in pending:
        if store.folder(job.kind, job.key).exists() and not store.is_done(job.kind, job.key):
            say(f"The stored result of '{job.label}' is damaged, and will be made again.")
    return pending


def _check_data(jobs: Sequence[Job]) -> None:
    """Decode every file that the jobs will read, so that a bad one stops the run before any training."""
    samples = [*{id(sample): sample for job in jobs for sample in job.samples}.values()]
    notes = in_threads(lambda sample: sample.inspect().notes, samples)
    for found, sample in zip(track(notes, "checking images", len(samples)), samples, strict=True):
        for note in found:
            say(f"{sample.label} {note}.")


def _collect(plan: Plan, store: Store, errors: dict[str, str]) -> list[Cell]:
    """Every cell of the plan, in order: stored, or marked with its error."""
    return [
        (None if job.key in errors else store.cell(job.key))
        or job.cell(error=errors.get(job.key, "Its result has vanished."))
        for job in plan.cells
    ]

"""Run what a plan still lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from daseg.core.device import choose_device
from daseg.core.progress import say, track
from daseg.study.execute import execute
from daseg.study.jobs import Job
from daseg.study.plan import Plan
from daseg.workspace.records import Cell
from daseg.workspace.store import Store

Outcomes = Iterator[tuple[Job, str | None]]


@dataclass(frozen=True)
class Resources:
    device: str = "auto"
    workers: int = 1
    scheduler: str | None = None


def pending_jobs(plan: Plan, store: Store) -> list[Job]:
    """Unfinished cells and the unfinished models that they need, each after its parent."""
    pending: dict[str, Job] = {}
    visited: set[str] = set()

    def visit(job: Job) -> None:
        if job.key in visited:
            return
        visited.add(job.key)
        if store.is_done(job.kind, job.key):
            return
        if store.folder(job.kind, job.key).exists():
            say(f"The stored result of '{job.label}' is damaged, and will be made again.")
        if job.parent:
            visit(job.parent.plain)  # a cell's alarms compare with it, even when the model between is stored
            visit(job.parent)
        pending[job.key] = job

    # A cell that once took the whole process down goes last, so that it cannot block the others for ever.
    attempted = store.unfinished()
    for cell in sorted(plan.cells, key=lambda job: job.key in attempted):
        visit(cell)
    return [*pending.values()]


def check_data(jobs: Sequence[Job]) -> None:
    """Decode every file that the jobs will read, so that a bad one stops the run before any training."""
    samples = {id(sample): sample for job in jobs for sample in job.samples}
    for sample in track(samples.values(), "checking images"):
        for note in sample.inspect().notes:
            say(f"{sample.label} {note}.")


def run_here(plan: Plan, jobs: Sequence[Job], store: Store, device_name: str) -> Outcomes:
    errors: dict[str, str | None] = {}
    for number, job in enumerate(jobs, 1):
        say(f"[{number}/{len(jobs)}] {job.label}")
        errors[job.key] = inherited(errors.get(job.parent.key) if job.parent else None) or execute(
            job, store, choose_device(device_name), plan.origin(job)
        )
        yield job, errors[job.key]


def inherited(parent_error: str | None) -> str | None:
    return parent_error and f"Its source model failed. {parent_error.removeprefix('Its source model failed. ')}"


def collect(plan: Plan, store: Store, errors: dict[str, str]) -> list[Cell]:
    """Every cell of the plan, in order: stored, or marked with its error."""
    return [
        (None if job.key in errors else store.cell(job.key))
        or job.cell(error=errors.get(job.key, "Its result has vanished."))
        for job in plan.cells
    ]

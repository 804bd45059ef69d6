"""Run jobs one after another, in this process."""

from collections.abc import Iterator, Sequence

from daseg.core.device import choose_device
from daseg.core.progress import say
from daseg.study.execute import execute
from daseg.study.jobs import Job
from daseg.study.plan import Plan
from daseg.workspace.store import Store


def run_here(plan: Plan, jobs: Sequence[Job], store: Store, device_name: str) -> Iterator[tuple[Job, str | None]]:
    """Each job as it ends, with its error if it failed."""
    errors: dict[str, str | None] = {}
    for number, job in enumerate(jobs, 1):
        say(f"[{number}/{len(jobs)}] {job.label}")
        errors[job.key] = inherited(errors.get(job.parent.key) if job.parent else None) or execute(
            job, store, choose_device(device_name), plan.origin(job)
        )
        yield job, errors[job.key]


def inherited(parent_error: str | None) -> str | None:
    return parent_error and f"Its source model failed. {parent_error.removeprefix('Its source model failed. ')}"

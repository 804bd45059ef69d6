"""Whether a stored job can stand for a planned one. Its key covers all but what is known only once it has run."""

from collections.abc import Sequence

from daseg.study.inputs import reads_hold
from daseg.study.jobs import CellJob, Job, ModelJob, with_parents
from daseg.workspace.records import Cell
from daseg.workspace.store import Store


def is_reusable(job: Job, store: Store) -> bool:
    stored = store.whole_record(job.kind, job.key)
    if stored is None or not reads_hold(stored.get("reads", {}), job.plugins):
        return False
    present = job.parent and store.model_digest("models", job.parent.plain.key)
    return not present or stored.get("source_weights") in (None, "", present)


def jobs_to_run(cells: Sequence[CellJob], store: Store) -> list[Job]:
    return with_parents(cells, unless=lambda job: is_reusable(job, store))


def cell_holding(job: ModelJob, store: Store) -> Cell | None:
    """A cell that keeps a copy of this plain source model, as a source-only one does.

    A model that was cleaned away comes back from there: trained again, it might differ from the one that the
    stored cells started from, and they could not be compared with the new ones.
    """
    copies = [
        cell
        for cell in filter(None, map(store.cell, store.keys("cells")))
        if cell.source_model == job.key
        and cell.source_weights == store.model_digest("cells", cell.key)
        and store.is_done("cells", cell.key)
        and reads_hold(cell.reads, job.plugins)
    ]
    return max(copies, key=lambda cell: cell.provenance.finished if cell.provenance else 0, default=None)

"""Run one job under its lock, and commit it or record why it failed."""

import threading
import traceback

import torch

from daseg.core.device import keep_freed_memory
from daseg.core.errors import describe
from daseg.core.progress import say
from daseg.study.cell import make_cell
from daseg.study.extend import extend_cell
from daseg.study.extras import Extras
from daseg.study.inputs import reads_of
from daseg.study.jobs import CellJob, Job, ModelJob
from daseg.study.reuse import is_finished, lacks_extras
from daseg.study.save_predictions import MapFolder
from daseg.study.source_model import make_source_model
from daseg.workspace.records import JobRecord, Origin, Provenance
from daseg.workspace.store import Store

# Seeding is process-wide, so a worker with several threads must still take its jobs in turn.
_ONE_AT_A_TIME = threading.Lock()


def execute(job: Job, store: Store, device: torch.device, origin: Origin) -> str | None:
    """Returns the error, if there was one. A job that another process has finished is not done again."""
    keep_freed_memory()
    try:
        if store.is_running(job.key):
            say("  Another process is on this job: waiting for it.")
        with _ONE_AT_A_TIME, store.lock(job.key):
            if isinstance(job, ModelJob):
                _execute_model(job, store, device, origin)
            else:
                _execute_cell(job, store, device, origin)
    except (Exception, SystemExit) as error:  # a plugin may raise anything, and fails its own job only
        store.note_failure(job.key, job.label, describe(error), traceback.format_exc())
        return describe(error)
    return None


def _execute_model(job: ModelJob, store: Store, device: torch.device, origin: Origin) -> None:
    if not is_finished(job, store):
        with store.attempt(job.key, job.label) as output:
            record = make_source_model(job, store, output, device)
            _note_making(record, job, store, device, origin)
            store.commit(job.kind, record, output)


def _execute_cell(job: CellJob, store: Store, device: torch.device, origin: Origin) -> None:
    folder = MapFolder(job, origin.data) if job.predictions else None
    if not is_finished(job, store):
        with Extras(job.measures, folder) as extras, store.attempt(job.key, job.label) as output:
            cell = make_cell(job, store, output, device, extras)
            _note_making(cell, job, store, device, origin)
            store.commit(job.kind, extras.finish(cell), output)
    # A new cell may too, since scoring predicts nothing of a target without labels.
    if lacks_extras(job, store):
        extend_cell(job, store, device, folder)


def _note_making(record: JobRecord, job: Job, store: Store, device: torch.device, origin: Origin) -> None:
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    record.provenance = Provenance.now(origin, hardware, torch.get_num_threads())
    parent = store.model_record(job.parent.key) if job.parent else None
    record.reads = reads_of(job.plugins, record.reads | (parent.reads if parent else {}))
    if parent:
        record.source_model = parent.source_model or parent.key
        record.source_weights = parent.source_weights or store.model_digest("models", parent.key) or ""

"""Run one job under its lock, and commit it or record why it failed."""

import threading
import traceback

import torch

from daseg.core.device import keep_freed_memory
from daseg.core.errors import describe
from daseg.core.progress import say
from daseg.study.cell import make_cell
from daseg.study.jobs import Job, ModelJob
from daseg.study.source_model import make_source_model
from daseg.workspace.records import Origin, Provenance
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
            if store.is_done(job.kind, job.key):
                return None
            with store.attempt(job.key, job.label) as output:
                record = (
                    make_source_model(job, store, output, device)
                    if isinstance(job, ModelJob)
                    else make_cell(job, store, output, device)
                )
                hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
                record.provenance = Provenance.now(origin, hardware, torch.get_num_threads())
                store.commit(job.kind, record, output)
    except (Exception, SystemExit) as error:  # a plugin may raise anything, and fails its own job only
        store.note_failure(job.key, job.label, describe(error), traceback.format_exc())
        return describe(error)
    return None

"""Give a finished cell the measures or saved predictions that it lacks, from the model that it keeps."""

from dataclasses import replace

import torch

from daseg.core.progress import track
from daseg.evaluation.protocols import PROTOCOLS
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.study.components import instance_of
from daseg.study.extras import Extras
from daseg.study.jobs import CellJob
from daseg.study.measures import lacking_measures
from daseg.study.save_predictions import MapFolder
from daseg.study.score_target import TargetScorer
from daseg.workspace.records import Cell
from daseg.workspace.store import MODEL_FILE, Store

_DRIFT = 5e-4
"""Of Dice. Other threads or another device round differently, and a model that adapts online may build on that."""


def extend_cell(job: CellJob, store: Store, device: torch.device, folder: MapFolder | None) -> None:
    """The caller holds the job's lock. The stored cell changes in one rename, at the end."""
    cell = store.cell(job.key)
    assert cell is not None
    for registry, component in job.plugins:  # an unpackaged one must be imported before the file is opened
        instance_of(registry, component)
    predictor = Predictor(Model.load(store.folder("cells", job.key) / MODEL_FILE, device))
    folder = None if folder and folder.holds(cell) else folder
    with Extras(lacking_measures(cell, job.measures), folder) as extras:
        if cell.images:
            cell = _scored_again(cell, job, predictor, extras)
        elif folder:
            photos = job.target.photos
            for _ in track(predictor.map(folder.predict, photos), "predicting", len(photos)):
                pass
        store.amend("cells", extras.finish(cell))


def _scored_again(cell: Cell, job: CellJob, predictor: Predictor, extras: Extras) -> Cell:
    """Its scores stay as they were, with a note if these maps would not give them."""
    quick = replace(PROTOCOLS[job.study.protocol], shape=False)
    scorer = TargetScorer(job.target, predictor.threshold, quick, None, predictor.model.settings.seen, extras)
    again = scorer.outcome(predictor.map(scorer.summarise, scorer.samples))["scores"]["dice"]
    if (drift := abs((again or 0) - (cell.scores["dice"] or 0))) <= _DRIFT:
        return cell
    note = f"predicted again for its added measures or saved maps, its Dice was {100 * drift:.2f} points off"
    return cell.model_copy(update={"notes": [*dict.fromkeys([*cell.notes, note])]})

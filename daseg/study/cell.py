"""Carry out a cell: adapt, then score."""

import time
from pathlib import Path

import torch

from daseg.datasets.loading import examples, fingerprints, unlabelled
from daseg.evaluation.protocols import PROTOCOLS
from daseg.inference.alarms import sound_alarms
from daseg.inference.predictor import Predictor
from daseg.methods.chain import adapt
from daseg.study.components import link_of, recipe_in
from daseg.study.extras import Extras
from daseg.study.jobs import CellJob, ModelJob
from daseg.study.score_target import TargetScorer
from daseg.study.source_model import having_seen, labelled, stored_model
from daseg.training.loop import Curves
from daseg.workspace.records import Cell
from daseg.workspace.store import MODEL_FILE, Store


def make_cell(job: CellJob, store: Store, output: Path, device: torch.device, extras: Extras) -> Cell:
    parent, started = job.parent, time.perf_counter()
    model = stored_model(parent, store, device)
    before = model if parent is parent.plain else stored_model(parent.plain, store, device)
    chain, photos = [link_of(method) for method in job.methods], unlabelled(job.target.photos)
    curves: Curves = {}
    if chain:
        uses_source = any(link.adapts and link.method.uses_source() for link in chain)
        sources = labelled(parent.sources, recipe_in(job.study), model.settings.sources) if uses_source else None
        model = having_seen(model, parent.sources, sources) if sources else model
        model, curves = adapt(chain, model, parent.seed, sources, photos, examples(job.granted))
        model = model.with_settings(seen=(*model.settings.seen, *fingerprints(job.granted)))
    model.save(output / MODEL_FILE)
    adapted = time.perf_counter()
    predictor, protocol = Predictor(model), PROTOCOLS[job.study.protocol]
    scorer = TargetScorer(job.target, predictor.threshold, protocol, output, model.settings.seen, extras)
    scored = scorer.outcome(predictor.map(scorer.summarise, scorer.samples))
    online, moved = (predictor.stream.seconds, predictor.stream.recalibrated) if predictor.stream else (0.0, False)
    alarms = sound_alarms(before, predictor, photos)
    seconds = {
        "source": _method_training_seconds(parent, store),
        "adapt": adapted - started + online,
        "score": time.perf_counter() - adapted - online,
    }
    return job.cell(
        threshold=predictor.threshold,
        recalibrated=(model.settings.recalibrated or moved) and not protocol.otsu,
        alarms=alarms,
        curves=curves,
        seconds=seconds,
        **scored,
    )


def _method_training_seconds(job: ModelJob, store: Store) -> float:
    """What methods spent on source training, beyond the plain model."""
    if job.parent is None:
        return 0.0
    records = [store.model_record(each.key) for each in (job, job.parent)]
    own, parents = (record.seconds["train"] if record else 0.0 for record in records)
    return max(0.0, own - parents) if job.from_start else own + _method_training_seconds(job.parent, store)

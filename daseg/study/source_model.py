"""Carry out a model job."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import torch

from daseg.architectures.base import Network
from daseg.core.errors import DasegError
from daseg.core.progress import say
from daseg.core.seeds import seed_phase
from daseg.core.tasks import TASKS
from daseg.datasets.loading import examples, fingerprints, unlabelled
from daseg.evaluation.protocols import PROTOCOLS
from daseg.images.colour import colour_quantiles
from daseg.inference.lwnet import is_checkpoint
from daseg.inference.model import Model, Settings, place
from daseg.inference.weights import open_model
from daseg.methods import chain
from daseg.study.components import architecture_of, link_of, recipe_in
from daseg.study.jobs import ModelJob, SourceSet
from daseg.study.reuse import cell_holding
from daseg.training.loop import Curves
from daseg.training.recipes import Recipe
from daseg.training.source import Labelled, train, with_threshold
from daseg.workspace.records import ModelRecord
from daseg.workspace.store import MODEL_FILE, Store


def make_source_model(job: ModelJob, store: Store, output: Path, device: torch.device) -> ModelRecord:
    started = time.perf_counter()
    curves: Curves = {}
    copy = None if job.parent else cell_holding(job, store)
    if copy:
        say("  A stored result holds this model: taking it from there.")
        architecture_of(job.study)
        model = Model.load(store.folder("cells", copy.key) / MODEL_FILE, device)
    elif job.parent:
        model, curves = _retrained(job, stored_model(job.parent, store, device))
    elif job.weights:
        model = _imported(job, job.weights, device)
    else:
        model, curves = _trained(job, store.scratch(job.key), device)
    model.save(output / MODEL_FILE)
    return ModelRecord(
        key=job.key,
        study=job.study.model_copy(update={"source": ",".join(model.settings.sources) or job.study.source}),
        methods=job.methods,
        seed=job.seed,
        fold=job.fold,
        threshold=model.settings.threshold,
        seconds={"train": time.perf_counter() - started},
        curves=curves,
        reads=copy.reads if copy else {},
        parameters=sum(parameter.numel() for parameter in model.network.parameters()),
    )


def stored_model(job: ModelJob, store: Store, device: torch.device) -> Model:
    if not store.is_done("models", job.key):
        raise DasegError(f"Its source model is missing or damaged ({job.label}). Run the command again.")
    for registry, component in job.plugins:  # an unpackaged one must be imported before the file is opened
        registry.load(component.name)
    return Model.load(store.folder("models", job.key) / MODEL_FILE, device)


def labelled(sources: Sequence[SourceSet], recipe: Recipe, known_sizes: dict[str, int]) -> list[Labelled]:
    sizes = [known_sizes.get(s.name) or recipe.working_size(examples(s.train), s.paper_size) for s in sources]
    if sizes and (prediction := recipe.prediction(sizes)).square:
        sizes = [prediction.size] * len(sizes)  # whole images are stacked into batches, so all share one square
    return [Labelled(examples(s.train), examples(s.val), size) for s, size in zip(sources, sizes, strict=True)]


def _source_settings(job: ModelJob, recipe: Recipe, sources: Sequence[Labelled]) -> dict[str, object]:
    seen = [s for source in job.sources for s in source.train + (source.val if recipe.keeps_best_cycle else ())]
    zooms = [each.size / median(example.photo.size for example in each.train.sample(5)) for each in sources]
    return {
        "source_zoom": (min(zooms), max(zooms)),
        "prediction": recipe.prediction([source.size for source in sources]),
        "sources": {source.name: each.size for source, each in zip(job.sources, sources, strict=True)},
        "seen": fingerprints(seen),
        "source_colours": colour_quantiles(example.photo for source in sources for example in source.train.sample(16)),
    }


def _initial_network(job: ModelJob, device: torch.device) -> Network:
    seed_phase(job.seed, "initial weights")
    return place(architecture_of(job.study).build_for_training(TASKS[job.study.task].classes), device)


def _trained(job: ModelJob, checkpoints: Path, device: torch.device) -> tuple[Model, Curves]:
    study, recipe = job.study, recipe_in(job.study)
    sources = labelled(job.sources, recipe, {})
    described = {
        "architecture": study.architecture.name,
        "architecture_options": study.architecture.options,
        "task": study.task,
        "recipe": study.recipe.name,
        "recipe_options": study.recipe.options,
    }
    settings = Settings.model_validate(described | _source_settings(job, recipe, sources))
    model = Model(_initial_network(job, device), settings)
    curves = train(model, sources, recipe, job.seed, checkpoints)
    return with_threshold(model, sources, PROTOCOLS[study.protocol].criterion), curves


def _imported(job: ModelJob, path: Path, device: torch.device) -> Model:
    architecture_of(job.study)
    model = open_model(path, device)
    if not is_checkpoint(path):
        return model
    recipe = recipe_in(job.study)
    sources = labelled(job.sources, recipe, {})
    model = model.with_settings(**_source_settings(job, recipe, sources))
    return with_threshold(model, sources, PROTOCOLS[job.study.protocol].criterion)


def _retrained(job: ModelJob, parent: Model) -> tuple[Model, Curves]:
    sources = labelled(job.sources, recipe_in(job.study), parent.settings.sources)
    target, links = unlabelled(job.target.photos) if job.target else None, [*map(link_of, job.own_methods)]
    if job.from_start:
        untrained = Model(_initial_network(job, parent.network.device), parent.settings)
        model, curves = chain.train_from_start(links, untrained, job.seed, sources, target)
    else:
        model, curves = chain.train_source(links[0], parent, job.seed, sources, target)
    methods = tuple(dict.fromkeys([*parent.settings.methods, *(link.name for link in links)]))
    model = having_seen(model, job.sources, sources).with_settings(methods=methods)
    if model.settings.recalibrated:
        return model, curves
    return with_threshold(model, sources, PROTOCOLS[job.study.protocol].criterion), curves


def having_seen(model: Model, sets: Sequence[SourceSet], sources: Sequence[Labelled]) -> Model:
    """A model from a file may meet labels here that it has not met before."""
    met = fingerprints(sample for each in sets for sample in each.train)
    sizes = {each.name: source.size for each, source in zip(sets, sources, strict=True)}
    return model.with_settings(
        seen=tuple(dict.fromkeys([*model.settings.seen, *met])), sources=model.settings.sources | sizes
    )

"""Adapt a model to a folder of photographs, and show what changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from daseg.clinic.inputs import find_photographs
from daseg.clinic.paths import Place, check_output_file, given_path
from daseg.clinic.screening import retinas
from daseg.clinic.segment import Segmentation, for_folders, thumbnail
from daseg.clinic.validation import FOLDS, cross_validated_dice, dice_on, folds_of
from daseg.core.device import choose_device, keep_freed_memory
from daseg.core.errors import DasegError
from daseg.core.files import write_atomically
from daseg.core.labels import labels_of, parse_chain
from daseg.core.lazy import Lazy
from daseg.core.overrides import Overrides, parse_overrides, refuse_other_owners
from daseg.core.parallel import in_threads
from daseg.core.progress import say
from daseg.core.registry import METHODS
from daseg.datasets.folder import drawn_for
from daseg.datasets.loading import NO_VESSEL, Sample, examples
from daseg.datasets.own_outputs import without_outputs
from daseg.images.copies import Originals
from daseg.images.photo import PackedPhoto
from daseg.inference.alarms import alarms_between
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.inference.weights import open_model
from daseg.measures.alarms import PLAUSIBLE_FRACTION, Alarms
from daseg.methods.auto import AutoFree
from daseg.methods.chain import adapt
from daseg.methods.context import Prepared
from daseg.methods.links import Link, check_chain, with_finetuning
from daseg.reports.html import embedded, render
from daseg.reports.table import Table

_SHOWN = 6


@dataclass
class Adaptation:
    table: Table
    page: Path
    unreadable: list[str]


class _Look(NamedTuple):
    """What one model makes of one photograph."""

    vessels: np.ndarray
    """Of the pixels inside the FOV."""
    confidence: float
    thumbnail: bytes


def adapt_to_folder(
    inputs: Sequence[Place],
    output: Place,
    model_name: Place,
    method: object,
    labels: Place | None = None,
    overrides: Sequence[str] | Mapping[str, Any] = (),
    seed: int = 0,
    force: bool = False,
    device: str = "auto",
) -> Adaptation:
    output, labels = given_path(output, "-o"), None if labels is None else given_path(labels, "--labels")
    check_output_file(output, ".safetensors", force)
    page = output.with_name(f"{output.name}.html")
    check_output_file(page, ".html", force)
    photographs = find_photographs([given_path(each, "the photographs") for each in inputs], labels).paths
    original = open_model(model_name, choose_device(device))
    # `predict` searches each photograph's scale, so the model is adapted at those scales too.
    before = original.with_prediction(search=True, square=False)
    chain = _chain(method, parse_overrides(overrides), before, has_labels=labels is not None)
    keep_freed_memory()
    labelled, seen = _labelled(photographs, labels, before) if labels else ([], [])
    photos, unreadable = retinas(photographs, [sample.id for sample in labelled], before, seed)
    target = Lazy(partial(PackedPhoto.unpack, each.packed) for each in photos.values())
    # What needs no labels is done once, for the model and for each fold that validates it.
    split = next((place for place, link in enumerate(chain) if link.method.needs_labels), len(chain))
    label_free, _ = adapt(chain[:split], before, seed, None, target)
    prepared: Prepared = {}

    def learn(samples: Sequence[Sample]) -> Model:
        return adapt(chain[split:], label_free, seed, None, target, examples(samples), prepared)[0]

    after = learn(labelled).with_settings(seen=(*before.settings.seen, *(each for prints in seen for each in prints)))
    shown = dict([*photos.items()][:_SHOWN])
    old = _looks(before, [(each.packed, each.size) for each in shown.values()])
    new = _looks(after, [(each.packed, None) for each in shown.values()])
    alarms = alarms_between([look.vessels for look in old], [look.vessels for look in new])
    low, high = PLAUSIBLE_FRACTION
    # Labels may rightly teach the model to find something quite else.
    if alarms.collapsed and not (labelled and low <= alarms.fraction_after <= high):
        raise DasegError(f"The adapted model collapsed ({alarms.story}), so it was not saved. Try another --method.")
    after.save(output)
    used = f"Adapted to {len({*photos, *(sample.id for sample in labelled)})} of {len(photographs)} photographs"
    used += f", with the labels of {len(labelled)}." if labelled else "."
    if after.settings.online:
        used += f" '{after.settings.online.name}' learns from each photograph that this model predicts."
    table = _table(
        f"{Path(model_name).name} adapted by {'+'.join(link.name for link in chain)}", old, new, alarms, used
    )
    if folds := folds_of(labelled, seen):
        _add_validation(table, before, label_free, cross_validated_dice(learn, folds), labelled, seen)
    elif labelled:
        table.notes.append(f"For a cross-validated Dice, give labels of at least {FOLDS} different photographs.")
    pictures = ([embedded(look.thumbnail, "image/jpeg") for look in looks] for looks in (old, new))
    pairs = zip(shown, *pictures, strict=True)
    write_atomically(page, render("adapted.html", "daseg.clinic", table=table, pairs=pairs))
    return Adaptation(table, page, unreadable)


def _chain(method: object, overrides: Overrides, model: Model, has_labels: bool) -> list[Link]:
    if len(labels := labels_of(method)) != 1:
        raise DasegError(f"Give one method, or one chain joined by +, not {len(labels)}.")
    given = parse_chain(labels[0], model.settings.methods)
    if has_labels and not any(METHODS.load(each.name).needs_labels for each in given):
        given = with_finetuning(given)
    refuse_other_owners(overrides, [each.name for each in given])
    chain = []
    for name, options in (each.with_overrides(overrides) for each in given):
        cls = METHODS.load(name)
        chain.append(Link(name, cls.configure(name, cls.defaults_for(model.network) | cls.without_source | options)))
    if fixed := [link.name for link in chain if isinstance(link.method, AutoFree) and not link.method.search]:
        raise DasegError(f"{fixed[0]}.search cannot be turned off here: `predict` searches each photograph's scale.")
    settings = model.settings
    check_chain(
        chain, model.network, settings.architecture, model.task, has_source=False, has_labels=has_labels, given=settings
    )
    return chain


def _labelled(photographs: dict[str, Path], folder: Path, model: Model) -> tuple[list[Sample], list[tuple[str, ...]]]:
    """Every photograph that has a label in `folder`, and their fingerprints."""
    if not folder.is_dir():
        raise DasegError(f"The folder {folder} does not exist.")
    matched, faults = drawn_for(photographs, folder)
    for fault in faults:
        say(fault)
    if not matched:
        raise DasegError(f"No label in {folder} is named after a photograph.")
    task, fingerprints = model.task, list[tuple[str, ...]]()
    samples = [
        Sample(name, name, photographs[name], path, None, task, task.whole_frame) for name, path in matched.items()
    ]
    for sample, inspection in zip(samples, in_threads(Sample.inspect, samples), strict=True):
        fingerprints.append(inspection.fingerprints)
        if NO_VESSEL in inspection.notes:
            raise DasegError(
                f"{sample.label} {NO_VESSEL}, and would teach the model to miss them. Draw it, or remove it."
            )
        for note in inspection.notes:
            say(f"{sample.label} {note}.")
    return samples, fingerprints


def _looks(model: Model, photos: Sequence[tuple[PackedPhoto, int | None]]) -> list[_Look]:
    """Each photograph comes with its scale, where that is known."""

    def look(predictor: Predictor, item: tuple[PackedPhoto, int | None]) -> _Look:
        photo = item[0].unpack()
        result = Segmentation.of(photo, predictor, item[1])
        return _Look(result.native_classes[photo.fov] > 0, result.confidence, thumbnail(photo, result.mask))

    return [*Predictor(for_folders(model)).map(look, photos)]


def _table(title: str, old: Sequence[_Look], new: Sequence[_Look], alarms: Alarms, used: str) -> Table:
    rows = [
        ["vessel density", f"{alarms.fraction_before:.1%}", f"{alarms.fraction_after:.1%}"],
        ["confidence", *(f"{fmean(look.confidence for look in looks):.2f}" for looks in (old, new))],
    ]
    agreement = f"The masks before and after agree with a Dice of {alarms.agreement:.2f}, whether right or wrong."
    return Table(title, ["", "before", "after"], rows, [used, agreement])


def _add_validation(
    table: Table, before: Model, label_free: Model, dice: float, labelled: Sequence[Sample], seen: list[tuple[str, ...]]
) -> None:
    given, unlabelled = dice_on(before, labelled), dice_on(label_free, labelled)
    table.rows.append(["cross-validated Dice", f"{given:.3f}", f"{dice:.3f}"])
    advice = (
        "When more labels no longer widen the lead over that, stop labelling."
        if dice > max(given, unlabelled)
        else "So these labels have not helped: check that they are complete, and drawn alike."
    )
    if len(without_outputs(sample.label for sample in labelled if sample.label)) < len(labelled):
        advice = "These labels began as a model's masks, which flatters that model. Correct them wholly to compare."
    table.notes.append(
        f"In {FOLDS} folds, each labelled photograph was scored by a model that had not met its label. "
        f"Adapting without labels scores {unlabelled:.3f}. {advice}"
    )
    known = Originals[bool]()
    known.add(before.settings.seen, True)
    if met := sum(bool(known.find(each)) for each in seen):
        table.notes.append(f"The given model was trained on {met} of these labels, so all three figures are too high.")

"""Adapt a model to a folder of photographs, and show what changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from daseg.clinic.inputs import find_photographs, refuse_to_replace
from daseg.clinic.predict import for_folders
from daseg.clinic.segment import Segmentation
from daseg.core.device import choose_device, keep_freed_memory
from daseg.core.errors import DasegError
from daseg.core.files import write_atomically
from daseg.core.overrides import Overrides, parse_overrides, refuse_other_owners
from daseg.core.progress import say, track
from daseg.core.registry import METHODS
from daseg.datasets.folder import match_partners
from daseg.datasets.loading import Sample, examples
from daseg.images.photo import Lazy, PackedPhoto, Photo, spread
from daseg.inference.alarms import sound_alarms
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.inference.weights import open_model
from daseg.measures.alarms import Alarms
from daseg.methods.chain import Link, adapt, check_chain
from daseg.reports.html import embedded, render
from daseg.reports.table import Table

_SAMPLED = 32
"""Photographs read, so that the time does not grow with the folder."""
_SHOWN = 6
_USES_LABELS = "finetune"
"""Ends a chain that was given labels, and has no use for them otherwise."""


@dataclass
class Adaptation:
    table: Table
    page: Path
    unreadable: list[str]


def adapt_to_folder(
    inputs: Sequence[Path],
    output: Path,
    model_name: str | Path,
    method: str,
    labels: Path | None = None,
    overrides: Sequence[str] | Mapping[str, Any] = (),
    seed: int = 0,
    force: bool = False,
    device: str = "auto",
) -> Adaptation:
    page = output.with_name(f"{output.name}.html")
    refuse_to_replace(output, ".safetensors", force)
    refuse_to_replace(page, ".html", force)
    photographs = find_photographs(inputs, ignored=labels)
    original = open_model(model_name, choose_device(device))
    # `predict` searches each photograph's scale, so the model is adapted at those scales too.
    before = original.with_prediction(search=True, square=False)
    chain = _chain(method, parse_overrides(overrides), before, has_labels=labels is not None)
    labelled = _labelled(photographs, labels, before) if labels else []
    keep_freed_memory()
    photos, unreadable = _retinas(photographs, before)
    target = Lazy(partial(PackedPhoto.unpack, packed) for packed in photos.values())
    after, _ = adapt(chain, before, seed, None, target, examples(labelled))
    after = after.with_settings(seen=(*after.settings.seen, *(sample.inspect().fingerprint for sample in labelled)))
    alarms = sound_alarms(before, after, target)
    if alarms.collapsed:
        raise DasegError(f"The adapted model collapsed ({alarms.story}), so it was not saved. Try another --method.")
    after.save(output)
    shown = {name: photos[name].unpack for name in spread([*photos], _SHOWN)}
    title = f"{model_name} adapted by {'+'.join(link.name for link in chain)}"
    return Adaptation(_show(before, after, shown, alarms, title, page), page, unreadable)


def _chain(method: str, overrides: Overrides, model: Model, has_labels: bool) -> list[Link]:
    names = [name.strip() for name in method.split("+")]
    if has_labels and not any(METHODS.load(name).needs_labels for name in names):
        names.append(_USES_LABELS)
    refuse_other_owners(overrides, names)
    chain = [Link(name, METHODS.load(name).configure(name, overrides.get(name, {}))) for name in names]
    check_chain(chain, model.network, model.settings.architecture, model.task, has_source=False, has_labels=has_labels)
    return chain


def _sample(name: str, image: Path, label: Path | None, model: Model) -> Sample:
    return Sample(name, name, image, label, None, model.task, model.task.whole_frame)


def _labelled(photographs: dict[str, Path], folder: Path, model: Model) -> list[Sample]:
    if not folder.is_dir():
        raise DasegError(f"The folder {folder} does not exist.")
    matched, strays = match_partners(photographs, folder)
    if not matched:
        raise DasegError(f"No file in {folder} is named after a photograph.")
    samples = [_sample(name, photographs[name], label, model) for name, label in spread([*matched.items()], _SAMPLED)]
    notes = [f"{path} has no photograph." for path in strays]
    for note in notes + [f"{sample.label} {note}." for sample in samples for note in sample.inspect().notes]:
        say(note)
    return samples


def _retinas(photographs: dict[str, Path], model: Model) -> tuple[dict[str, PackedPhoto], list[str]]:
    """A sample of the folder, less what cannot be read or is no retina."""
    predictor, kept, unreadable = Predictor(for_folders(model)), {}, []
    for name, path in track(spread([*photographs.items()], _SAMPLED), "reading"):
        try:
            packed = _sample(name, path, None, model).packed()
        except DasegError as error:
            unreadable.append(str(error))
            say(f"Error: {error}")
            continue
        if doubts := Segmentation.of(packed.unpack(), predictor).doubts():
            say(f"{path} is left out, as no retina: {doubts[0]}.")
        else:
            kept[name] = packed
    if not kept:
        raise DasegError("None of the pictures could be read as a retina, so there is nothing to adapt to.")
    return kept, unreadable


def _show(
    before: Model, after: Model, photos: Mapping[str, Callable[[], Photo]], alarms: Alarms, title: str, page: Path
) -> Table:
    predictors, pairs, confidences = [Predictor(for_folders(model)) for model in (before, after)], [], []
    for name, load in photos.items():
        results = [Segmentation.of(load(), predictor) for predictor in predictors]
        pairs.append((name, *(embedded(result.thumbnail(), "image/jpeg") for result in results)))
        confidences.append([result.confidence for result in results])
    rows = [
        ["vessel density", f"{alarms.fraction_before:.1%}", f"{alarms.fraction_after:.1%}"],
        ["confidence", *(f"{fmean(column):.2f}" for column in zip(*confidences, strict=True))],
    ]
    notes = [f"The two agree with a Dice of {alarms.agreement:.2f}. These figures are no measure of accuracy."]
    table = Table(title, ["", "before", "after"], rows, notes)
    write_atomically(page, render("adapted.html", "daseg.clinic", table=table, pairs=pairs))
    return table

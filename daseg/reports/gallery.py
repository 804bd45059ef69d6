"""The report's examples: a few images of each target, from its best to its worst."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from daseg.analysis.trials import Trial
from daseg.evaluation.diagnosis import Diagnosis
from daseg.images.overlay import jpeg
from daseg.images.photo import spread
from daseg.measures.confusion import Confusion
from daseg.reports.html import embedded
from daseg.reports.table import percent
from daseg.workspace.records import ScoredImage
from daseg.workspace.store import Store

RANKS_SAMPLED = 4

Revisit = Callable[[Mapping[str, Trial], str, Store], Mapping[str, Diagnosis]]
"""Diagnoses one image under each method's trial. The caller supplies it, since rendering runs no model."""


class Picture(NamedTuple):
    title: str
    source: str
    caption: str


def _image_dice(image: ScoredImage) -> float:
    return float(np.nan_to_num(Confusion(*np.array(image.confusions).T).dice).mean())


def gallery(trials: Mapping[str, Trial], store: Store, revisit: Revisit) -> tuple[list[Picture], dict[str, np.ndarray]]:
    """Error maps of the first trial's best and worst image; and recall by width, on images from worst to best.

    The first is the baseline, which every report has, so its curve does not depend on the methods beside it.
    """
    first = next(iter(trials.values())).images
    ranked = spread(sorted(first, key=lambda each: -_image_dice(first[each])), RANKS_SAMPLED)
    pictures = []
    widths: dict[str, np.ndarray] = {}
    for name in ranked:
        having = {method: trial for method, trial in trials.items() if name in trial.images}
        for method, diagnosis in revisit(having, name, store).items():
            widths[method] = widths.get(method, 0) + diagnosis.by_width
            if name in (ranked[0], ranked[-1]):
                title = f"{'Best' if name == ranked[0] else 'Worst'}: {name}"
                caption = f"{method}, Dice {percent(_image_dice(trials[method].images[name]))}"
                pictures.append(Picture(title, embedded(jpeg(diagnosis.draw_errors(), 640), "image/jpeg"), caption))
    return pictures, widths

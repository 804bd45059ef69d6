"""Fine-tune on a few labelled photographs, with the model's own labels for the rest to keep it from overfitting."""

from collections.abc import Sequence

from daseg.datasets.loading import Sample, examples
from daseg.images.photo import Lazy, Photo
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.methods.chain import recipe_of
from daseg.methods.context import Context
from daseg.training.augment import vary_camera
from daseg.training.source import Labelled, with_threshold

STEPS = 600
_RATE = 1e-3


def learn_from_labels(model: Model, samples: Sequence[Sample], target: Lazy[Photo], seed: int) -> Model:
    predictor = Predictor(model)
    sources = [Labelled(examples([sample]), Lazy([]), predictor.size_for(sample.photo())) for sample in samples]
    context = Context("labels", seed, recipe_of(model), target, sources)
    labelled, rest = context.source_patches(model), context.target_patches(model, images=12, pseudolabels=True)
    context.fit(model, lambda: vary_camera(labelled.draw(context.batch).join(rest.draw(1))), steps=STEPS, rate=_RATE)
    seen = (*model.settings.seen, *(sample.inspect().fingerprint for sample in samples))
    model = model.with_settings(seen=seen, methods=(*model.settings.methods, "labels"))
    return with_threshold(model, sources, "dice")

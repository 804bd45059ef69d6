"""Self-training on soft pseudo-labels: Galdran et al., Scientific Reports 12:6174 (2022).

Departures: none under the `paper` recipe. Under a patch recipe ten epochs would change
nothing, so it runs for a number of steps, half source and half target, and keeps the last weights.
"""

import math
from collections.abc import Sequence

import torch
from pydantic import Field

from daseg.architectures.losses import to_probabilities
from daseg.core.device import tuned
from daseg.inference.decisions import vessel_map
from daseg.inference.model import Model
from daseg.measures.histogram import Histogram
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.training.augment import vary_camera
from daseg.training.loop import Phase
from daseg.training.patches import Canvas, to_batch
from daseg.training.recipes import Recipe


def self_train(model: Model, context: Context, images: int, steps: int, rate: float) -> Model:
    source, target = context.source_patches(model), context.target_patches(model, images, pseudolabels=True)
    half = context.half_batch
    return context.fit(model, lambda: vary_camera(source.draw(half).join(target.draw(half))), steps=steps, rate=rate)


class PseudoLabel(Method):
    """Fine-tune on the source's labels and the model's own soft predictions for the target."""

    steps: int = Field(1000, ge=1)
    """Patch recipes: steps of fine-tuning."""
    rate: float = Field(1e-3, gt=0)
    """Patch recipes: peak learning rate."""
    images: int = Field(48, ge=1)
    """Patch recipes: target images used, at most."""
    epochs: int = Field(10, ge=1)
    """`paper` recipe: epochs, each one cosine cycle from a hundredth of the source's rate."""

    needs_source = True

    def unread_options(self, recipe: Recipe, earlier: Sequence[Method]) -> tuple[str, ...]:
        if not recipe.whole_images:
            return ("epochs",)
        may_be_rescaled = any(method.overrides("change_prediction") for method in earlier)
        return () if may_be_rescaled else ("steps", "rate", "images")

    def adapt(self, model: Model, context: Context) -> Model:
        # Only whole images of one square size can be stacked, which they no longer are after `rescale`.
        if context.recipe.whole_images and model.prediction.square:
            return self._on_whole_images(model, context)
        return self_train(model, context, self.images, self.steps, self.rate)

    def _on_whole_images(self, model: Model, context: Context) -> Model:
        source, target = context.source_canvases(model), context.target_canvases(model, len(context.target), True)
        merged = (source * math.ceil(len(target) / len(source)))[: max(len(source), len(target))] + target
        network, recipe = model.network, context.recipe
        phase = Phase(
            name=context.name,
            schedule=recipe.fine_tuning(network, len(merged), self.epochs),
            draw=recipe.batches(merged, context.seed),
            loss=network.loss,
            parameters=network.parameters(),
            judge=lambda: merged_auc(model, merged),
        )
        return context.run(model, phase, model.optimizer_state)


def merged_auc(model: Model, canvases: list[Canvas]) -> float:
    """Against the source's labels and the pseudo-labels, cut at the source model's threshold."""
    total = Histogram.empty()
    for canvas in canvases:
        batch = to_batch(canvas.layers[None].float(), [canvas])
        images, labels = batch.images, batch.labels
        with torch.no_grad(), tuned(images.device):
            maps = to_probabilities(model.network.eval()(images))[0]
        total += Histogram.of(
            vessel_map(maps.cpu().numpy()), vessel_map(labels[0].cpu().numpy()) >= model.settings.threshold
        )
    return total.auc()

"""Teach a model that blots are not vessels, by painting lesions onto the source's images."""

import torch
import torch.nn.functional as F
from pydantic import Field

from daseg import Batch, Context, Method, Model, vary_camera


def paint_lesions(batch: Batch, share: float) -> Batch:
    """Dark and bright blots beside the vessels, in a share of the patches."""
    count, device = len(batch.images), batch.images.device
    hills = F.interpolate(torch.randn(count, 1, 12, 12, device=device), batch.images.shape[2:], mode="bicubic")
    blots = (3 * (hills.abs() - 1.5)).clamp(0, 1) * hills.sign()
    chosen = torch.rand(count, 1, 1, 1, device=device) < share
    background = (1 - batch.labels) * batch.fov
    return batch._replace(images=batch.images + 3 * batch.images.std() * blots * chosen * background)


class LesionsMethod(Method):
    """Fine-tune on the source with painted haemorrhages and exudates."""

    share: float = Field(0.4, ge=0, le=1)
    """Of the patches that get lesions."""
    steps: int = Field(300, ge=1)
    """Steps of fine-tuning."""

    multiclass = False

    def train_source(self, model: Model, context: Context) -> Model:
        source = context.source_patches(model)

        def draw() -> Batch:
            return paint_lesions(vary_camera(source.draw(context.batch)), self.share)

        return context.fit(model, draw, steps=self.steps, rate=1e-3)

"""A control: is a method's gain only that of training for longer?"""

from pydantic import Field

from daseg.inference.model import Model
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.training.augment import vary_camera


class SourceExtra(Method):
    """A control: as many extra steps as `pseudolabel` takes, on the source alone."""

    steps: int = Field(1000, ge=1)
    """Steps of fine-tuning."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate."""

    def train_source(self, model: Model, context: Context) -> Model:
        source = context.source_patches(model)
        return context.fit(model, lambda: vary_camera(source.draw(context.batch)), steps=self.steps, rate=self.rate)

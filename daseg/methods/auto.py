"""daseg's own methods: choose the scale, adapt at it, and move the edges for the target's pixel size.

`docs/auto.md` gives the reason for each part, and the ablation.
"""

from abc import abstractmethod

from pydantic import Field

from daseg.inference.model import Model, Prediction
from daseg.methods.adabn import AdaBN
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.methods.pseudolabel import self_train
from daseg.methods.rescale import Rescale


class _ScaleAndTrim(Method):
    search: bool = True
    """Choose each photograph's scale, and blend two scales around it."""
    trim: float = Field(0.9, ge=0)
    """Native pixels by which labels are taken to overshoot a vessel's edge."""
    images: int = Field(16, ge=1)
    """Target images adapted on, at most."""

    final = True

    def change_prediction(self, model: Model, context: Context) -> Prediction:
        # Untrimmed while it labels the target: trimming comes last, and must not be applied twice.
        model = model.with_prediction(trim=0.0)
        return Rescale().change_prediction(model, context) if self.search else model.prediction

    def adapt(self, model: Model, context: Context) -> Model:
        return self.adapt_weights(model, context).with_prediction(trim=self.trim)

    @abstractmethod
    def adapt_weights(self, model: Model, context: Context) -> Model: ...


class Auto(_ScaleAndTrim):
    """The best method: scale search, self-training beside the source's labels, and edge trimming."""

    steps: int = Field(300, ge=0)
    """Steps of self-training."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate."""

    needs_source = True

    def adapt_weights(self, model: Model, context: Context) -> Model:
        return self_train(model, context, self.images, self.steps, self.rate) if self.steps else model


class AutoFree(_ScaleAndTrim):
    """The best method that needs no source images: scale search, mixed batch-norm statistics, and edge trimming."""

    batches: int = Field(20, ge=0)
    """Batches that the statistics are measured on. A network without batch norm skips this."""

    def adapt_weights(self, model: Model, context: Context) -> Model:
        if not (self.batches and model.network.batch_norms()):
            return model
        return AdaBN(batches=self.batches, images=self.images).adapt(model, context)

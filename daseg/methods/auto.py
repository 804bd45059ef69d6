"""daseg's own method: choose the scale, adapt at it, and move the edges for the target's pixel size.

`docs/auto.md` gives the reason for each part, and the ablation.
"""

from pydantic import Field

from daseg.inference.model import Model, Prediction
from daseg.methods.adabn import AdaBN
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.methods.pseudolabel import self_train
from daseg.methods.rescale import Rescale


class AutoFree(Method):
    """The best method that needs no source images: scale search, mixed batch-norm statistics, and edge trimming."""

    search: bool = True
    """Choose each photograph's scale, and blend two scales around it."""
    trim: float = Field(0.9, ge=0)
    """Native pixels by which labels are taken to overshoot a vessel's edge."""
    images: int = Field(16, ge=1)
    """Target images adapted on, at most."""
    batches: int = Field(20, ge=0)
    """Batches that the statistics are measured on. A network without batch norm skips this."""

    def change_prediction(self, model: Model, context: Context) -> Prediction:
        model = model.with_prediction(trim=self.trim)
        return Rescale().change_prediction(model, context) if self.search else model.prediction

    def adapt(self, model: Model, context: Context) -> Model:
        if self.batches and model.network.batch_norms():
            model = AdaBN(share=0.5, batches=self.batches, images=self.images).adapt(model, context)
        return model


class Auto(AutoFree):
    """The best method. By default it is `auto-free`, since nothing that needs source images has improved on that."""

    steps: int = Field(0, ge=0)
    """Steps of self-training beside the source's labels, before the rest."""

    def uses_source(self) -> bool:
        return self.steps > 0

    def adapt(self, model: Model, context: Context) -> Model:
        if self.steps:
            model = self_train(model, context, self.images, self.steps, rate=1e-3)
        return super().adapt(model, context)

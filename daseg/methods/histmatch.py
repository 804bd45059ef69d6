"""Histogram matching, the classical remedy for a change of camera.

Each channel is matched on its own, inside the FOV, to the quantiles that the source model stores.
"""

from daseg.core.errors import DasegError
from daseg.inference.model import Model, Prediction
from daseg.methods.base import Method
from daseg.methods.context import Context


class HistMatch(Method):
    """Match each photograph's colour histograms to the source's."""

    def change_prediction(self, model: Model, context: Context) -> Prediction:
        if model.settings.source_colours is None:
            raise DasegError(
                "This model does not hold its source's colours. Pass it through `daseg run --weights` first."
            )
        return model.prediction.replace(colour_reference=model.settings.source_colours)

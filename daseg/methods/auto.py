"""provisional"""

from daseg.inference.model import Model, Prediction
from daseg.methods.base import Method
from daseg.methods.context import Context


class AutoFree(Method):
    """x"""

    def change_prediction(self, model: Model, context: Context) -> Prediction:
        return model.prediction.replace(search=True, square=False, trim=1.0)


class Auto(AutoFree):
    """x"""

"""Methods whose best setting is known, for sweeps."""

from daseg import Method


class Biased(Method):
    """Finds more vessels or fewer. It is at its best near 0, and fails at 13."""

    by: float = 0.0
    idle: int = 0

    def adapt(self, model, context):
        if self.by == 13:
            raise RuntimeError("deliberate")
        model.network.refine.head.bias.data += self.by
        return model


class Drifts(Method):
    """Each photograph moves it further."""

    by: float = 0.0

    def adapt_online(self, model):
        def step(photograph):
            model.network.refine.head.bias.data += self.by
            return model

        return step

"""What a method's hook returns must be a model that a file can hold."""

import torch

from daseg.architectures.base import Network
from daseg.core.errors import DasegError
from daseg.core.seeds import seed_phase
from daseg.inference.model import Model, build_network, place
from daseg.inference.online import moves_threshold

_PROBE_SIDE = 64


def checked(model: object, given: Model, method: str, hook: str, with_labels: bool = False) -> Model:
    """`model` as it will be stored, with a note if its threshold is no longer that of the `given` one."""
    if not isinstance(model, Model):
        raise DasegError(f"{hook} of '{method}' must return the model, not {type(model).__name__}.")
    if not all(value.isfinite().all() for value in model.network.state_dict().values()):
        raise DasegError(f"'{method}' left NaN in the model's weights.")
    if not with_labels and moves_threshold(method, model, given):
        model = model.with_settings(recalibrated=True)
    return _as_stored(model, method)


def _as_stored(model: Model, method: str) -> Model:
    """The model as its file would give it back, so that what is scored is what is stored."""
    network = build_network(model.settings)
    try:
        network.load_state_dict(model.network.state_dict())
    except RuntimeError as error:
        raise DasegError(
            f"'{method}' changed the network's layers, which a model file cannot hold. Do that in add_modules."
        ) from error
    network = place(network, model.network.device)
    if not torch.allclose(_probe(network), _probe(model.network.eval()), rtol=1e-3, atol=1e-3, equal_nan=True):
        raise DasegError(
            f"'{method}' left a hook, or another change that a model file cannot hold, on the network: "
            "saved, it would predict otherwise. Undo that, or do it in add_modules."
        )
    return Model(network, model.settings, model.optimizer_state)


@torch.no_grad()
def _probe(network: Network) -> torch.Tensor:
    seed_phase(0, "probe")  # a network may draw random numbers when it predicts, too
    side = _PROBE_SIDE + -_PROBE_SIDE % network.multiple
    return network(torch.rand(1, 3, side, side).to(network.device)).cpu()

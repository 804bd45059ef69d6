"""Methods joined with `+`, and how they are applied."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from daseg.architectures.base import Network
from daseg.core.errors import DasegError
from daseg.core.seeds import seed_phase
from daseg.core.tasks import Task
from daseg.images.photo import Example, Lazy, Photo
from daseg.inference.model import Model, build_network, place
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.training.loop import Curves
from daseg.training.recipes import Recipe, make_recipe
from daseg.training.source import Labelled

_PROBE_SIDE = 64


class Link(NamedTuple):
    name: str
    method: Method

    @property
    def trains_source(self) -> bool:
        return self.method.overrides("train_source")

    @property
    def adapts(self) -> bool:
        return self.method.overrides("change_prediction") or self.method.overrides("adapt")


def check_chain(
    chain: Sequence[Link], network: Network, architecture: str, task: Task, has_source: bool, has_labels: bool = False
) -> None:
    """Refuse, with the reason, a chain that cannot run."""
    names = [link.name for link in chain]
    for position, link in enumerate(chain):
        name, method = link
        if names.count(name) > 1:
            raise DasegError(f"'{name}' stands twice in {'+'.join(names)}.")
        if link.trains_source and (earlier := next((each for each in chain[:position] if each.adapts), None)):
            raise DasegError(f"'{name}' changes source training, so it must come before '{earlier.name}'.")
        if method.needs_batch_norm and not network.batch_norms():
            raise DasegError(f"'{name}' works through batch norm, and the architecture '{architecture}' has none.")
        if task.classes > 1 and not method.multiclass:
            raise DasegError(f"'{name}' adapts two-class models only, not the task '{task.name}'.")
        if method.uses_source() and not has_source:
            raise DasegError(
                f"'{name}' needs the source's images, which are not here. Choose a method that needs none."
            )
        if method.needs_labels and not has_labels:
            raise DasegError(
                f"'{name}' needs a few labelled target photographs, and none is granted here. "
                "Give them with `daseg adapt --labels`."
            )


def recipe_of(model: Model) -> Recipe:
    return make_recipe(model.settings.recipe, model.task, model.settings.recipe_options)


def train_source(
    link: Link, model: Model, seed: int, sources: Sequence[Labelled], target: Lazy[Photo] | None
) -> tuple[Model, Curves]:
    context = Context(
        f"{link.name}-source", seed, recipe_of(model), target, sources, None, link.method.chosen_numbers()
    )
    seed_phase(seed, context.name)
    return _checked(link.method.train_source(model.copy(), context), link, "train_source"), context.curves


def adapt(
    chain: Sequence[Link],
    model: Model,
    seed: int,
    sources: Sequence[Labelled] | None,
    target: Lazy[Photo],
    labelled: Lazy[Example] | None = None,
) -> tuple[Model, Curves]:
    """The adapted model, with the source model's threshold unless labels fix another. `model` is left as it is."""
    threshold, model = model.settings.threshold, model.copy()
    curves: Curves = {}
    for link in chain:
        granted = (sources if link.method.uses_source() else None, labelled if link.method.needs_labels else None)
        context = Context(link.name, seed, recipe_of(model), target, *granted, link.method.chosen_numbers())
        seed_phase(seed, link.name)
        model = model.with_settings(prediction=link.method.change_prediction(model, context))
        model = _checked(link.method.adapt(model, context), link, "adapt") if link.adapts else model
        if link.method.needs_labels:
            threshold = model.settings.threshold
        curves |= context.curves
    methods = (*model.settings.methods, *(link.name for link in chain if link.name not in model.settings.methods))
    return model.with_settings(threshold=threshold, methods=methods), curves


def _checked(model: object, link: Link, hook: str) -> Model:
    if not isinstance(model, Model):
        raise DasegError(f"{hook} of '{link.name}' must return the model, not {type(model).__name__}.")
    if not all(value.isfinite().all() for value in model.network.state_dict().values()):
        raise DasegError(f"'{link.name}' left NaN in the model's weights.")
    return _as_stored(model, link.name)


def _as_stored(model: Model, method: str) -> Model:
    """The model as its file would give it back, so that what is scored is what is stored."""
    network = build_network(model.settings)
    try:
        network.load_state_dict(model.network.state_dict())
    except RuntimeError as error:
        raise DasegError(
            f"'{method}' changed the network's layers, which a model file cannot hold. Only weights may change."
        ) from error
    network = place(network, model.network.device)
    if not torch.allclose(_probe(network), _probe(model.network.eval()), rtol=1e-3, atol=1e-3, equal_nan=True):
        raise DasegError(
            f"'{method}' left a hook, or another change that a model file cannot hold, on the network: "
            "saved, it would predict otherwise. Undo that before returning the model."
        )
    return Model(network, model.settings, model.optimizer_state)


@torch.no_grad()
def _probe(network: Network) -> torch.Tensor:
    seed_phase(0, "probe")  # a network may draw random numbers when it predicts, too
    side = _PROBE_SIDE + -_PROBE_SIDE % network.multiple
    return network(torch.rand(1, 3, side, side).to(network.device)).cpu()

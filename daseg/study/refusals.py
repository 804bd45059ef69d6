"""Options that are valid alone, but that the run as a whole could not honour."""

from collections.abc import Collection, Iterable, Sequence

import torch

from daseg.architectures.base import Network
from daseg.core.errors import DasegError
from daseg.core.overrides import Overrides
from daseg.core.registry import Registry
from daseg.study.components import link_of, recipe_in
from daseg.workspace.records import Component, Study

_REPLACED_BY_OWN_RATE = ("rate", "weight_decay")


def refuse_idle_options(
    study: Study, network: Network, chains: Sequence[Sequence[Component]], of_recipe: Collection[str], given: Overrides
) -> None:
    """They would give equal rows under different labels."""
    name, recipe = study.architecture.name, recipe_in(study)
    if network.learning_rate and (idle := [each for each in _REPLACED_BY_OWN_RATE if each in of_recipe]):
        hint = f" Set {name}.rate." if "rate" in study.architecture.options else ""
        raise DasegError(
            f"{study.recipe.name}.{idle[0]} has no effect on '{name}', which trains with Adam at its own rate.{hint}"
        )
    for chain in chains:
        links = [link_of(each) for each in chain]
        for place, (link, component) in enumerate(zip(links, chain, strict=True)):
            unread = link.method.unread_options(recipe, [earlier.method for earlier in links[:place]])
            if idle := [each for each in unread if each in (*given.get(link.name, {}), *component.changed)]:
                raise DasegError(
                    f"{link.name}.{idle[0]} has no effect with these options and the recipe '{study.recipe.name}'. "
                    "See `daseg list`."
                )


def refuse_unfit_side(study: Study, network: Network) -> None:
    """Training does not pad as prediction does. Some networks pad for themselves, so an odd side is tried."""
    for option in ("patch", "size"):
        if (side := study.recipe.options.get(option)) and side % network.multiple:
            try:
                with torch.no_grad():
                    fits = network.eval()(torch.zeros(1, 3, side, side)).shape[2:] == (side, side)
            except RuntimeError:
                fits = False
            if not fits:
                raise DasegError(
                    f"{study.recipe.name}.{option} must be a multiple of {network.multiple} for "
                    f"'{study.architecture.name}', such as {side + -side % network.multiple} (got {side})."
                )


def refuse_what_workers_cannot_import(plugins: Iterable[tuple[Registry, Component]]) -> None:
    """Workers are sent names, and import the code themselves."""
    for registry, component in plugins:
        if registry.exists_only_here(component.name):
            raise DasegError(
                f"The {registry.kind} '{component.name}' is defined in a notebook or inside a function, so workers "
                "cannot import it. Move it to the top level of a module, or run without workers and a scheduler."
            )

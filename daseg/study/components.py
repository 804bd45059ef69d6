"""Between configured objects and their stored descriptions. Scoring alone needs no torch, so none is imported here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from daseg.core.errors import DasegError
from daseg.core.options import Options
from daseg.core.registry import ARCHITECTURES, METHODS, RECIPES, Registry
from daseg.core.tasks import Task
from daseg.workspace.records import Component, Study

if TYPE_CHECKING:
    from daseg.architectures.base import Architecture
    from daseg.methods.links import Link
    from daseg.training.recipes import Recipe


def describe_options(
    name: str, options: Options, defaults: Mapping[str, Any] | None = None, **origin: str
) -> Component:
    """`defaults` stand in for those of its class."""
    fields = type(options).model_fields
    usual = {key: field.get_default(call_default_factory=True) for key, field in fields.items()} | dict(defaults or {})
    changed = tuple(key for key, value in options if value != usual[key])
    return Component(name=name, options=options.model_dump(mode="json"), changed=changed, **origin)


def configure(
    registry: Registry, name: str, values: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> Component:
    options = registry.load(name).configure(name, {**(defaults or {}), **values})
    return describe_options(name, options, defaults, **_origin(registry, name))


def configure_recipe(name: str, task: Task, values: Mapping[str, Any], suited: Mapping[str, Any] | None) -> Component:
    """What is `suited` to the architecture shows in the label, as a change."""
    from daseg.training.recipes import make_recipe

    recipe = make_recipe(name, task, values, suited)
    return describe_options(name, recipe, recipe.defaults_for(task), **_origin(RECIPES, name))


def _origin(registry: Registry, name: str) -> dict[str, str]:
    entry = registry.entry(name)
    return {"package": entry.package, "version": entry.version, "code": registry.code_fingerprint(name, afresh=True)}


def instance_of(registry: Registry, component: Component) -> Any:
    if registry.code_fingerprint(component.name) != component.code:
        raise DasegError(f"The code of '{component.name}' is not what this command was planned with. Run it again.")
    return registry.load(component.name).configure(component.name, component.options)


def link_of(component: Component) -> Link:
    from daseg.methods.links import Link

    return Link(component.name, instance_of(METHODS, component))


def architecture_of(study: Study) -> Architecture:
    return instance_of(ARCHITECTURES, study.architecture)


def recipe_in(study: Study) -> Recipe:
    return instance_of(RECIPES, study.recipe)

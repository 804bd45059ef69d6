"""Between configured objects and their stored descriptions."""

from collections.abc import Mapping
from typing import Any

from daseg.architectures.base import Architecture
from daseg.core.errors import DasegError
from daseg.core.options import Options
from daseg.core.registry import ARCHITECTURES, METHODS, RECIPES, Registry
from daseg.core.tasks import Task
from daseg.methods.links import Link
from daseg.training.recipes import Recipe, make_recipe
from daseg.workspace.records import Component, Study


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
    recipe = make_recipe(name, task, values, suited)
    return describe_options(name, recipe, recipe.defaults_for(task), **_origin(RECIPES, name))


def _origin(registry: Registry, name: str) -> dict[str, str]:
    entry = registry.entry(name)
    return {"package": entry.package, "version": entry.version, "code": registry.code_fingerprint(name, afresh=True)}


def _instance(registry: Registry, component: Component) -> Any:
    if registry.code_fingerprint(component.name) != component.code:
        raise DasegError(f"The code of '{component.name}' is not what this command was planned with. Run it again.")
    return registry.load(component.name).configure(component.name, component.options)


def link_of(component: Component) -> Link:
    return Link(component.name, _instance(METHODS, component))


def architecture_of(study: Study) -> Architecture:
    return _instance(ARCHITECTURES, study.architecture)


def recipe_in(study: Study) -> Recipe:
    return _instance(RECIPES, study.recipe)

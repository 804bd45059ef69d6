"""Between configured objects and their stored descriptions."""

from collections.abc import Mapping
from typing import Any

from daseg.architectures.base import Architecture
from daseg.core.errors import DasegError
from daseg.core.options import Options
from daseg.core.registry import ARCHITECTURES, METHODS, Registry
from daseg.core.tasks import TASKS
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
    entry, options = registry.entry(name), registry.load(name).configure(name, {**(defaults or {}), **values})
    code = registry.code_fingerprint(name, afresh=True)
    return describe_options(name, options, defaults, package=entry.package, version=entry.version, code=code)


def _instance(registry: Registry, component: Component) -> Any:
    if registry.code_fingerprint(component.name) != component.code:
        raise DasegError(f"The code of '{component.name}' is not what this command was planned with. Run it again.")
    return registry.load(component.name).configure(component.name, component.options)


def link_of(component: Component) -> Link:
    return Link(component.name, _instance(METHODS, component))


def architecture_of(study: Study) -> Architecture:
    return _instance(ARCHITECTURES, study.architecture)


def recipe_in(study: Study) -> Recipe:
    return make_recipe(study.recipe.name, TASKS[study.task], study.recipe.options)

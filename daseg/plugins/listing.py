"""Everything that is registered, as `daseg list` prints it."""

from collections.abc import Iterator

from daseg.core.errors import DasegError, describe
from daseg.core.options import Options
from daseg.core.registry import REGISTRIES, Registry, summary
from daseg.evaluation.protocols import PROTOCOLS
from daseg.inference.weights import bundled_models
from daseg.methods.base import Method


def listing() -> Iterator[str]:
    problems: list[str] = []
    for registry in REGISTRIES:
        yield from (f"{registry.kind.capitalize()}s", *_entries(registry, problems), "")
    yield from ("Protocols", *(f"  {name}: {protocol.summary}" for name, protocol in PROTOCOLS.items()))
    yield from ("", "Bundled models", *(f"  {name}" for name in bundled_models()))
    if problems:
        yield from ("", "Problems", *(f"  {problem}" for problem in problems))


def _entries(registry: Registry, problems: list[str]) -> Iterator[str]:
    problems += registry.clashes()
    for name in registry.names():
        entry = registry.entry(name)
        try:
            yield from _described(
                name + ("" if entry.package == "daseg" else f" ({entry.package} {entry.version})"), registry.load(name)
            )
        except DasegError as error:
            problems.append(str(error))
        except Exception as error:  # a plugin's own `is_online`, say, which reads a field that has no default
            problems.append(f"The {registry.kind} '{name}' from {entry.package} cannot be listed: {describe(error)}")


def _described(name: str, cls: type) -> Iterator[str]:
    yield f"  {name}: " + " ".join([summary(cls), *_traits(cls)])
    for field, info in cls.model_fields.items() if issubclass(cls, Options) else ():
        default = "(required)" if info.is_required() else info.get_default(call_default_factory=True)
        yield f"      {f'{field}={default}':<24} {' '.join((info.description or '').split())}".rstrip()


def _traits(cls: type) -> Iterator[str]:
    """With its default options."""
    if issubclass(cls, Method):
        method = cls.model_construct()
        if method.overrides("change_training"):
            yield "Trains from the start."
        if method.is_online():
            yield f"Adapts online, {'episodically' if method.is_episodic() else 'continually'}."
        if method.uses_source():
            yield "Needs the source images."
        if method.needs_labels:
            yield "Needs a few target labels."

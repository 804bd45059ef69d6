"""Everything that is registered, as `daseg list` prints it."""

from collections.abc import Iterator

from daseg.core.errors import DasegError
from daseg.core.options import Options
from daseg.core.registry import ARCHITECTURES, DATASETS, METHODS, Registry, summary
from daseg.evaluation.protocols import PROTOCOLS
from daseg.inference.weights import bundled_models
from daseg.methods.base import Method
from daseg.training.recipes import RECIPES


def listing() -> Iterator[str]:
    problems: list[str] = []
    for title, registry in (("Architectures", ARCHITECTURES), ("Methods", METHODS), ("Data sets", DATASETS)):
        yield from (title, *_entries(registry, problems), "")
    yield "Recipes"
    for name, recipe in RECIPES.items():
        yield from _described(name, recipe)
    yield from ("", "Protocols", *(f"  {name}: {protocol.summary}" for name, protocol in PROTOCOLS.items()))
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


def _described(name: str, cls: type) -> Iterator[str]:
    needs_source = issubclass(cls, Method) and cls.model_construct().uses_source()
    needs_labels = issubclass(cls, Method) and cls.needs_labels
    needs = " Needs the source images." * needs_source + " Needs a few target labels." * needs_labels
    yield f"  {name}: {summary(cls)}{needs}"
    for field, info in cls.model_fields.items() if issubclass(cls, Options) else ():
        default = "(required)" if info.is_required() else info.get_default(call_default_factory=True)
        yield f"      {f'{field}={default}':<24} {' '.join((info.description or '').split())}".rstrip()

"""Architectures, methods and data sets by name. Built-ins and plugins are both entry points."""

import inspect
import os
import sys
from collections import defaultdict
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, NamedTuple

from daseg.core.errors import DasegError, describe, unknown_name
from daseg.core.hashing import digest


class Entry(NamedTuple):
    name: str
    target: str
    """`module:Class`"""
    package: str
    version: str


@cache
def _installed(group: str) -> dict[str, list[Entry]]:
    claims = defaultdict(list)
    for point in entry_points(group=group):
        package, version = (point.dist.name, point.dist.version) if point.dist else ("", "")
        claims[point.name].append(Entry(point.name, point.value, package, version))
    # daseg keeps its own names; between plugins the choice must not depend on the file system's order.
    return {name: sorted(found, key=lambda e: (e.package != "daseg", e.package)) for name, found in claims.items()}


class Registry:
    """Entries load one at a time, when asked for, so that a broken plugin breaks only itself."""

    def __init__(self, kind: str, group: str, base: str) -> None:
        self.kind, self.group, self._base = kind, group, base

    def names(self) -> list[str]:
        return sorted(_installed(self.group))

    def entry(self, name: str) -> Entry:
        if ":" in name:
            return Entry(name, name, name.partition(":")[0], "")
        if name not in _installed(self.group):
            raise unknown_name(self.kind, name, self.names())
        return _installed(self.group)[name][0]

    def _import(self, name: str) -> Any:
        entry = self.entry(name)
        if ":" in name and os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        try:
            return EntryPoint(name, entry.target, self.group).load()
        except (Exception, SystemExit) as error:
            raise DasegError(
                f"The {self.kind} '{name}' from {entry.package} failed to load: {describe(error)}"
            ) from error

    @property
    def base(self) -> type:
        return EntryPoint("base", self._base, self.group).load()

    def holds_kind_of(self, name: str) -> bool:
        loaded = self._import(name)
        return isinstance(loaded, type) and issubclass(loaded, self.base)

    def load(self, name: str) -> type[Any]:
        entry, loaded = self.entry(name), self._import(name)
        if not self.holds_kind_of(name):
            raise DasegError(
                f"The {self.kind} '{name}' from {entry.package} is not a subclass of daseg.{self.base.__name__}."
            )
        if inspect.isabstract(loaded):
            missing = ", ".join(sorted(loaded.__abstractmethods__))
            raise DasegError(f"The {self.kind} '{name}' from {entry.package} does not define {missing}.")
        return loaded

    def is_loaded(self, name: str) -> bool:
        return self.entry(name).target.partition(":")[0] in sys.modules

    def clashes(self) -> list[str]:
        return [
            f"The {self.kind} '{name}' from {loser.package} is ignored: {winner.package} already uses that name."
            for name, (winner, *losers) in _installed(self.group).items()
            for loser in losers
        ]

    def code_fingerprint(self, name: str) -> str:
        """Of an outside plugin's whole top-level package, helpers included. Empty for a built-in."""
        loaded: type = self.load(name)
        return _fingerprint(loaded, self.base)


@cache
def _fingerprint(loaded: type, base: type) -> str:
    """Taken once per class: what runs is the code as it was imported, whatever is edited meanwhile."""
    outside = [cls for cls in loaded.__mro__ if cls not in base.__mro__ and cls.__module__.partition(".")[0] != "daseg"]
    return digest(b"\0".join(source for cls in outside for source in _sources(cls))) if outside else ""


def _sources(loaded: type) -> list[bytes]:
    module = import_module(loaded.__module__)
    if file := getattr(module, "__file__", None):
        # From the file upward: a namespace package's own path depends on how the process was started.
        depth = loaded.__module__.count(".") + hasattr(module, "__path__")
        paths = sorted(Path(file).parents[depth - 1].rglob("*.py")) if depth else [Path(file)]
        return [path.read_bytes() for path in paths]
    # A notebook has no file, but keeps the text of each function.
    try:
        return [inspect.getsource(value).encode() for value in vars(loaded).values() if inspect.isfunction(value)]
    except OSError as error:
        raise DasegError(
            f"{loaded.__name__} has no source text to cache its results by. Define it in a file."
        ) from error


def summary(cls: type) -> str:
    """The first paragraph of a class's docstring, on one line."""
    return " ".join((cls.__doc__ or "").strip().split("\n\n")[0].split())


ARCHITECTURES = Registry("architecture", "daseg.architectures", "daseg.architectures.base:Architecture")
METHODS = Registry("method", "daseg.methods", "daseg.methods.base:Method")
DATASETS = Registry("data set", "daseg.datasets", "daseg.datasets.base:Dataset")

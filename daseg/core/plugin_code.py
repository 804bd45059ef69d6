"""An outside plugin's code as this process runs it: its package, and its author's modules that it imports."""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

from daseg.core import watch
from daseg.core.errors import DasegError
from daseg.core.hashing import make_key
from daseg.core.stamps import Stamp, digest_at, stamp_of

_at_definition: WeakKeyDictionary[type, dict[str, Stamp | None]] = WeakKeyDictionary()
_CONSTANTS = (bool, int, float, str, bytes, tuple, type(None))


@dataclass(frozen=True)
class PluginCode:
    fingerprint: str
    home: str | None
    """The file that defines it. A notebook has none."""
    files: dict[str, str]
    """The digest of each, as it was imported."""
    cells: frozenset[str]
    """What a notebook names its cells by."""

    def reads(self) -> dict[str, str]:
        """The digests of what it has used beyond `fingerprint`: data files, and a module edited before its import."""
        reads = {path: _version(path, stamp) for path, stamp in watch.files_read_by([*self.files, *self.cells]).items()}
        ran = {path: _version(path, stamp) for path, stamp in watch.imported().items() if path in self.files}
        return reads | {path: version for path, version in ran.items() if version != self.files[path]}


def note_definition(cls: type) -> None:
    """A class keeps what it took from its helpers, even if they are reloaded later."""
    if _is_outside(cls):
        _at_definition[cls] = watch.imported()


def code_of(loaded: type, base: type, package: str) -> PluginCode | None:
    """None for a built-in."""
    classes = [cls for cls in loaded.__mro__ if cls not in base.__mro__ and _is_outside(cls)]
    if not classes:
        return None
    homes = {cls: getattr(sys.modules.get(cls.__module__), "__file__", None) for cls in classes}
    notebook, home = _Notebook(cls for cls in classes if not homes[cls] or _is_local(cls)), homes[classes[0]]
    paths = [path for cls, file in homes.items() if file for path in _package_around(cls.__module__, file)]
    paths += [path for name in notebook.modules for path in _own_files(name)]
    if home and watch.is_library(home):
        paths += _installed_with(package)
        watch.installed_plugins.update(paths)
    imported = _at_definition.get(loaded, {}), watch.imported()
    files = {path: _as_running(path, *imported) for path in _with_imports(paths)}
    return PluginCode(make_key(sorted(files.values()), notebook.texts), home, files, frozenset(notebook.cells))


def _is_outside(cls: type) -> bool:
    return cls.__module__.partition(".")[0] != "daseg"


def _is_local(cls: type) -> bool:
    """One text in a function makes many classes, which differ in what they captured."""
    return "<locals>" in cls.__qualname__


def _version(path: str, stamp: Stamp | None) -> str:
    """Contents that were replaced unseen get a name of their own, which no file matches."""
    return digest_at(path, stamp) or make_key(path, stamp)


def _as_running(path: str, earlier: dict[str, Stamp | None], now: dict[str, Stamp | None]) -> str:
    latest = now.get(path) or stamp_of(path)
    old, new = _version(path, earlier.get(path, latest)), _version(path, latest)
    return new if old == new else make_key(old, new)


def _package_around(module: str, file: str) -> list[str]:
    # From the file upward: a namespace package's own path depends on how the process was started.
    depth = module.count(".") + (Path(file).stem == "__init__")
    return [*map(str, Path(file).parents[depth - 1].rglob("*.py"))] if depth else [file]


def _installed_with(package: str) -> list[str]:
    """An installed plugin's helpers and data lie among the libraries, where only its own record tells them apart."""
    with suppress(metadata.PackageNotFoundError):
        return [
            str(file.locate())
            for file in metadata.files(package) or ()
            if file.suffix != ".pyc" and not file.parts[0].endswith(("..", "-info"))
        ]
    return []


def _own_files(module: str) -> list[str]:
    """Of the module's whole top-level package, found without importing it. None of a library's."""
    top = module.partition(".")[0]
    with suppress(ImportError, ValueError):
        if top != "daseg" and (spec := find_spec(top)):
            folders = [Path(each) for each in spec.submodule_search_locations or () if not watch.is_library(each)]
            single = [spec.origin] if spec.origin and spec.has_location and not watch.is_library(spec.origin) else []
            return [str(path) for folder in folders for path in folder.rglob("*.py")] or single
    return []


def _with_imports(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    followed: set[str] = set()
    waiting = {*paths}
    while waiting:
        found |= waiting
        names = {name for path in waiting if path.endswith(".py") for name in _imports(path, stamp_of(path))}
        waiting = {path for name in names - followed for path in _own_files(name)} - found
        followed |= names
    return found


@cache
def _imports(path: str, stamp: Stamp | None) -> frozenset[str]:
    """Top-level names, those imported inside functions included."""
    names = []
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(Path(path).read_bytes())):
            match node:
                case ast.Import(names=aliases):
                    names += [alias.name for alias in aliases]
                case (
                    ast.ImportFrom(module=str(name), level=0)
                    | ast.Call(
                        func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
                        args=[ast.Constant(value=str(name)), *_],
                    )
                ):
                    names.append(name)
    return frozenset(name.partition(".")[0] for name in names)


class _Notebook:
    """Classes that no file pins down. Python keeps the text of each function, which names whatever else it uses."""

    def __init__(self, classes: Iterable[type]) -> None:
        self.texts: list[str] = []
        self.modules: set[str] = set()
        self.cells: set[str] = set()
        self._visited: list[Any] = []
        for cls in classes:
            try:
                self._visit(cls.__name__, cls, cls.__module__)
            except OSError as error:
                raise DasegError(
                    f"{cls.__name__} has no source text to cache its results by. Define it in a file."
                ) from error

    def _visit(self, name: str, value: Any, notebook: str) -> None:
        value = getattr(value, "__func__", value)
        if isinstance(value, _CONSTANTS):
            self.texts.append(f"{name}={value!r}")
        elif inspect.ismodule(value):
            self.modules.add(value.__name__)
        elif not (inspect.isfunction(value) or inspect.isclass(value)) or value in self._visited:
            return
        elif value.__module__ != notebook:
            self.modules.add(value.__module__ or "")
        else:
            self._visited.append(value)
            for each, used in self._parts(value):
                self._visit(each, used, notebook)

    def _parts(self, value: Any) -> Iterator[tuple[str, Any]]:
        if inspect.isclass(value):
            yield from ((base.__name__, base) for base in value.__bases__)
            yield from (item for item in vars(value).items() if callable(item[1]) or not item[0].startswith("_"))
            if _is_local(value):
                yield from _captured(vars(value).get(name) for name in sorted(getattr(value, "__class_vars__", ())))
            return
        self.texts.append(inspect.getsource(value))
        self.cells.add(value.__code__.co_filename)
        yield from ((name, value.__globals__[name]) for name in _names(value.__code__) if name in value.__globals__)
        if "<locals>" in value.__qualname__:
            defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
            yield from _captured([*defaults, *(cell.cell_contents for cell in value.__closure__ or ())])


def _captured(values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """Code is followed to its text. Anything else, such as a list or an array, counts by its contents."""
    from dask.base import tokenize

    for value in values:
        is_code = inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)
        if is_code and value.__name__ != "<lambda>":
            yield from (("captured", value.__name__), (value.__name__, value))
        else:
            yield "captured", tokenize(value)


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))]

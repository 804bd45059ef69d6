"""The line of a plugin that a failed check points at."""

import inspect
import linecache
from collections.abc import Iterator, Sequence
from contextlib import suppress
from traceback import walk_tb
from types import FrameType

from daseg.core.watch import is_library
from daseg.testing.contracts.base import Broken

Line = tuple[str, int]


def blame(error: BaseException, module: str, cls: object, hooks: Sequence[str]) -> str | None:
    """`file:line: text`. `cls` is what was imported from `module`, if anything."""
    for file, number in (*_raised_at(error, module), *_defined_at(error, cls, hooks)):
        return f"{file}:{number}: {linecache.getline(file, number).strip()}"
    return None


def _raised_at(error: BaseException, module: str) -> Iterator[Line]:
    """The plugin's own lines in the traceback, the deepest first."""
    if error.__cause__:
        yield from _raised_at(error.__cause__, module)
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        yield error.filename, error.lineno
    for frame, number in reversed([*walk_tb(error.__traceback__)]):
        if _is_own(frame, module):
            yield frame.f_code.co_filename, number


def _is_own(frame: FrameType, module: str) -> bool:
    name, file = frame.f_globals.get("__name__") or "", frame.f_code.co_filename
    package = name.partition(".")[0]
    if package == "daseg":
        return name == module
    return package == module.partition(".")[0] or not (is_library(file) or file.startswith("<"))


def _defined_at(error: BaseException, cls: object, hooks: Sequence[str]) -> Iterator[Line]:
    """The hook at fault, or the class where that cannot be told."""
    if not isinstance(cls, type):
        return
    defined = {hook: getattr(cls, hook) for hook in hooks if hasattr(cls, hook)}
    own = {hook: code for hook, code in defined.items() if _is_plugins(code, cls)}
    if isinstance(error, Broken) and error.member:
        suspects = [error.member]
    else:
        # daseg's messages about a hook begin with its name, and the functions that call one go by that name.
        callers = [frame.f_code.co_name for frame, _ in reversed([*walk_tb(error.__traceback__)])]
        only = [*own] if len(own) == 1 and not inspect.isabstract(cls) else []
        suspects = [str(error).partition(" ")[0], *callers, *only]
    for culprit in (*(own[hook] for hook in suspects if hook in own), cls):
        with suppress(OSError, TypeError):  # a notebook's class has no file
            yield inspect.getfile(inspect.unwrap(culprit)), inspect.getsourcelines(culprit)[1]


def _is_plugins(hook: object, cls: type) -> bool:
    module = getattr(hook, "__module__", None) or "daseg"
    return module == cls.__module__ or module.partition(".")[0] != "daseg"

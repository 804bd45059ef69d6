"""Which version of each module this process runs, and which files a plugin's code has read.

Python keeps neither, and a plugin is often imported before daseg is asked for it. So an audit hook notes both
from the moment that a plugin's base class is imported. It opens nothing, and keeps only stamps.
"""

import os
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import FrameType
from typing import Any

from daseg.core.stamps import Stamp, stamp_of

_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
)
_NOT_DATA = ("/proc/", "/sys/")
_READS_FOR_ITS_CALLER = ("daseg.images.", "daseg.inference.")

_executed: dict[str, Stamp | None] = {}
installed_plugins: set[str] = set()
"""Files among the libraries whose reading is noted all the same."""
_read: dict[str, dict[str, Stamp]] = defaultdict(dict)
_written: dict[str, set[str]] = defaultdict(set)


def is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES)


def _module_files() -> list[str]:
    # Not getattr(module, "__file__"), which would make a lazy module load.
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return [file for file in files if isinstance(file, str)]


def imported() -> dict[str, Stamp | None]:
    """The file of each loaded module, as it was when it was executed."""
    return {file: _executed[file] for file in _module_files() if file in _executed}


def files_read_by(sources: Iterable[str]) -> dict[str, Stamp]:
    """At any time since the import, as code may keep what it has read. What it writes itself is no input."""
    read: dict[str, Stamp] = {}
    written: set[str] = set()
    for source in sources:
        read |= _read.get(source, {})
        written |= _written.get(source, set())
    return {path: stamp for path, stamp in read.items() if path not in written}


def _callers(frame: FrameType | None) -> Iterator[str]:
    """The files of the code that is opening something, as far out as an import or daseg's own work."""
    while frame:
        code, module = frame.f_code, frame.f_globals.get("__name__") or ""
        if code.co_filename == "<frozen importlib._bootstrap>" or (module, code.co_name) == ("__main__", "<module>"):
            return
        if module.startswith("daseg."):
            if not module.startswith(_READS_FOR_ITS_CALLER):
                return
        elif code.co_filename in installed_plugins or not code.co_filename.startswith(("<frozen", *_LIBRARIES)):
            yield code.co_filename
        frame = frame.f_back


def _note_opening(path: Any, flags: int, frame: FrameType) -> None:
    for caller in {*_callers(frame)}:
        file = os.path.abspath(os.fsdecode(path))
        if flags & (os.O_WRONLY | os.O_RDWR):
            _written[caller].add(file)
        elif not file.startswith(_NOT_DATA) and (stamp := stamp_of(file)):
            _read[caller][file] = stamp


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        with suppress(Exception):  # such as for a descriptor; whatever is raised here would fail the opening
            _note_opening(arguments[0], arguments[2], sys._getframe(1))
    elif event == "exec" and getattr(arguments[0], "co_name", None) == "<module>":
        file = arguments[0].co_filename
        _executed[file] = stamp_of(file)
        _read.pop(file, None)


_executed |= {file: stamp_of(file) for file in _module_files()}
sys.addaudithook(_audit)

"""Experiment files: requests in TOML, with the published figures to set beside them."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from daseg.analysis.published import Published
from daseg.core.errors import DasegError
from daseg.core.files import read_text
from daseg.core.options import Options
from daseg.datasets.catalog import Catalog
from daseg.study.request import Request, as_sets, merged_request

_HINTS = {
    r"[^\S \t]": "It holds a no-break space, as text from a web page does: type its spaces again.",
    "[\u2018\u2019\u201c\u201d]": "Write straight quotes.",
    "^```": "Remove the Markdown fence around the text.",
    r"\\": "Write Windows paths in single quotes.",
}


class ExperimentFile(Options):
    """One request at its top level, or several as `[[run]]`."""

    title: str = ""
    note: str = ""
    run: tuple[Request, ...]
    published: tuple[Published, ...] = ()
    bootstrap: tuple[str, str] | None = None
    """Two architectures: test whether the first is better than the second, as Galdran et al. do."""
    sizes: bool = False
    """Also list each model's parameters and file size."""

    @classmethod
    def read(cls, path: Path, overrides: Mapping[str, Any] | None = None) -> "ExperimentFile":
        """Top-level fields are defaults for each run; `overrides` beat both."""
        try:
            table = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise DasegError(f"{path} is not valid TOML: {_explained(error, read_text(path))}") from error
        if not table:
            raise DasegError(f'{path} is empty. Give it at least a source, as in: source = "drive"')
        try:
            table = _lowered(table)
            own = {key: table.pop(key) for key in list(table) if key in cls.model_fields}
            layers = [[_beside(path, table), _beside(path, run), overrides or {}] for run in _runs(own.get("run", {}))]
            return cls.configure("config", own | {"run": [merged_request(*each) for each in layers]})
        except DasegError as error:
            raise DasegError(f"{path}: {error}") from error


def _explained(error: tomllib.TOMLDecodeError, text: str) -> str:
    """With the line itself, since the usual causes are hard to see in an editor."""
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    hint = next((hint for marks, hint in _HINTS.items() if re.search(marks, line)), "")
    return f"{error}{f': {line.strip()}' * bool(line)}. {hint}".rstrip()


def _runs(value: Any) -> list[Mapping[str, Any]]:
    runs = value if isinstance(value, list) else [value]
    if not runs or not all(isinstance(run, dict) for run in runs):
        raise DasegError(f"Each run is a table that starts with [[run]], not run = {value!r}.")
    return runs


def _lowered(values: Mapping[str, Any]) -> dict[str, Any]:
    """`held-out` is as good as `held_out`."""
    names = [key.lower().replace("-", "_") for key in values]
    if twice := [name for name in names if names.count(name) > 1]:
        raise DasegError(f"'{twice[0]}' is given twice, in different spellings.")
    return dict(zip(names, values.values(), strict=True))


def _beside(file: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """Paths in a file are relative to that file."""

    def placed(text: Any, must_exist: bool = True) -> Any:
        if not (isinstance(text, str) and text.strip()):
            return text
        path = file.absolute().parent / os.path.expanduser(text.replace("\\", "/"))
        return str(path) if os.path.exists(path) or not must_exist else text

    values = _lowered(values)
    for key in values.keys() & {"weights", "region", "save_predictions"}:
        values[key] = placed(values[key], must_exist=key != "save_predictions")
    for key in values.keys() & {"source", "targets"}:
        if isinstance(specs := as_sets(values[key]), list) and specs:
            is_named = Catalog(file.parent).is_named
            values[key] = [spec if spec == "all" or is_named(str(spec)) else placed(spec) for spec in specs]
    return values

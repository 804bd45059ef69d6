"""Experiment files: requests in TOML, with the published figures to set beside them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from daseg.analysis.published import Published
from daseg.core.errors import DasegError
from daseg.core.files import read_text
from daseg.core.options import Options
from daseg.study.request import Request, merged_request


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
            hint = " Write Windows paths in single quotes." if "\\" in read_text(path) else ""
            raise DasegError(f"{path} is not valid TOML: {error}.{hint}") from error
        if not table:
            raise DasegError(f'{path} is empty. Give it at least a source, as in: source = "drive"')
        table = {key.lower(): value for key, value in table.items()}
        own = {key: table.pop(key) for key in list(table) if key in cls.model_fields}
        runs = own.pop("run", [{}])
        layers = [
            [_beside(path, table), _beside(path, run), overrides or {}]
            for run in ([runs] if isinstance(runs, dict) else runs)
        ]
        try:
            return cls.configure("config", own | {"run": [merged_request(*each) for each in layers]})
        except DasegError as error:
            raise DasegError(f"{path}: {error}") from error


def _beside(file: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """Paths in a file are relative to that file."""
    values = {key.lower(): value for key, value in values.items()}
    for key in ("weights", "region"):
        if isinstance(values.get(key), str) and (path := file.parent / values[key].replace("\\", "/")).exists():
            values[key] = str(path)
    return values

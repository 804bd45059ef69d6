"""What to run: the same fields on the command line, in Python and in a TOML file."""

import json
import shlex
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from daseg.errors import DasegError
from daseg.options import Options
from daseg.text import read_text


def _as_list(value: Any) -> Any:
    """`a,b`, one value or a list, without repeats."""
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    cleaned = [part.strip() if isinstance(part, str) else part for part in parts]
    return [part for place, part in enumerate(cleaned) if part != "" and part not in cleaned[:place]]


def _as_settings(value: Any) -> Any:
    """`name.field=value` strings, dotted keys or nested tables, as {name: {field: value}}."""
    if not isinstance(value, Mapping):
        value = dict(_assignment(text) for text in ([value] if isinstance(value, str) else value))
    settings: dict[str, dict[str, Any]] = {}
    for key, each in value.items():
        if isinstance(each, Mapping):
            settings.setdefault(key, {}).update(each)
        elif "." in key:
            name, _, field = key.rpartition(".")
            settings.setdefault(name, {})[field] = each
        else:
            raise DasegError(f"The setting '{key}' needs its owner's name, as in pseudolabel.steps=500.")
    return settings


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise DasegError(f"The setting '{text}' has no value. Write name.field=value, as in pseudolabel.steps=500.")
    try:
        # Pydantic reads numbers and booleans from text, but not lists or null.
        return key, json.loads(value) if value.startswith(("[", "{")) or value == "null" else value
    except ValueError as error:
        raise DasegError(f"The value of '{key}' is not valid JSON: {value}") from error


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Settings = Annotated[dict[str, dict[str, Any]], BeforeValidator(_as_settings)]


class Request(Options):
    arch: Names = ()
    """By default `wnet`, or that of `weights`."""
    method: Names = Field(("source-only",), min_length=1)
    source: Names = ()
    """Trained on together. By default `drive`, or those that `weights` was trained on."""
    targets: Names = ("all",)
    seeds: Annotated[tuple[Annotated[int, Field(ge=0)], ...], BeforeValidator(_as_list)] = Field((0,), min_length=1)
    recipe: str | None = None
    protocol: str | None = None
    weights: Annotated[str | None, BeforeValidator(lambda value: value and str(value))] = None
    region: Path | None = None
    controls: bool = False
    set: Settings = {}

    def command(self, data: Path | None = None) -> str:
        """The command line that repeats it."""
        values: dict[str, Any] = dict(self) | {"data": data}
        words = ["daseg", "run"]
        for name, value in values.items():
            if name == "set":
                pairs = [
                    (f"{owner}.{field}", each) for owner, fields in value.items() for field, each in fields.items()
                ]
                words += [
                    word
                    for key, each in pairs
                    for word in ("--set", f"{key}={each if isinstance(each, str) else json.dumps(each)}")
                ]
            elif value is True:
                words.append(f"--{name}")
            elif value:
                words += [f"--{name}", ",".join(map(str, value)) if isinstance(value, tuple) else str(value)]
        return shlex.join(words)


class Published(Options):
    """A paper's figures for one cell, as percentages."""

    arch: str
    source: str
    target: str
    method: str = "source-only"
    protocol: str | None = None
    scores: dict[str, float]


class Config(Options):
    """An experiment file: one request at its top level, or several as `[[run]]`."""

    title: str = ""
    note: str = ""
    run: tuple[Request, ...]
    published: tuple[Published, ...] = ()
    bootstrap: tuple[str, str] | None = None
    """Two architectures: test whether the first is better than the second, as Galdran et al. do."""
    sizes: bool = False
    """Also list each model's parameters and file size."""

    @classmethod
    def read(cls, path: Path, overrides: Mapping[str, Any] | None = None) -> "Config":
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


def _beside(config: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """Paths in a file are relative to that file."""
    values = {key.lower(): value for key, value in values.items()}
    for key in ("weights", "region"):
        if isinstance(values.get(key), str) and (path := config.parent / values[key].replace("\\", "/")).exists():
            values[key] = str(path)
    return values


def merged_request(*layers: Mapping[str, Any]) -> Request:
    """Later layers win; their `set` tables are merged field by field."""
    values: dict[str, Any] = {}
    settings: dict[str, dict[str, Any]] = {}
    for layer in layers:
        values |= layer
        for name, fields in _as_settings(layer.get("set", {})).items():
            settings.setdefault(name, {}).update(fields)
    return Request.configure("run", values | {"set": settings})

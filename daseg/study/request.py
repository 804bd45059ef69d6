"""What to run: the same fields on the command line, in Python and in a TOML file."""

import json
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from daseg.core.errors import DasegError
from daseg.core.options import Options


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


def merged_request(*layers: Mapping[str, Any]) -> Request:
    """Later layers win; their `set` tables are merged field by field."""
    values: dict[str, Any] = {}
    settings: dict[str, dict[str, Any]] = {}
    for layer in layers:
        values |= layer
        for name, fields in _as_settings(layer.get("set", {})).items():
            settings.setdefault(name, {}).update(fields)
    return Request.configure("run", values | {"set": settings})

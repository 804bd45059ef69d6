"""What to run: the same fields on the command line, in Python and in a TOML file."""

import json
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from daseg.core.errors import DasegError
from daseg.core.options import Options
from daseg.core.overrides import Overrides, parse_overrides


def _as_list(value: Any) -> Any:
    """`a,b`, one value or a list, without repeats."""
    if isinstance(value, Mapping | bool):
        return value  # for pydantic to refuse
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    cleaned = [part.strip() if isinstance(part, str) else part for part in parts]
    return [part for place, part in enumerate(cleaned) if part != "" and part not in cleaned[:place]]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class Request(Options):
    arch: Names = ()
    """By default `wnet`, or that of `weights`."""
    method: Names = Field(("source-only",), min_length=1)
    source: Names = ()
    """Trained on together. By default `drive`, or those that `weights` was trained on."""
    targets: Names = Field(("all",), min_length=1)
    seeds: Annotated[tuple[Annotated[int, Field(ge=0)], ...], BeforeValidator(_as_list)] = Field((0,), min_length=1)
    recipe: str | None = None
    protocol: str | None = None
    weights: Annotated[str | None, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)] = (
        None
    )
    region: Path | None = None
    controls: bool = False
    set: Annotated[Overrides, BeforeValidator(parse_overrides)] = {}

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


def _is_blank(value: str | list[Any]) -> bool:
    """As an unset shell variable leaves it."""
    return value != [] and not _as_list(value)


def merged_request(*layers: Mapping[str, Any]) -> Request:
    """Later layers win; their `set` tables are merged field by field."""
    values: dict[str, Any] = {}
    overrides: Overrides = {}
    for layer in layers:
        if empty := [name for name, value in layer.items() if isinstance(value, str | list) and _is_blank(value)]:
            raise DasegError(f"'{empty[0]}' is empty. Give it a value, or leave it out for the default.")
        values |= layer
        for name, fields in parse_overrides(layer.get("set", {})).items():
            overrides.setdefault(name, {}).update(fields)
    return Request.configure("run", values | {"set": overrides})

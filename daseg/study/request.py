"""What to run: the same fields on the command line, in Python and in a TOML file."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from daseg.core.errors import DasegError
from daseg.core.labels import labels_of, split_outside_brackets
from daseg.core.options import Options
from daseg.core.overrides import Overrides, parse_overrides, read_value
from daseg.core.registry import MEASURES


def _as_list(value: Any) -> Any:
    """`a,b`, one value or a list, without repeats."""
    if isinstance(value, Mapping | bool):
        return value  # for pydantic to refuse
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    cleaned = [part.strip() if isinstance(part, str) else part for part in parts]
    return [part for place, part in enumerate(cleaned) if part != "" and part not in cleaned[:place]]


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def as_sets(value: Any) -> Any:
    """Names and paths. A path may hold a comma itself."""
    if isinstance(value, str):
        parts, whole = value.split(","), list[str]()
        while parts:
            ends = range(len(parts), 1, -1)
            end = next((end for end in ends if os.path.exists(",".join(parts[:end]))), 1)
            whole, parts = [*whole, ",".join(parts[:end])], parts[end:]
        value = whole
    listed = _as_list(value)
    return [*map(_as_text, listed)] if isinstance(listed, list) else listed


def _parse_sweep(value: Any) -> Overrides:
    """From `name.field=a,b` strings, or from a table of lists."""
    grid: Overrides = {}
    for given in value if isinstance(value, list | tuple) else [value]:
        if isinstance(given, str) and "=" in given:
            key, _, text = given.partition("=")
            given = {key.strip(): text}
        if not isinstance(given, Mapping):
            raise DasegError(f"A sweep names an option and its values, as in tent.rate=1e-4,1e-3 (got {given!r}).")
        for name, fields in parse_overrides(given).items():
            if twice := sorted(fields.keys() & grid.setdefault(name, {}).keys()):
                raise DasegError(f"{name}.{twice[0]} is swept twice. Give all its values in one list.")
            grid[name] |= {field: _swept_values(f"{name}.{field}", each) for field, each in fields.items()}
    return grid


def _swept_values(key: str, given: Any) -> list[Any]:
    if isinstance(given, str):
        given = [read_value(key, each) for each in split_outside_brackets(given) if each]
    values = [*given] if isinstance(given, Iterable) else [given]
    if not values:
        raise DasegError(f"The sweep of {key} has no values. Write them as in {key}=1,2,3.")
    return values


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
SetsGiven = Annotated[tuple[str, ...], BeforeValidator(as_sets)]
Counts = Annotated[tuple[Annotated[int, Field(ge=0)], ...], BeforeValidator(_as_list)]


class Request(Options):
    arch: Names = ()
    """By default `wnet`, or that of `weights`."""
    method: Annotated[tuple[str, ...], BeforeValidator(lambda value: labels_of(value))] = Field(
        ("source-only",), min_length=1
    )
    source: SetsGiven = ()
    """Trained on together. By default `drive`, or those that `weights` was trained on."""
    targets: SetsGiven = Field(("all",), min_length=1)
    seeds: Counts = Field((0,), min_length=1)
    recipe: str | None = None
    protocol: str | None = None
    weights: Annotated[str | None, BeforeValidator(_as_text)] = None
    region: Path | None = None
    controls: bool = False
    set: Annotated[Overrides, BeforeValidator(parse_overrides)] = {}
    sweep: Annotated[Overrides, BeforeValidator(_parse_sweep)] = {}
    """Each field has a list of values."""
    select: str | None = None
    held_out: bool = False
    shots: Counts = ()
    design: Literal["matrix", "leave-one-out"] | None = None
    own: bool = True
    """Whether the source's own test split is scored when `targets` does not name it."""
    measures: Annotated[tuple[str, ...], BeforeValidator(lambda value: labels_of(value, MEASURES))] = ()
    save_predictions: Path | None = None

    def command(self, data: Path | None = None) -> str:
        """The command line that repeats it."""
        values: dict[str, Any] = dict(self) | {"data": data}
        if self.design and "targets" not in self.model_fields_set:
            del values["targets"]  # there `all` is not the default
        return shlex.join(["daseg", "run", *(word for item in values.items() for word in _words(*item))])


def _words(name: str, value: Any) -> Iterator[str]:
    option = f"--{name.replace('_', '-')}"
    if isinstance(value, dict):
        for owner, fields in value.items():
            for field, given in fields.items():
                listed = given if name == "sweep" else [given]
                texts = (each if isinstance(each, str) else json.dumps(each) for each in listed)
                yield from (option, f"{owner}.{field}={','.join(texts)}")
    elif name == "own":
        yield from () if value else ["--no-own"]
    elif value is True:
        yield option
    elif value:
        yield from (option, ",".join(map(str, value)) if isinstance(value, tuple) else str(value))


def _is_blank(value: str | list[Any]) -> bool:
    """As an unset shell variable leaves it."""
    return value != [] and not _as_list(value)


def merged_request(*layers: Mapping[str, Any]) -> Request:
    """Later layers win; their `set` and `sweep` tables are merged field by field."""
    values: dict[str, Any] = {}
    tables: dict[str, Overrides] = {"set": {}, "sweep": {}}
    for layer in layers:
        if empty := [name for name, value in layer.items() if isinstance(value, str | list) and _is_blank(value)]:
            raise DasegError(f"'{empty[0]}' is empty. Give it a value, or leave it out for the default.")
        values |= layer
        for key, parse in (("set", parse_overrides), ("sweep", _parse_sweep)):
            for name, fields in parse(layer.get(key, {})).items():
                tables[key].setdefault(name, {}).update(fields)
    return Request.configure("run", values | tables)

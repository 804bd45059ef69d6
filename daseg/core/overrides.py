"""What `--set` gives: values for the options of an architecture, recipe or method, by its name."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from daseg.core.errors import DasegError, unknown_name

Overrides = dict[str, dict[str, Any]]
"""{owner: {field: value}}"""


def parse_overrides(value: Any) -> Overrides:
    """From `name.field=value` strings, dotted keys or nested tables."""
    overrides: Overrides = {}
    for key, each in _settings(value):
        name, _, field = key.rpartition(".")
        if not name:
            raise DasegError(f"The setting '{key}' needs its owner's name, as in pseudolabel.steps=500.")
        if field in overrides.setdefault(name, {}):
            raise DasegError(f"The setting '{key}' is given twice. Give it once; a sweep is one run for each value.")
        overrides[name][field] = each
    return overrides


def _settings(value: Any) -> Iterator[tuple[str, Any]]:
    """Each dotted key with its value."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            if isinstance(each, Mapping):
                yield from ((f"{key}.{field}", inner) for field, inner in each.items())
            else:
                yield str(key), each
        return
    for text in value if isinstance(value, list | tuple) else [value]:
        if not isinstance(text, str):
            raise DasegError(f"set must name its settings, as in pseudolabel.steps=500 (got {text!r}).")
        yield _assignment(text)


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise DasegError(f"The setting '{text}' has no value. Write name.field=value, as in pseudolabel.steps=500.")
    return key, read_value(key, value)


def read_value(key: str, value: str) -> Any:
    try:
        # Pydantic reads numbers and booleans from text, but not lists or null.
        return json.loads(value) if value.startswith(("[", "{")) or value == "null" else value
    except ValueError as error:
        raise DasegError(f"The value of '{key}' is not valid JSON: {value}") from error


def refuse_other_owners(overrides: Overrides, owners: Collection[str]) -> None:
    if stray := sorted(overrides.keys() - {*owners}):
        raise unknown_name("owner of a setting in this run", stray[0], owners)

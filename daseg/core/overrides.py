"""What `--set` gives: values for the options of an architecture, recipe or method, by its name."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from daseg.core.errors import DasegError, unknown_name

Overrides = dict[str, dict[str, Any]]
"""{owner: {field: value}}"""


def parse_overrides(value: Any) -> Overrides:
    """From `name.field=value` strings, dotted keys or nested tables."""
    if not isinstance(value, Mapping):
        value = dict(_assignment(text) for text in ([value] if isinstance(value, str) else value))
    overrides: Overrides = {}
    for key, each in value.items():
        if isinstance(each, Mapping):
            overrides.setdefault(key, {}).update(each)
        elif "." in key:
            name, _, field = key.rpartition(".")
            overrides.setdefault(name, {})[field] = each
        else:
            raise DasegError(f"The setting '{key}' needs its owner's name, as in pseudolabel.steps=500.")
    return overrides


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise DasegError(f"The setting '{text}' has no value. Write name.field=value, as in pseudolabel.steps=500.")
    try:
        # Pydantic reads numbers and booleans from text, but not lists or null.
        return key, json.loads(value) if value.startswith(("[", "{")) or value == "null" else value
    except ValueError as error:
        raise DasegError(f"The value of '{key}' is not valid JSON: {value}") from error


def refuse_other_owners(overrides: Overrides, owners: Collection[str]) -> None:
    if stray := sorted(overrides.keys() - {*owners}):
        raise unknown_name("owner of a setting in this run", stray[0], owners)

"""Names that MLflow accepts for metrics and parameters. Plugins and users choose theirs freely."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

from daseg.core.hashing import make_key

T = TypeVar("T")
_LONGEST = 120
"""A key may have 250 characters. Filling in empty parts may double a name, and it may get an ending."""


@cache
def safe_key(name: str) -> str:
    """It must also read as a plain relative path, on Windows too."""
    parts = re.sub(r"[^\w./ -]", "_", name[:_LONGEST]).split("/")
    return "/".join(re.sub(r"^\.\.|[. ]$|^$", "_", part) for part in parts)


def with_safe_keys(named: Mapping[str, T]) -> dict[str, T]:
    """Names that would become one key are kept apart by an ending."""
    keys = {name: safe_key(name) for name in named}
    claims = Counter(keys.values())
    return {
        key if key == name or claims[key] == 1 else f"{key}-{make_key(name)[:6]}": named[name]
        for name, key in keys.items()
    }

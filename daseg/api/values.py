"""What the functions take and return."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Names = str | Sequence[str]
Place = str | Path


def places(inputs: Place | Sequence[Place]) -> list[Place]:
    return [inputs] if isinstance(inputs, str | Path) else [*inputs]


def frame(rows: Iterable[Any]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows)

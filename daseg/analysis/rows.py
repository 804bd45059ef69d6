"""What a table's row is, and what it is called."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from daseg.workspace.records import Cell


@dataclass(frozen=True)
class Row:
    label: str
    """Its chain with the options, or its sweep's label."""
    group: str = ""
    """Its architecture or its source, where those are on the rows."""
    shots: int = 0
    pick: str = ""
    """For a sweep's two rows: how each target's setting was picked, such as `selected` or `oracle`."""
    kind: Literal["method", "oracle", "external"] = "method"

    @classmethod
    def of(cls, cell: Cell, group: str = "") -> Self:
        return cls(
            cell.method_label,
            group,
            cell.shots,
            kind="oracle" if cell.oracle else "external" if cell.external else "method",
        )

    @property
    def remarks(self) -> list[str]:
        shots = [f"{self.shots} shot{'s' * (self.shots > 1)}"] if self.shots else []
        return [*shots, self.pick] if self.pick else shots

    @property
    def method(self) -> str:
        """Its name within its group, such as `finetune (3 shots)` or `tent (selected)`."""
        return with_remarks(self.label, self.remarks)

    @property
    def name(self) -> str:
        return f"{self.group}: {self.method}" if self.group else self.method


def with_remarks(label: str, remarks: list[str]) -> str:
    return f"{label} ({', '.join(remarks)})" if remarks else label


def setting_order(values: Iterable[Any]) -> list[tuple[float, str]]:
    """Sorts settings by their numbers, so that 1e-4 comes before 0.001, and 20 before 100."""
    return [(value, "") if isinstance(value, int | float) else (0, str(value)) for value in values]

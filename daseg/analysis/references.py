"""Which row each row's gains are measured from."""

from collections.abc import Sequence
from typing import NamedTuple

from daseg.analysis.grid import Grid
from daseg.core.errors import DasegError, unknown_name


class Reference(NamedTuple):
    """A row. What is left out here is that of the row which is compared with it."""

    group: str | None = None
    method: str | None = None

    def pairs(self, grid: Grid) -> dict[str, str]:
        """For each row that has gains: its reference's name, which the grid may lack."""
        names, pairs = {(row.group, row.method): name for name, row in grid.rows.items()}, {}
        for name, row in grid.rows.items():
            wanted = row.group if self.group is None else self.group, self.method or row.method
            # A model that was trained on the target is scored on other images.
            if wanted != (row.group, row.method) and not grid.sample(name).oracle:
                pairs[name] = names.get(wanted, "")
        return pairs


def find_reference(grid: Grid, against: str) -> Reference | None:
    """By a row's name, an architecture or source, or as much of a method's name as tells it from the others."""
    rows = {name: row for name, row in grid.rows.items() if row.kind != "oracle"}
    if against in rows:
        return Reference(rows[against].group, rows[against].method)
    if any(row.group == against for row in rows.values()):
        return Reference(group=against)
    for methods in (
        {row.method for row in rows.values() if row.method == against},
        {row.method for row in rows.values() if row.label == against},
        {row.method for name, row in rows.items() if grid.sample(name).chain == against},
    ):
        if len(methods) == 1:
            return Reference(method=methods.pop())
    return None


def refuse_unknown_reference(grids: Sequence[Grid], against: str) -> None:
    if any(find_reference(grid, against) for grid in grids):
        return
    rows = [row for grid in grids for row in grid.rows.values()]
    if any(against in (row.name, row.method) for row in rows):
        raise DasegError(f"'{against}' is an oracle: it uses the targets' labels, so nothing is tested against it.")
    names = {name for row in rows if row.kind != "oracle" for name in (row.group, row.method) if name}
    raise unknown_name("row", against, names)

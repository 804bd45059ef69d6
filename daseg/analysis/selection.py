"""The current results that a command asks for, and their rows in a data frame."""

from collections.abc import Callable
from typing import Any

from daseg.analysis.current import Results
from daseg.core.errors import DasegError, unknown_name
from daseg.core.progress import say
from daseg.workspace.records import Cell
from daseg.workspace.store import Store


def select(
    store: Store,
    arch: str | None = None,
    method: str | None = None,
    source: str | None = None,
    targets: str | None = None,
) -> list[Cell]:
    """Narrowed by comma lists. Source-only always stays, since gains are measured from it."""
    results = Results.of(store)
    cells = results.current
    if not results.cells:
        raise DasegError(f"The workspace {store.root} holds no results yet. Run `daseg run` first.")
    if not cells:
        raise DasegError(" ".join(["No result is current.", *results.remarks()]))
    for remark in results.remarks():
        say(remark)
    filters: list[tuple[str, list[str], Callable[[Cell], str], Callable[[Cell], bool]]] = [
        ("architecture", _names(arch), lambda cell: cell.study.architecture.name, lambda cell: cell.external),
        ("source", [source] if source else [], lambda cell: cell.study.source, lambda cell: cell.external),
        ("method", _names(method), lambda cell: cell.chain, lambda cell: not cell.methods),
        ("target", _names(targets), lambda cell: cell.target, lambda cell: False),
    ]
    for kind, wanted, value, exempt in filters:
        if wanted and (stray := set(wanted) - (present := set(map(value, cells)))):
            raise unknown_name(f"{kind} in these results", min(stray), present)
        cells = [cell for cell in cells if not wanted or value(cell) in wanted or exempt(cell)]
    return sorted(cells, key=lambda c: (-c.study.results_version, c.study.title, c.target, c.method_label, c.seed))


def _names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def frame_rows(cells: list[Cell]) -> list[dict[str, Any]]:
    """Frames are grouped by `method`, so it tells settings apart, and results versions where these are mixed."""
    newest = max((cell.study.results_version for cell in cells), default=0)
    return [
        cell.flat() | {"method": cell.study.marked(cell.method_label, newest), "method_name": cell.method}
        for cell in cells
    ]

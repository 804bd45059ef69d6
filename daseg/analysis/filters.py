"""The current results that a command asks for, and their rows in a data frame."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from daseg.analysis.current import Results
from daseg.analysis.rows import Row
from daseg.analysis.view import Listed, names_in
from daseg.core.errors import DasegError, unknown_name
from daseg.core.path_names import name_of_path
from daseg.core.progress import say
from daseg.workspace.records import Cell
from daseg.workspace.store import Store


def select(
    store: Store, arch: Listed = None, method: Listed = None, source: Listed = None, targets: Listed = None
) -> list[Cell]:
    results = Results.of(store)
    if not results.cells:
        raise DasegError(f"The workspace {store.root} holds no results yet. Run `daseg run` first.")
    if not (cells := results.current):
        raise DasegError(" ".join(["No result is current.", *results.remarks()]))
    for remark in results.remarks():
        say(remark)
    cells = narrowed(cells, arch, method, source, targets)
    return sorted(cells, key=lambda c: (-c.study.results_version, c.study.title, c.target, c.method_label, c.seed))


def narrowed(
    cells: list[Cell], arch: Listed = None, method: Listed = None, source: Listed = None, targets: Listed = None
) -> list[Cell]:
    """Source-only always stays, since gains are measured from it. One source may be several sets, with commas."""
    sources = (source,) if any(cell.study.source == source for cell in cells) else names_in(source)
    filters: list[tuple[str, tuple[str, ...], Callable[[Cell], set[str]], Callable[[Cell], bool]]] = [
        ("architecture", names_in(arch), _architecture_names, lambda cell: cell.external),
        ("source", _set_names(sources, cells), lambda cell: {cell.study.source}, lambda cell: cell.external),
        ("method", names_in(method), _method_names, lambda cell: not cell.methods),
        ("target", _set_names(names_in(targets), cells), lambda cell: {cell.target}, lambda cell: False),
    ]
    for kind, wanted, names, exempt in (each for each in filters if each[1]):
        if stray := set(wanted) - (present := {name for cell in cells for name in names(cell)}):
            raise unknown_name(f"{kind} in these results", min(stray), present)
        kept = ((cell, names(cell)) for cell in cells)
        cells = [_as_asked(cell, wanted) for cell, known in kept if exempt(cell) or not known.isdisjoint(wanted)]
    return cells


def _set_names(given: Iterable[object], cells: list[Cell]) -> tuple[str, ...]:
    """A set that was run by its path may be asked for by its path."""
    known = {name for cell in cells for name in (cell.target, cell.study.source)}
    return (*(name_of_path(Path(n)) if n not in known and Path(n).exists() else n for n in map(str, given)),)


def _architecture_names(cell: Cell) -> set[str]:
    return {cell.study.architecture.name, cell.study.architecture.label}


def _method_names(cell: Cell) -> set[str]:
    return {cell.method_label, Row.of(cell).method} | _family_names(cell)


def _family_names(cell: Cell) -> set[str]:
    """The names that it shares with the other settings of its chain."""
    choice = cell.choice
    return {cell.chain, *([choice.sweep, Row(choice.sweep, "", cell.shots, "selected").method] if choice else [])}


def _as_asked(cell: Cell, wanted: tuple[str, ...]) -> Cell:
    """A setting that is asked for by its own label is a row of its own, and no longer stands for its sweep."""
    alone = cell.choice and _family_names(cell).isdisjoint(wanted) and not _method_names(cell).isdisjoint(wanted)
    return cell.model_copy(update={"choice": None}) if alone else cell


def frame_rows(cells: list[Cell]) -> list[dict[str, Any]]:
    """Frames are grouped by `method`, so it tells settings and shots apart, and results versions if they are mixed."""
    newest = max((cell.study.results_version for cell in cells), default=0)
    return [
        cell.flat() | {"method": cell.study.marked(Row.of(cell).method, newest), "method_name": cell.method}
        for cell in cells
    ]

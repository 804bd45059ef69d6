"""What a reader must know of a table, beyond its figures."""

from collections import defaultdict
from collections.abc import Iterator

from daseg.analysis.comparison import Comparison
from daseg.analysis.estimates import ALPHA
from daseg.analysis.grid import Grid
from daseg.analysis.rows import Row
from daseg.analysis.scales import how_to_add
from daseg.core.versions import RESULTS_VERSION
from daseg.evaluation.protocols import PROTOCOLS
from daseg.measures.scale import Scale
from daseg.reports.notation import measure_name
from daseg.reports.wording import Wording

ORACLE_MARK, EXTERNAL_MARK, RECALIBRATED_MARK = "†", "‡", "§"


def is_recalibrated(grid: Grid, row: str) -> bool:
    return any(cell.recalibrated for trial in grid.trials_of(row) for cell in trial.cells)


def reference_name(comparison: Comparison, words: Wording) -> str:
    grid, against = comparison.grid, comparison.against
    method = against.method if against else comparison.baseline
    row = next((each for each in grid.rows.values() if each.method == method), Row(method or ""))
    parts = [words.group(grid, against.group) if against and against.group else "", method and words.method(row)]
    return ": ".join(filter(None, parts))


def design_notes(grid: Grid, words: Wording) -> list[str]:
    """How the study was set up. The table of `daseg run` has these too."""
    reserved = grid.study.reserved
    hint = "" if words.paper else " `daseg run --sweep` with `--select` picks without them."
    notes = {
        "Held out: methods are scored on each target's test split, and adapt on the rest.": grid.study.held_out,
        f"Each seed sets {reserved} of each target's images aside for the shots, and no row scores those.": reserved,
        f"{RECALIBRATED_MARK}The method chose its own threshold, without the target's labels.": any(
            is_recalibrated(grid, row) for row in grid.rows
        ),
        "Rows that differ only in their options are in order of these, and not ranked: "
        f"to pick one by these scores is an oracle, since it uses the targets' labels.{hint}": grid.hand_made,
    }
    return [note for note, applies in notes.items() if applies] + [*_unselected(grid, words)]


def _unselected(grid: Grid, words: Wording) -> Iterator[str]:
    for sweep in grid.sweeps:
        columns = dict.fromkeys(column for trials in sweep.trials.values() for column in trials)
        if missed := [words.sets(column) for column in columns if column not in sweep.selected]:
            name = words.method(Row(sweep.row.label, shots=sweep.row.shots))
            yield f"No setting of {name} was selected for {', '.join(missed)}: each one failed or collapsed."


def sweep_notes(grid: Grid, words: Wording) -> Iterator[str]:
    """Which setting each of a sweep's rows holds, and why."""
    for sweep in grid.sweeps:
        rule = f"by the rule {sweep.rule}, without the target's labels"
        reasons = {
            sweep.row.name: f"one of {len(sweep.values)} settings, {rule}",
            sweep.oracle_row.name: f"the best by {measure_name(sweep.judged_by.name)}",
        }
        for row in (each for each in reasons if each in grid.rows):
            columns = defaultdict(list)
            for column in (each for each in grid.targets if each in grid.trials[row]):
                columns[grid.setting(row, column)].append(words.sets(column))
            picks = "; ".join(f"{words.setting(name)} for {', '.join(each)}" for name, each in columns.items())
            yield f"{words.row(grid, row)} is {reasons[row]}: {picks}."


def reading_notes(comparison: Comparison, words: Wording, seeds: int) -> list[str]:
    """What the figures are, and what the rows' marks mean."""
    grid, tests = comparison.grid, comparison.tests
    tested = [scale for scale in comparison.scales if _is_tested(comparison, scale)]
    untested = [measure_name(scale.name) for scale in comparison.scales if scale not in tested]
    scales = [*comparison.scales, *comparison.extras]
    trimmed = [words.sets(column) for column in grid.targets if _is_trimmed(grid, column)]
    is_stray = comparison.view.against and not comparison.against
    notes = {
        f"Mean of {seeds} seeds ± its 95% interval." if seeds > 1 else "One seed.": True,
        PROTOCOLS[grid.study.protocol].summary: words.paper,
        f"This table has no row '{comparison.view.against}'.": is_stray and not words.paper,
        f"*p < {ALPHA} against {reference_name(comparison, words)}, by a paired bootstrap over subjects, "
        f"Holm-corrected for {tests} test{'s' * (tests > 1)}.": tests,
        f"Not tested: {', '.join(untested)}.": tests and untested,
        "↓Lower is better.": any(not scale.higher_is_better for scale in scales),
        f"{ORACLE_MARK}An oracle uses the target's labels: neither ranked nor tested.": any(
            row.kind == "oracle" for row in grid.rows.values()
        ),
        "A target-trained model is scored on the target's test split alone.": any(
            grid.sample(row).oracle for row in grid.rows
        ),
        f"{EXTERNAL_MARK}Made elsewhere, from unknown training data: not ranked.": any(
            row.kind == "external" for row in grid.rows.values()
        ),
        "A sweep's single settings are neither ranked nor tested.": grid.swept,
        "The best threshold uses the target's labels: every figure of oracle Dice is an oracle.": any(
            scale.name == "oracle_dice" for scale in scales
        ),
        f"Scored on the images that all rows share: {', '.join(trimmed)}.": trimmed,
        "Made by an earlier daseg, whose figures may differ from today's.": (
            grid.study.results_version < RESULTS_VERSION
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _is_tested(comparison: Comparison, scale: Scale) -> bool:
    return any(each.p is not None for row in comparison.figures[scale.name].values() for each in row.by_target.values())


def _is_trimmed(grid: Grid, column: str) -> bool:
    return any(
        len(trial.images) > len(grid.shared_images(row, column, seed))
        for row in grid.rows
        for seed, trial in grid.seeded(row, column).items()
    )


def lacking_notes(grid: Grid, scales: list[Scale], words: Wording) -> Iterator[str]:
    for scale in scales:
        cells = {row: [trial.first for trial in grid.trials_of(row) if trial.images] for row in grid.rows}
        if rows := [row for row, found in cells.items() if any(scale.name not in cell.scores for cell in found)]:
            whose = ", ".join(dict.fromkeys(words.method(grid.rows[row]) for row in rows))
            hint = "" if words.paper else f" {how_to_add(scale.name)}"
            yield f"{measure_name(scale.name)} is missing from results of {whose}.{hint}"


def caveats(comparison: Comparison, words: Wording) -> list[str]:
    """Each names its rows, unless all of its target's share it."""
    grid, notes = comparison.grid, []
    for target in grid.targets:
        by_row = {row.method: row.by_target[target].notes for row in comparison.rows if target in row.by_target}
        for caveat in filter(None, dict.fromkeys(by_row.values())):
            rows = [words.row(grid, row) for row, each in by_row.items() if each == caveat]
            whose = f" ({', '.join(rows)})" if len(rows) < len(by_row) else ""
            notes.append(f"{words.sets(target)}{whose}: {caveat}.")
    return notes

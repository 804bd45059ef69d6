"""A comparison, laid out as tables."""

from statistics import fmean

from daseg.analysis.comparison import ALPHA, Comparison, Estimate, MethodRow
from daseg.core.versions import RESULTS_VERSION
from daseg.reports.table import MISSING, Table, difference, duration, measure_name, percent
from daseg.workspace.records import ORACLE


def main_table(comparison: Comparison) -> Table:
    targets, own = comparison.grid.targets, comparison.grid.own
    seeds = max((each.seeds for row in comparison.rows for each in row.by_target.values()), default=0)
    others = [target for target in targets if target not in own]
    header = ["method", *others, "mean", "worst", "harmed", *(f"{t} (own)" for t in targets if t in own), "cost"]
    table = Table(
        f"{measure_name(comparison.measure)} (%): {comparison.grid.title}",
        header,
        notes=_notes(comparison, seeds),
    )
    base = next((row for row in comparison.rows if row.method == comparison.baseline), None)
    for row in comparison.rows:
        gaining = base if row is not base and row.kind != "oracle" else None
        cells = {t: _text(_at(row, t), _at(gaining, t) if gaining else None, seeds) for t in targets}
        sign = -1 if comparison.measure == "fdr" else 1
        gains = row.gains(comparison.others)
        worst = min(gains, key=lambda target: sign * gains[target], default=None)
        partial = f" ({row.covered} of {len(comparison.others)})" if 0 < row.covered < len(comparison.others) else ""
        table.rows.append(
            [
                row.method + {"oracle": " (oracle)†", "external": "‡"}.get(row.kind, ""),
                *(cells[target] for target in others),
                _text(row.mean, gaining.mean if gaining else None, seeds) + partial,
                f"{worst} {gain_text(row.by_target[worst])}" if worst else MISSING,
                f"{sum(sign * gain < 0 for gain in gains.values())} of {len(gains)}" if gains else MISSING,
                *(cells[target] for target in targets if target in own),
                duration(row.seconds) if row.kind == "method" and row is not base else MISSING,
            ]
        )
    texts = [text for row in table.rows for text in row[1:]]
    explanations = {
        " from ": f"After 'from': {comparison.baseline} with that row's seeds and targets, where these are not all.",
        f"({MISSING})": f"({MISSING}): no gain, since {comparison.baseline} has no score there with the same seed.",
    }
    table.notes += [note for mark, note in explanations.items() if any(mark in text for text in texts)]
    table.notes += _caveats(comparison)
    return table


def _at(row: MethodRow, target: str) -> Estimate:
    return row.by_target.get(target, Estimate())


def _caveats(comparison: Comparison) -> list[str]:
    """Each names its rows, unless all of its target's share it."""
    notes = []
    for target in comparison.grid.targets:
        by_method = {row.method: row.by_target[target].notes for row in comparison.rows if target in row.by_target}
        for caveat in filter(None, dict.fromkeys(by_method.values())):
            methods = [method for method, each in by_method.items() if each == caveat]
            whose = f" ({', '.join(methods)})" if len(methods) < len(by_method) else ""
            notes.append(f"{target}{whose}: {caveat}.")
    return notes


def _notes(comparison: Comparison, seeds: int) -> list[str]:
    grid, tests = comparison.grid, comparison.tests
    kinds = {row.kind for row in comparison.rows}
    uneven = any(each.seeds not in (0, seeds) for row in comparison.rows for each in row.by_target.values())
    trimmed = [
        target
        for target, ids in comparison.images.items()
        if any(len(t.images) > len(ids) for m in grid.trials if m != ORACLE for t in grid.at(m, target).values())
    ]
    is_oracle = comparison.measure == "oracle_dice"
    is_old = grid.study.results_version < RESULTS_VERSION
    notes = {
        f"Mean of {seeds} seeds ± its 95% interval." if seeds > 1 else "One seed.": True,
        "In square brackets: the number of seeds, where fewer.": uneven,
        f"In parentheses: the gain over {comparison.baseline} with the same seeds.": len(comparison.rows) > 1,
        f"*p < {ALPHA} by a paired bootstrap over subjects, Holm-corrected for {tests} tests.": tests,
        "Cost: time to adapt to one target.": comparison.best,
        "†Trained on the target's labels and scored on its test split alone: not ranked.": "oracle" in kinds,
        "‡Made elsewhere, from unknown training data: not ranked.": "external" in kinds,
        "The best threshold uses the target's labels: every figure here is an oracle.": is_oracle,
        f"Scored on the images that all rows share: {', '.join(trimmed)}.": trimmed,
        "Made by an earlier daseg, whose figures may differ from today's.": is_old,
    }
    return [note for note, applies in notes.items() if applies]


def gap_table(comparison: Comparison) -> Table | None:
    """Each target's distance from a model trained on it, split into what a threshold could mend and the rest."""
    header = ["target", "method", "images", "Dice", "best threshold†", "target-trained†", "calibration", "ranking"]
    table = Table("Where the gap lies (%)", header, text_columns=2)
    table.notes = ["On the target's test split. †Oracles: they use its labels."]
    for target in comparison.grid.trials.get(ORACLE, {}):
        ids = comparison.grid.shared_images(target, with_oracle=True)
        for method in filter(None, (comparison.baseline, comparison.best)):
            parts = [
                [trial.score(measure, ids, comparison.store) for trial in comparison.grid.at(name, target).values()]
                for name, measure in ((method, "dice"), (method, "oracle_dice"), (ORACLE, "dice"))
            ]
            if all(part and None not in part for part in parts) and comparison.grid.sample(method).scores.get(
                "oracle_dice"
            ):
                dice, best, ceiling = (fmean(each or 0 for each in part) for part in parts)
                table.rows.append(
                    [
                        target,
                        method,
                        str(len(ids)),
                        *map(percent, (dice, best, ceiling)),
                        *(difference(*pair).removeprefix("+") for pair in ((best, dice), (ceiling, best))),
                    ]
                )
    table.notes += _caveats(comparison) if table.rows else []
    return table if table.rows else None


def tables_of(comparison: Comparison) -> list[Table]:
    return [main_table(comparison), *filter(None, [gap_table(comparison)])]


def gain_text(estimate: Estimate) -> str:
    return difference(estimate.value, estimate.baseline)


def score_text(estimate: Estimate, above: Estimate | None) -> str:
    """A score and its gain. `above` is the baseline's as the table prints it; None for a row that has no gains."""
    text = percent(estimate.value) + (f" ±{percent(estimate.interval)}" if estimate.interval is not None else "")
    if above is None:
        return text
    star = "*" * (estimate.p is not None and estimate.p < ALPHA)
    differs = estimate.baseline is not None and percent(estimate.baseline) != percent(above.value)
    return f"{text} ({gain_text(estimate)}{star}{f' from {percent(estimate.baseline)}' * differs})"


def _text(estimate: Estimate, above: Estimate | None, usual_seeds: int) -> str:
    if estimate.value is None:
        return MISSING if estimate.status == "ok" else estimate.status
    return (
        score_text(estimate, above)
        + (f" [{estimate.seeds}]" if estimate.seeds != usual_seeds else "")
        + ("" if estimate.status == "ok" else f" {estimate.status}")
    )

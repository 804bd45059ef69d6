"""A sweep's settings, and the two rows that stand for them: the selected, and the oracle."""

from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from daseg.analysis.rows import Row
from daseg.analysis.trials import Trials
from daseg.measures.scale import Scale


@dataclass
class Sweep:
    row: Row
    """The one that holds each column's selected setting."""
    rule: str
    judged_by: Scale
    """What the oracle goes by."""
    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By a setting's name, in order: `rate=0.001` has {"tent.rate": 0.001}."""
    trials: dict[str, Trials] = field(default_factory=dict)
    """By a setting's name."""
    selected: dict[str, str] = field(default_factory=dict)
    """By column: the setting that the rule picked, without the target's labels."""

    @property
    def oracle_row(self) -> Row:
        return replace(self.row, pick=self.row.pick.replace("selected", "oracle"), kind="oracle")

    @property
    def oracle(self) -> dict[str, str]:
        """By column: the setting with the best score on the target. One that failed with some seed comes last."""
        columns = dict.fromkeys(column for trials in self.trials.values() for column in trials)
        merits = {column: self._merits(column) for column in columns}
        return {column: max(found, key=found.__getitem__) for column, found in merits.items() if found}

    def scores(self, column: str, measure: str) -> dict[str, list[float]]:
        """By setting, a score for each seed."""
        scores = {name: [t.score(measure) for t in each.get(column, {}).values()] for name, each in self.trials.items()}
        return {name: known for name, found in scores.items() if (known := [s for s in found if s is not None])}

    def _merits(self, column: str) -> dict[str, tuple[int, float]]:
        scores = self.scores(column, self.judged_by.name)
        if scores.keys() != self.scores(column, "dice").keys():  # the best of those that have the measure is no oracle
            return {}
        return {name: (len(each), self.judged_by.sign * fmean(each)) for name, each in scores.items()}

    def trials_at(self, settings: dict[str, str]) -> Trials:
        return {column: self.trials[setting][column] for column, setting in settings.items()}


def field_names(values: dict[str, Any]) -> list[str]:
    """Without the method's name, where all are one method's."""
    owners, _, fields = zip(*(key.rpartition(".") for key in values), strict=True)
    return [*(fields if len({*owners}) == 1 else values)]


def setting_name(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in zip(field_names(values), values.values(), strict=True))

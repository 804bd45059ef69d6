"""The rules of `--select`, against the oracle."""

from statistics import fmean

from benchmarks.common import load
from benchmarks.tables.cells import origin
from daseg.reports.notation import percent
from daseg.reports.table import Table


def rules() -> Table:
    result = load("selection")
    sweeps = result["sweeps"]
    unguarded = ["without the alarms: mean lost", "and collapsed picks"]
    header = ["rule", "mean Dice lost", "worst", "collapsed picks", *unguarded]
    rows = [
        [
            each["rule"] + " (default)" * (each["rule"] == result["default"]),
            percent(each["guarded"]["mean_loss"]),
            percent(each["guarded"]["worst_loss"]),
            str(each["guarded"]["collapsed_picks"]),
            percent(each["unguarded"]["mean_loss"]),
            str(each["unguarded"]["collapsed_picks"]),
        ]
        for each in result["rules"]
    ]
    methods, targets = ({each[key] for each in sweeps} for key in ("sweep", "target"))
    collapsed = [flag for each in sweeps for flag in each["collapsed"]]
    at_random = fmean(max(each["dice"]) - fmean(each["dice"]) for each in sweeps)
    scope = (
        f"{len(methods)} methods were swept on {', '.join(sorted(targets))}, and {sum(collapsed)} of their "
        f"{len(collapsed)} models collapsed. A pick at random loses {percent(at_random)}."
    )
    return Table("", header, rows, [scope, origin(result)])

"""How much each method gains."""

from statistics import fmean

from benchmarks.common import load
from benchmarks.tables.cells import origin
from daseg.analysis.estimates import Estimate
from daseg.reports.comparison_tables import score_text
from daseg.reports.notation import percent
from daseg.reports.table import Table
from daseg.workspace.records import BASELINE


def comparison(name: str) -> Table:
    result = load(name)
    records = [each for each in result["comparison"] if not each["own"]]
    columns = [*dict.fromkeys((each["source"], each["target"]) for each in records)]
    one_source = len({source for source, _ in columns}) == 1
    header = [
        "method",
        *(target if one_source else f"{source} to {target}" for source, target in columns),
        "mean",
        "seeds",
    ]
    table = Table("", header, notes=[origin(result)])
    for method in dict.fromkeys(each["method"] for each in records):
        found = {(each["source"], each["target"]): each for each in records if each["method"] == method}
        row = [found[column] for column in columns]
        above = [next(e for e in records if (e["method"], e["source"], e["target"]) == (BASELINE, *c)) for c in columns]
        table.rows.append(
            [
                method,
                *map(_estimate, row, above),
                percent(fmean(each["value"] for each in row)),
                str(row[0]["seeds"]),
            ]
        )
    return table


def _estimate(record: dict, above: dict) -> str:
    gain = record["gain"]
    estimate = Estimate(record["value"], baseline=None if gain is None else record["value"] - gain, p=record["p"])
    text = score_text(estimate, None if gain is None else Estimate(above["value"]))
    return text + ("" if record["status"] == "ok" else f" {record['status']}")

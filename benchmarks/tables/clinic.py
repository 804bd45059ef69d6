"""The bundled models, through `daseg predict`."""

from benchmarks.common import load
from benchmarks.tables.cells import origin
from daseg.clinic import DEFAULT_MODEL
from daseg.reports.table import Table, percent


def ranking() -> Table:
    result = load("clinic-accuracy")
    rows = [
        [each["set"], str(each["images"]), f"{each['spearman']:.2f}", f"{each['caught']} of {each['worst_fifth']}"]
        for each in (*result["sets"], result["together"] | {"set": "together"})
    ]
    return Table(
        "",
        ["set", "images", "Spearman's ρ", "of the worst fifth, among the least confident fifth"],
        rows,
        [origin(result)],
    )


def bundled_models() -> Table:
    vessels, tasks = load("clinic-accuracy"), load("clinic-tasks")
    header = ["model", "test split", "images", "Dice (%)", "of arteries", "of veins", "flagged as no retina"]
    rows = [
        [
            each.get("model", DEFAULT_MODEL),
            each["set"],
            str(each["images"]),
            *(percent(each.get(measure)) for measure in ("dice", "artery_dice", "vein_dice")),
            str(each["flagged"]),
        ]
        for each in vessels["sets"] + tasks["sets"]
    ]
    return Table("", header, rows, [origin(vessels, tasks)], text_columns=2)

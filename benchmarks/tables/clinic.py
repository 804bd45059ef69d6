"""The bundled models, through `daseg predict`."""

from benchmarks.common import load
from benchmarks.tables.cells import origin
from daseg.clinic import DEFAULT_MODEL
from daseg.reports.table import MISSING, Table, duration, percent


def ranking() -> Table:
    result = load("clinic-accuracy")
    rows = [
        [each["set"], str(each["images"]), f"{each['spearman']:.2f}", f"{each['caught']} of {each['worst_fifth']}"]
        for each in (*result["sets"], result["together"] | {"set": "together"})
    ]
    return Table("", ["set", "images", "Spearman's ρ", "worst fifth found in the first fifth"], rows, [origin(result)])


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


def clinic_speed() -> Table:
    result, memory = load("clinic-speed"), load("clinic-memory")
    rows = [
        [
            "a 3504×2336 photograph, read to written",
            f"{result['hrf_seconds']:.2f} s",
            f"{result['hrf_megabytes']:.0f} MB",
        ],
        ["starting the command", f"{result['start_seconds']:.1f} s", MISSING],
        [
            "a 100-megapixel photograph, with the start",
            f"{result['huge_seconds']:.0f} s",
            f"{result['huge_megabytes']:.0f} MB",
        ],
        *(
            [f"{int(count):,} small photographs", MISSING, f"{megabytes:.0f} MB"]
            for count, megabytes in memory["megabytes"].items()
        ),
        ["daseg adapt on HRF", duration(result["adapt_seconds"]), MISSING],
        ["daseg demo", duration(result["demo_seconds"]), MISSING],
    ]
    return Table("", ["", "time", "peak memory"], rows, [origin(memory, result, timed=True)])

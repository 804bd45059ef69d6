"""The bundled models, through `daseg predict`."""

from statistics import fmean

from benchmarks.common import load
from benchmarks.tables.cells import origin
from benchmarks.timing.measuring import WAYS
from daseg.clinic import DEFAULT_MODEL
from daseg.reports.notation import duration, percent
from daseg.reports.table import Table


def estimate() -> Table:
    result = load("estimate")
    models = sorted(
        result["models"], key=lambda each: (each["model"] != DEFAULT_MODEL, each["model"], not each["originals"])
    )
    named = [(each["model"], "as taken" if each["originals"] else "blurred or hazed", each) for each in models]
    rows = [
        [
            model,
            photographs,
            str(each["masks"]),
            f"{each['spearman']:.2f}",
            f"{each['error']:.2f}",
            *(f"{each[f'{kind}_flagged']} of {each[kind]}" for kind in ("bad", "good")),
        ]
        for model, photographs, each in (*named, ("all", "all", result["together"]))
    ]
    flags = ["poor masks flagged (Dice under 0.5)", "good masks flagged (over 0.75)"]
    header = ["model", "photographs", "masks", "Spearman's ρ", "mean error", *flags]
    within = [each["spearman"] for each in result["sets"]]
    note = f"Within one set, the default model's ρ is {min(within):.2f} to {max(within):.2f}."
    return Table("", header, rows, [note, origin(result)], text_columns=2)


def measuring_times() -> Table:
    result = load("speed-measuring")
    seconds = {way: min(run["seconds"] for run in result["runs"] if run["way"] == way) for way in WAYS}
    rows = [[way, f"{each:.2f}", f"{each / seconds['predict']:.1f}"] for way, each in seconds.items()]
    return Table("", ["3504×2336", "seconds for each", "times predict's"], rows, [origin(result, timed=True)])


def fundus_models() -> Table:
    result, measures = load("clinic-accuracy"), ("dice", "auc", "cldice")
    ours, theirs = (
        [each for each in result["sets"] if (each["model"] == DEFAULT_MODEL) is side] for side in (True, False)
    )

    def both(pairs: list[tuple[dict, dict]], measure: str) -> str:
        first, second = (percent(fmean(each[measure] for each in side)) for side in zip(*pairs, strict=True))
        return f"{first} ({second})"

    pairs = [*zip(ours, theirs, strict=True)]
    rows = [[pair[0]["set"], str(pair[0]["images"]), *(both([pair], each) for each in measures)] for pair in pairs]
    rows.append(["mean", "", *(both(pairs, each) for each in measures)])
    header = [f"{DEFAULT_MODEL} ({theirs[0]['model']})", "images", "Dice (%)", "AUC (%)", "clDice (%)"]
    return Table("", header, rows, [origin(result)])


def resizing() -> Table:
    result = load("clinic-resizing")
    models = [*dict.fromkeys(each["model"] for each in result["sets"])]
    by_model = [[each for each in result["sets"] if each["model"] == model] for model in models]
    columns = [(place, change) for place in range(len(models)) for change in ("halved", "doubled")]
    rows = [
        [same[0]["set"], str(same[0]["pixels"]), *(f"{100 * same[place][change]:.1f}" for place, change in columns)]
        for same in zip(*by_model, strict=True)
    ]
    header = ["change of density (%)", "pixels across", *(f"{models[place]}, {change}" for place, change in columns)]
    return Table("", header, rows, [origin(result)])


def adapting() -> Table:
    result = load("clinic-adapting")
    rows = [
        [
            each["set"],
            str(each["images"]),
            *(percent(each[key]) for key in ("before", "without", "with", "reported")),
            *(duration(each[f"seconds_{way}"]) for way in ("without", "with")),
        ]
        for each in result["sets"]
    ]
    times = ["time, no labels", "time, three labels"]
    header = ["Dice (%)", "images scored", "before", "no labels", "three labels", "as cross-validated", *times]
    return Table("", header, rows, [origin(result, timed=True)])


def task_models() -> Table:
    result, measures = load("clinic-tasks"), ("dice", "artery_dice", "vein_dice")
    header = ["model", "test split", "images", "Dice (%)", "of arteries", "of veins", "flagged as no retina"]
    rows = [
        [each["model"], each["set"], str(each["images"]), *map(percent, map(each.get, measures)), str(each["flagged"])]
        for each in result["sets"]
    ]
    return Table("", header, rows, [origin(result)], text_columns=2)

"""What the tables share: reading cells, and saying where they came from."""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.splits import EIGHT_SETS
from daseg.analysis.statistics import half_interval
from daseg.core.versions import RESULTS_VERSION
from daseg.reports.notation import MISSING, percent

TARGETS = ("chase", "stare", "hrf")
SET_NAMES = {name: name.upper() for name in EIGHT_SETS} | {"retcam": "RetCam"}


def origin(*results: dict, timed: bool = False) -> str:
    """The commands, and for times the hardware of the last."""
    machine = results[-1]["machine"]
    cpu = f"{machine['logical_cores']} logical cores of an {machine['cpu']}"
    hardware = f" on an {machine['gpu']}" if machine["gpu"] else f" on {cpu}" * timed
    commands = "; ".join(dict.fromkeys(result["command"] + _age(result) for result in results))
    return f"From: {commands}{hardware}."


def _age(result: dict) -> str:
    version = result["results_version"]
    return "" if version == RESULTS_VERSION else f" (results version {version})"


def by_seed(cells: Sequence[dict], method: str, targets: Sequence[str], measure: str = "dice") -> list[float]:
    """For each seed, the mean over `targets`."""
    found = [cell for cell in cells if cell.get("label", cell["method"]) == method and cell["target"] in targets]
    return [
        fmean(cell[measure] for cell in found if cell["seed"] == seed)
        for seed in sorted({cell["seed"] for cell in found})
    ]


def interval_text(values: Sequence[float]) -> str:
    half = half_interval(values)
    return "" if half is None else f" ±{percent(half)}"


def mean_text(values: Sequence[float], interval: bool = False) -> str:
    return percent(fmean(values)) + (interval_text(values) if interval else "") if values else MISSING

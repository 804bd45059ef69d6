"""Speed, on one machine and at scale."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean, median

from benchmarks.common import PRECISIONS, load
from benchmarks.tables.cells import TARGETS, by_seed, mean_text, origin
from daseg.clinic import DEFAULT_MODEL
from daseg.reports.notation import MISSING, duration
from daseg.reports.table import Table
from daseg.training.recipes import Paper

_STUDIES = {"bfloat16": "speed-studies", "float32": "speed-studies-float32"}
_LARGE, _SMALL = "3504×2336", "565×584"


def _matching(rows: Sequence[dict], **wanted: object) -> list[dict]:
    return [row for row in rows if wanted.items() <= row.items()]


def _by_precision(rows: dict[str, Callable[[str], str]], *results: dict) -> Table:
    texts = [[name, *map(text, PRECISIONS)] for name, text in rows.items()]
    return Table("", ["", *PRECISIONS], texts, [origin(*results, timed=True)])


def _runs(precision: str, arch: str, version: str = "today") -> list[dict]:
    """The study with pseudo-labels comes first."""
    return _matching(load(_STUDIES[precision])["runs"], arch=arch, version=version)


def _cells(precision: str, arch: str, version: str = "today") -> list[dict]:
    return [cell for run in _runs(precision, arch, version) for cell in run["cells"]]


def _plain_seconds(precision: str) -> float:
    return Paper().steps * fmean(load(_STUDIES[precision])["plain_step_seconds"])


def _training_seconds(precision: str, arch: str, version: str = "today") -> float:
    return fmean(seconds for run in _runs(precision, arch, version) for seconds in run["training_seconds"])


def _training(arch: str, version: str = "today") -> Callable[[str], str]:
    def text(precision: str) -> str:
        if not _runs(precision, arch, version):
            return MISSING
        seconds = _training_seconds(precision, arch, version)
        return f"{seconds:.0f} s, {_plain_seconds(precision) / seconds:.0f}× as fast"

    return text


def _study(arch: str, version: str = "today") -> Callable[[str], str]:
    def text(precision: str) -> str:
        ours, released = _runs(precision, arch, version), _runs(precision, "wnet", "released")
        if not ours:
            return MISSING
        ratio = f", {released[0]['seconds'] / ours[0]['seconds']:.2f}× as fast" if released and ours != released else ""
        return f"{ours[0]['seconds']:.0f} s{ratio}"

    return text


def _peak(arch: str, version: str = "today") -> Callable[[str], str]:
    def text(precision: str) -> str:
        runs = _runs(precision, arch, version)
        return f"{runs[0]['peak_megabytes']:.0f} MB" if runs else MISSING

    return text


def study_times() -> Table:
    rows = {
        "the plain way's 4,000 steps, estimated from a few": lambda precision: duration(_plain_seconds(precision)),
        "training W-Net, release 0.1.0": _training("wnet", "released"),
        "training W-Net": _training("wnet"),
        "training swift": _training("swift"),
        "the study with W-Net, release 0.1.0": _study("wnet", "released"),
        "the study with W-Net": _study("wnet"),
        "the study with swift": _study("swift"),
        "peak memory with W-Net, release 0.1.0": _peak("wnet", "released"),
        "peak memory with W-Net": _peak("wnet"),
        "peak memory with swift": _peak("swift"),
    }
    results = [*map(load, _STUDIES.values())]
    steps = [seconds for result in results for seconds in result["plain_step_seconds"]]
    table = _by_precision(rows, *results)
    table.notes.insert(
        0, f"The plain way's step took {min(steps):.1f} to {max(steps):.1f} s, so ratios to it are rough."
    )
    return table


def study_scores() -> Table:
    header = ["Dice (%), from DRIVE", "seeds", "CHASE", "STARE", "HRF", "mean", "DRIVE test", "its AUC"]
    table = Table("", header, notes=[origin(*map(load, _STUDIES.values()))])
    columns = [*(([target], "dice") for target in TARGETS), (TARGETS, "dice"), (["drive"], "dice"), (["drive"], "auc")]
    for precision in PRECISIONS:
        for arch in (each for each in ("wnet", "swift") if _runs(precision, each)):
            for method in ("source-only", "pseudolabel"):
                values = [by_seed(_cells(precision, arch), method, *column) for column in columns]
                table.rows.append([f"{arch}, {method}, {precision}", str(len(values[0])), *map(mean_text, values)])
    return table


def _folder(size: str, model: str, version: str = "today", beside_pillow: bool = True) -> Callable[[str], str]:
    def text(precision: str) -> str:
        rows = _matching(load("speed-folders")["folders"], size=size, precision=precision)
        ours = _matching(rows, model=model, version=version)
        seconds, released = (median(r["seconds"] for r in each) for each in (ours, _matching(rows, version="released")))
        parts = [f"{1000 * seconds:.0f} ms"] + [f"{released / seconds:.1f}× as fast"] * (version == "today")
        if beside_pillow and size == _LARGE:
            parts.append(f"{seconds / median(row['pillow'] for row in ours):.1f}× Pillow's time")
        return ", ".join(parts)

    return text


def _folder_peak(model: str, version: str = "today") -> Callable[[str], str]:
    def text(precision: str) -> str:
        rows = _matching(load("speed-folders")["folders"], size=_LARGE, precision=precision)
        return f"{max(row['peak_megabytes'] for row in _matching(rows, model=model, version=version)):.0f} MB"

    return text


def folder_times() -> Table:
    result = load("speed-folders")
    ways = {"wnet-fundus, release 0.1.0": ("wnet-fundus", "released")} | {
        m: (m,) for m in ("wnet-fundus", DEFAULT_MODEL)
    }
    rows = {f"{size}, {name}": _folder(size, *way) for size in (_LARGE, _SMALL) for name, way in ways.items()}
    peaks = {f"peak memory, {_LARGE}, {name}": _folder_peak(*way) for name, way in ways.items()}
    table = _by_precision(rows | peaks, result)
    huge = f"{result['huge']['seconds']:.0f} s and {result['huge']['peak_megabytes']:.0f} MB"
    table.notes.insert(0, f"One photograph of 100 megapixels takes {huge}, with the command's start.")
    return table


def headline() -> Table:
    rows = {
        "training swift on DRIVE, against an estimate for the published recipe in plain PyTorch": _training("swift"),
        "a study of four sets with swift, against release 0.1.0 with W-Net": _study("swift"),
        f"predicting a {_LARGE} photograph with the default model, against release 0.1.0": _folder(
            _LARGE, DEFAULT_MODEL, beside_pillow=False
        ),
    }
    table = _by_precision(rows, *map(load, (*_STUDIES.values(), "speed-folders")))
    return replace(table, header=["on two CPU cores", *PRECISIONS])


def piece_times() -> Table:
    result = load("speed-pieces")
    names = {
        ("paper_step", "plain"): "a step of the paper recipe, the plain way",
        ("paper_step", "unfolded"): "the same in daseg, without folding",
        ("paper_step", "wnet"): "the same in daseg",
        ("predict", "plain"): "W-Net's four flips of a DRIVE image, the plain way",
        ("predict", "onnxruntime"): "the same in ONNX Runtime",
        ("predict", "wnet"): "the same in daseg",
        ("predict", "swift"): "swift's four flips in daseg",
        ("score", "plain"): "scoring an HRF image with scikit-learn",
        ("score", "histogram"): "the same in daseg",
        ("three-stage", "released"): "three-stage for 200 steps, and scored, release 0.1.0",
        ("three-stage", "today"): "the same today",
        ("wnet", "released"): "W-Net for 200 steps, and scored, release 0.1.0",
        ("wnet", "today"): "the same today",
    }

    def text(piece: str, way: str, precision: str) -> str:
        rows = _matching(result["pieces"], piece=piece)
        if not (found := _matching(rows, way=way, precision=precision)):
            return MISSING
        (first,) = _matching(rows, way="plain") or _matching(rows, way="released", precision=precision)
        seconds = found[0]["seconds"]
        return f"{seconds:.3g} s" + f", {first['seconds'] / seconds:.1f}× as fast" * (found[0] is not first)

    rows = [[name, *(text(*case, precision) for precision in PRECISIONS)] for case, name in names.items()]
    return Table("", ["", *PRECISIONS], rows, [origin(result, timed=True)])


def command_times() -> Table:
    result, columns = load("speed-commands"), {"released": "release 0.1.0", "today": "command", "python": "Python call"}

    def text(command: str, way: str) -> str:
        return " / ".join(f"{row['seconds']:.1f}" for row in _matching(result["commands"], command=command, way=way))

    rows = [
        [command + ", finished" * (command == "run"), *(text(command, way) or MISSING for way in columns)]
        for command in dict.fromkeys(row["command"] for row in result["commands"])
    ]
    return Table("", ["seconds, small / large", *columns.values()], rows, [origin(result, timed=True)])


def scale() -> Table:
    result = load("scale")
    rows = [
        [
            f"{study['cells']:,}",
            *(f"{study[name]:.1f} s" for name in ("plan", "resume", "compare")),
            f"{1000 * study['log'] / study['cells']:.0f} ms",
        ]
        for study in result["studies"]
    ]
    header = ["cells", "run --dry-run", "run, with all done", "compare", "logging a cell"]
    return Table("", header, rows, [origin(result, timed=True)])

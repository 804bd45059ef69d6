"""What a table calls things: by the names that commands take, or by those that a paper would print."""

import re

import numpy as np

from daseg.analysis.grid import ARROW, LEAVE_ONE_OUT, MATRIX, Grid
from daseg.analysis.rows import Row, with_remarks
from daseg.core.path_names import is_path_name
from daseg.workspace.records import EXTERNAL

_ARCHITECTURES = {
    "unet": "U-Net",
    "big-unet": "Big U-Net",
    "wnet": "W-Net",
    "big-wnet": "Big W-Net",
    "three-stage": "Three-stage",
    "swift": "Swift",
    "smp": "SMP",
    "smp-unet": "SMP U-Net",
    "smp-unetplusplus": "UNet++",
    "smp-fpn": "FPN",
    "smp-deeplabv3plus": "DeepLabV3+",
    "smp-segformer": "SegFormer",
}
_METHODS = {
    "source-only": "Source only",
    "source-extra": "Longer source training",
    "target-trained": "Target-trained",
    "pseudolabel": "Pseudo-label",
    "rescale": "Rescaling",
    "adabn": "AdaBN",
    "tent": "Tent",
    "histmatch": "Histogram matching",
    "fda": "FDA",
    "randconv": "RandConv",
    "meanteacher": "Mean Teacher",
    "advent": "ADVENT",
    "dann": "DANN",
    "coral": "Deep CORAL",
    "cotta": "CoTTA",
    "vptta": "VPTTA",
    "grata": "GraTa",
    "cbmt": "CBMT",
    "cldice": "clDice loss",
    "clutter": "Painted clutter",
    "finetune": "Fine-tuning",
    "auto": "Auto",
    "auto-free": "Auto (source-free)",
}
_SETS = {
    **{name: name.upper() for name in ("drive", "stare", "hrf", "iostar", "les-av", "av-wide", "fives", "rossa")},
    **{name: name.upper() for name in ("drive-av", "hrf-av", "ravir", "orvs")},
    "chase": "CHASE-DB1",
    "dridb": "DRiDB",
    "dr-hagis": "DR HAGIS",
    "uoa-dr": "UoA-DR",
    "retcam": "RetCam",
    "neo": "Neo",
    "les-av-av": "LES-AV",
    "rose1-svc": "ROSE-1 (SVC)",
    "rose1-dvc": "ROSE-1 (DVC)",
    "rose1-svc-dvc": "ROSE-1 (SVC+DVC)",
    "rose2": "ROSE-2",
}


class Wording:
    """The names that commands take."""

    paper = False

    def heading(self, word: str) -> str:
        return word

    def method(self, row: Row) -> str:
        return row.method

    def architecture(self, label: str) -> str:
        return label

    def sets(self, names: str) -> str:
        """A set, a source of several, or a source with a target."""
        return names

    def setting(self, text: str) -> str:
        return text

    def group(self, grid: Grid, name: str) -> str:
        return self.sets(name) if grid.axis == "sources" else self.architecture(name)

    def row(self, grid: Grid, name: str) -> str:
        row = grid.rows[name]
        return f"{self.group(grid, row.group)}: {self.method(row)}" if row.group else self.method(row)

    def title(self, measures: str, grid: Grid) -> str:
        return f"{measures}: {grid.title}"


class PaperWording(Wording):
    """Display names, and no fingerprints. A plugin's or a user's name stays as it is, without its module."""

    paper = True

    def heading(self, word: str) -> str:
        return word[:1].upper() + word[1:]

    def method(self, row: Row) -> str:
        return with_remarks(row.label if row.kind == "external" else self._label(row.label, _METHODS), row.remarks)

    def architecture(self, label: str) -> str:
        return self._label(_without_fingerprints(label), _ARCHITECTURES)

    def _label(self, label: str, names: dict[str, str]) -> str:
        def display(match: re.Match[str]) -> str:
            plus, name, options = match.groups("")
            return " + " * bool(plus) + names.get(name, name.rpartition(":")[2]) + (options and f" {options}")

        return self.setting(re.sub(r"(^|\+)([^+(),]+)(\([^()]*\))?", display, label))

    def sets(self, names: str) -> str:
        def display(spec: str) -> str:
            name, _, part = spec.partition(":")
            name = name.rpartition("@")[0] if is_path_name(name) else _SETS.get(name, name)
            return f"{name} ({part})" if part else name

        sides = _without_fingerprints(names).split(ARROW)
        return ARROW.join(" + ".join(map(display, side.split(","))) for side in sides)

    def setting(self, text: str) -> str:
        return re.sub(r"(?<==)[\d.]+e-\d+", lambda number: np.format_float_positional(float(number[0])), text)

    def title(self, measures: str, grid: Grid) -> str:
        study = grid.study
        if study.architecture.name == EXTERNAL:
            return study.marked(f"{measures} of predictions made elsewhere")
        network = "each architecture" if grid.axis == "architectures" else self.architecture(study.architecture.label)
        sources = {MATRIX: "each set in turn", LEAVE_ONE_OUT: "all sets but the target"}
        source = sources.get(grid.design) or ("each source" if grid.axis == "sources" else self.sets(study.source))
        parts = [f"{measures} of {network}" + (source and f" trained on {source}")]
        recipe, bracket, options = self.setting(study.recipe.label).partition("(")
        parts += [f"by the {recipe} recipe {bracket}{options}".strip()] * (study.recipe.label != "fast")
        parts += [f"starting from {_without_fingerprints(study.weights)}"] * bool(study.weights)
        parts += [f"scored within {_without_fingerprints(study.region)}"] * bool(study.region)
        parts += ["on held-out target images"] * study.held_out
        return study.marked(", ".join(parts) + _without_fingerprints(grid.title.removeprefix(study.title)))


def _without_fingerprints(text: str) -> str:
    return re.sub(r", (source data|code) \w*| [0-9a-f]{12}$", "", text)

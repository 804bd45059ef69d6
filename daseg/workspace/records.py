"""What a finished job records. This is the stored format; MLflow and the reports mirror it."""

import platform
import time
from importlib.metadata import version
from typing import Any, Self

from pydantic import BaseModel, Field

from daseg.core.labels import Named
from daseg.core.versions import RESULTS_VERSION
from daseg.measures.alarms import Alarms

RECORD_FORMAT = 2
BASELINE = "source-only"
ORACLE = "target-trained"
EXTERNAL = "external"
"""In place of an architecture, for predictions that another tool made."""


class Component(BaseModel, frozen=True):
    """An architecture, recipe or method, as it was configured."""

    name: str
    options: dict[str, Any] = {}
    changed: tuple[str, ...] = ()
    """The options that differ from their defaults."""
    package: str = "daseg"
    version: str = ""
    code: str = ""
    """A fingerprint of an outside plugin's source."""

    @property
    def identity(self) -> tuple[str, dict[str, Any], str]:
        return self.name, self.options, self.code

    @property
    def label(self) -> str:
        return Named(self.name, {name: self.options[name] for name in self.changed}).label


class AddedMeasure(Component):
    """A measure from the registry, with what a table must know of it."""

    higher_is_better: bool = True
    fraction: bool = True
    input: str = ""
    """The id in the ledger of a plugin's code."""
    reads: dict[str, str] = {}
    """The digests of the files that a plugin read."""


class Study(BaseModel, frozen=True):
    """What results must share to stand in one table."""

    architecture: Component
    recipe: Component
    source: str
    source_data: str
    protocol: str
    task: str
    precision: str
    weights: str = ""
    """The file that it started from, and that file's fingerprint."""
    weights_methods: tuple[str, ...] = ()
    """What the model in that file had been through already."""
    region: str = ""
    held_out: bool = False
    """Whether methods are scored on a target's test split, and adapt on the rest."""
    reserved: int = 0
    """How many images of each target may be granted with their labels. No cell of the study scores them."""
    results_version: int

    @property
    def identity(self) -> str:
        rest = self.model_dump(exclude={"architecture", "recipe", "weights_methods"})
        return repr((self.architecture.identity, self.recipe.identity, rest))

    @property
    def title(self) -> str:
        if self.architecture.name == EXTERNAL:
            return self.marked(f"predictions made elsewhere, protocol {self.protocol}")
        parts = [
            self.architecture.label,
            f"source {self.source}",
            f"recipe {self.recipe.label}",
            f"protocol {self.protocol}",
        ]
        extras = [f"{name} {value}" for name, value in (("weights", self.weights), ("region", self.region)) if value]
        extras += ["held-out"] * self.held_out
        extras += [f"up to {self.reserved} shot{'s' * (self.reserved > 1)}"] * bool(self.reserved)
        return self.marked(", ".join(parts + extras))

    def marked(self, text: str, newest: int = RESULTS_VERSION) -> str:
        return text if self.results_version == newest else f"{text} [results version {self.results_version}]"

    @property
    def baseline(self) -> str:
        """What the starting model's row is called. One that was adapted before is not source-only."""
        return f"weights({'+'.join(self.weights_methods)})" if self.weights_methods else BASELINE


class Origin(BaseModel):
    """How to repeat a job."""

    command: str
    request: dict[str, Any] = {}
    data: str | None = None


class Provenance(Origin):
    finished: float
    """Seconds since the epoch."""
    versions: dict[str, str]
    device: str
    threads: int

    @classmethod
    def now(cls, origin: Origin, device: str, threads: int) -> Self:
        versions = {name: version(name) for name in ("daseg", "torch", "numpy", "pillow", "kornia")}
        versions["python"] = platform.python_version()
        return cls(**dict(origin), finished=time.time(), versions=versions, device=device, threads=threads)


class ScoredImage(BaseModel):
    id: str
    subject: str
    confusions: list[tuple[float, float, float, float]]
    """TP, FP, FN and TN: of the vessels; or of the arteries, then the veins."""
    summaries: dict[str, list[float | None]] = {}
    """What each added measure made of it. None stands for NaN."""
    files: tuple[str, str, str]
    """Where image, mask and label were, for reports that predict again."""
    files_fingerprint: str
    whole_frame: bool


class JobRecord(BaseModel):
    format: int = RECORD_FORMAT
    key: str
    study: Study
    methods: list[Component] = []
    seed: int
    fold: int = 0
    threshold: float | None = None
    seconds: dict[str, float] = {}
    curves: dict[str, list[tuple[int, float]]] = {}
    provenance: Provenance | None = None
    source_model: str = ""
    """The key of the plain source model that it started from."""
    source_weights: str = ""
    """The digest of that model's file: one key trains other weights on other hardware."""
    reads: dict[str, str] = {}
    """The digests of the files that its plugins read."""

    @property
    def chain(self) -> str:
        """As `--method` names it."""
        return "+".join(each.name for each in self.methods) or BASELINE

    @property
    def oracle(self) -> bool:
        return self.chain == ORACLE

    @property
    def method(self) -> str:
        return self._after_baseline([each.name for each in self.methods])

    @property
    def method_label(self) -> str:
        return self._after_baseline([each.label for each in self.methods])

    def _after_baseline(self, names: list[str]) -> str:
        earlier = [self.study.baseline] if self.study.weights_methods and not self.oracle else []
        return "+".join(earlier + names) or BASELINE

    @property
    def finished(self) -> float:
        return self.provenance.finished if self.provenance else 0.0


class ModelRecord(JobRecord):
    parameters: int = 0


class Choice(BaseModel, frozen=True):
    """A cell's place in a sweep. One setting is selected for each target, for all its seeds."""

    sweep: str
    """The label that the sweep's cells share: their chain, without the swept options."""
    values: dict[str, Any]
    """This cell's, such as {"tent.rate": 0.001}."""
    rule: str
    selected: bool


class Cell(JobRecord):
    """One model, adapted by one chain to one target, and scored."""

    target: str
    target_data: str
    inputs: tuple[str, ...] = ()
    """The ids in the ledger of all that it was made from."""
    own: bool = False
    """The source's own held-out images: shown, but outside the mean."""
    shots: int = 0
    """How many labelled target images its methods were given."""
    choice: Choice | None = Field(None, exclude=True)
    """Filled in when results are read, since a stored cell may serve several sweeps."""
    measures: list[AddedMeasure] = []
    """Those beyond the protocol's. Their figures are among the `scores`, by label."""
    recalibrated: bool = False
    """Whether a method chose the threshold, without the target's labels."""
    scores: dict[str, float | None] = {}
    images: list[ScoredImage] = []
    notes: list[str] = []
    alarms: Alarms | None = None
    error: str | None = None
    """Set only on a cell that failed, which is reported but never stored as done."""

    @property
    def external(self) -> bool:
        return self.study.architecture.name == EXTERNAL

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        if self.alarms and self.alarms.collapsed:
            return "collapsed"
        return "ok" if self.images else "unscored"

    def flat(self) -> dict[str, Any]:
        """One row of `--json`, or of a data frame."""
        study = self.study
        return {
            "arch": study.architecture.name,
            "method": self.method,
            "source": study.source,
            "target": self.target,
            "seed": self.seed,
            "threshold": self.threshold,
            **dict.fromkeys(("auc", "dice", "mcc")),
            **self.scores,
            "status": self.status,
            "fold": self.fold,
            "images": len(self.images),
            "own": self.own,
            "oracle": self.oracle,
            "recalibrated": self.recalibrated,
            "shots": self.shots,
            "held_out": study.held_out,
            "selected": self.choice.selected if self.choice else None,
            "recipe": study.recipe.name,
            "protocol": study.protocol,
            "weights": study.weights,
            "region": study.region,
            "precision": study.precision,
            "results_version": study.results_version,
            "settings": " ".join(c.label for c in (study.architecture, study.recipe, *self.methods) if c.changed),
            **(self.alarms.model_dump() if self.alarms else {}),
            **{f"{phase}_seconds": round(seconds, 1) for phase, seconds in self.seconds.items()},
            "notes": "; ".join(self.notes),
            "error": self.error,
            "key": self.key,
        }

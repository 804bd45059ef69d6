"""What a finished job records. This is the stored format; MLflow and the reports mirror it."""

import platform
import time
from importlib.metadata import version
from typing import Any, Self

from pydantic import BaseModel

from daseg.measures.alarms import Alarms

RECORD_FORMAT = 1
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
        changes = ", ".join(f"{name}={self.options[name]}" for name in self.changed)
        return f"{self.name}({changes})" if changes else self.name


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
    region: str = ""
    results_version: int

    @property
    def identity(self) -> str:
        rest = self.model_dump(exclude={"architecture", "recipe"})
        return repr((self.architecture.identity, self.recipe.identity, rest))

    @property
    def title(self) -> str:
        if self.architecture.name == EXTERNAL:
            return f"predictions made elsewhere, protocol {self.protocol}"
        parts = [
            self.architecture.label,
            f"source {self.source}",
            f"recipe {self.recipe.label}",
            f"protocol {self.protocol}",
        ]
        extras = [f"{name} {value}" for name, value in (("weights", self.weights), ("region", self.region)) if value]
        return ", ".join(parts + extras)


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

    @property
    def method(self) -> str:
        return "+".join(each.name for each in self.methods) or BASELINE

    @property
    def method_label(self) -> str:
        return "+".join(each.label for each in self.methods) or BASELINE


class ModelRecord(JobRecord):
    parameters: int = 0


class Cell(JobRecord):
    """One model, adapted by one chain to one target, and scored."""

    target: str
    target_data: str
    own: bool = False
    """The source's own held-out images: shown, but outside the mean."""
    scores: dict[str, float | None] = {}
    images: list[ScoredImage] = []
    notes: list[str] = []
    alarms: Alarms | None = None
    error: str | None = None
    """Set only on a cell that failed, which is reported but never stored as done."""

    @property
    def oracle(self) -> bool:
        return self.method == ORACLE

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
            "recipe": study.recipe.name,
            "protocol": study.protocol,
            "weights": study.weights,
            "region": study.region,
            "settings": " ".join(c.label for c in (study.architecture, study.recipe, *self.methods) if c.changed),
            **(self.alarms.model_dump() if self.alarms else {}),
            **{f"{phase}_seconds": round(seconds, 1) for phase, seconds in self.seconds.items()},
            "notes": "; ".join(self.notes),
            "error": self.error,
            "key": self.key,
        }

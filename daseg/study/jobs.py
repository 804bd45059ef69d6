"""Jobs as plain data, which can be hashed into a key and sent to a worker."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from daseg.core.hashing import make_key
from daseg.core.registry import MEASURES, Registry
from daseg.datasets.loading import Sample
from daseg.evaluation.protocols import PROTOCOLS
from daseg.study.inputs import code_id, plugins_of
from daseg.workspace.records import BASELINE, AddedMeasure, Cell, Component, Study
from daseg.workspace.store import Kind


def fingerprint(samples: tuple[Sample, ...], labels: bool = True) -> str:
    return make_key([(s.id, s.subject, s.whole_frame, s.hashes if labels else s.hashes[:2]) for s in samples])


def shots_id(name: str, granted: tuple[Sample, ...]) -> str:
    """In the ledger."""
    return make_key(name, fingerprint(granted))


@dataclass(frozen=True)
class SourceSet:
    name: str
    train: tuple[Sample, ...]
    val: tuple[Sample, ...]
    paper_size: int
    spec: str = ""
    """What finds the set again: its name, or its path."""

    @cached_property
    def fingerprint(self) -> str:
        return make_key(self.name, fingerprint(self.train), fingerprint(self.val), self.paper_size)


@dataclass(frozen=True)
class TargetSet:
    name: str
    photos: tuple[Sample, ...]
    """Adapted to, without their labels."""
    scored: tuple[Sample, ...]
    own: bool = False
    centrelines: bool = False
    notes: tuple[str, ...] = ()
    regions: tuple[Path, ...] = ()
    """For each scored image, a mask that scoring is confined to."""
    spec: str = ""
    """What finds the set again: its name, or its path."""
    whole: "TargetSet | None" = None
    """The set before one seed's shots were taken out of `scored`. It is the same data for every seed."""

    @cached_property
    def photos_fingerprint(self) -> str:
        return fingerprint(self.photos, labels=False)

    @cached_property
    def fingerprint(self) -> str:
        if self.whole:
            return self.whole.fingerprint
        return make_key(self.photos_fingerprint, fingerprint(self.scored), self.centrelines)

    @cached_property
    def id(self) -> str:
        """In the ledger."""
        return make_key(self.name, self.fingerprint)


@dataclass(frozen=True, eq=False)
class ModelJob:
    """A source model: trained, read from `weights`, or made from `parent` by methods."""

    kind: ClassVar[Kind] = "models"

    study: Study
    sources: tuple[SourceSet, ...]
    seed: int
    fold: int = 0
    weights: Path | None = None
    parent: "ModelJob | None" = None
    own_methods: tuple[Component, ...] = ()
    target: TargetSet | None = None
    """For a method whose source training looks at the target."""
    from_start: bool = False
    """Whether the methods train it anew, from the seed and the settings of `parent`. If not, there is just one."""

    @cached_property
    def key(self) -> str:
        if self.parent:
            methods = [method.identity for method in self.own_methods]
            return make_key(self.parent.key, methods, self.from_start, self.target and self.target.photos_fingerprint)
        study = self.study
        return make_key(
            study.results_version,
            study.architecture.identity,
            study.recipe.identity,
            study.task,
            study.precision,
            study.weights,
            PROTOCOLS[study.protocol].criterion,
            [source.fingerprint for source in self.sources],
            self.seed,
        )

    @property
    def methods(self) -> list[Component]:
        earlier = self.parent.methods if self.parent else []
        return earlier + [method for method in self.own_methods if method not in earlier]

    @property
    def plugins(self) -> list[tuple[Registry, Component]]:
        return plugins_of(self.study, self.methods)

    @property
    def plain(self) -> "ModelJob":
        return self.parent.plain if self.parent else self

    @property
    def samples(self) -> list[Sample]:
        return [s for source in self.sources for s in source.train + source.val] + [
            *(self.target.photos if self.target else ())
        ]

    @property
    def label(self) -> str:
        name = "+".join([self.study.architecture.name, *(method.label for method in self.methods)])
        sets = ",".join(source.name for source in self.sources) or self.study.source
        toward = f" toward {self.target.name}" if self.target else ""
        return f"{'load' if self.weights and not self.parent else 'train'} {name} on {sets}{toward}{_repeat(self)}"


@dataclass(frozen=True, eq=False)
class CellJob:
    kind: ClassVar[Kind] = "cells"

    study: Study
    parent: ModelJob
    methods: tuple[Component, ...]
    target: TargetSet
    oracle: Component | None = None
    """Names the row when `parent` was trained on the target itself."""
    study_inputs: tuple[str, ...] = ()
    """The ids in the ledger of the study's sources, weights and region."""
    granted: tuple[Sample, ...] = ()
    """The target's images whose labels the methods are given."""
    measures: tuple[AddedMeasure, ...] = ()
    """Wanted beyond the protocol's. They are no part of the key: a finished cell gains them."""
    predictions: Path | None = None
    """The folder that its maps are wanted in. No part of the key either."""

    @cached_property
    def key(self) -> str:
        methods: list[Any] = [method.identity for method in self.named_methods]
        target = self.target
        parts = [self.parent.key, self.study.identity, methods, target.name, target.fingerprint, target.own]
        if self.study.reserved:
            parts += [[sample.id for sample in target.scored], fingerprint(self.granted)]
        return make_key(*parts)

    @property
    def plugins(self) -> list[tuple[Registry, Component]]:
        return plugins_of(self.study, self.methods)

    @property
    def named_methods(self) -> list[Component]:
        return [self.oracle] if self.oracle else [*self.methods]

    @property
    def samples(self) -> list[Sample]:
        return [*self.target.photos, *self.target.scored, *self.granted, *(self.parent.samples if self.methods else ())]

    @property
    def label(self) -> str:
        method = "+".join(each.label for each in self.named_methods) or BASELINE
        shots = f", {len(self.granted)}-shot" * bool(self.granted)
        sets = f"on {self.target.name} from {self.study.source}"
        return f"{self.study.architecture.name} {method} {sets}{shots}{_repeat(self.parent)}"

    def cell(self, **outcome: Any) -> Cell:
        sets = [*(source.fingerprint for source in self.parent.sources), self.target.id]
        sets += [shots_id(self.target.name, self.granted)] if self.granted else []
        return Cell(
            key=self.key,
            study=self.study,
            methods=self.named_methods,
            seed=self.parent.seed,
            fold=self.parent.fold,
            target=self.target.name,
            target_data=self.target.fingerprint,
            inputs=(*dict.fromkeys([*self.study_inputs, *sets, *(code_id(*each) for each in self.plugins)]),),
            own=self.target.own,
            shots=len(self.granted),
            **outcome,
        )


Job = ModelJob | CellJob


def with_parents(jobs: Iterable[Job], unless: Callable[[Job], bool] = lambda job: False) -> list[Job]:
    """The jobs and the models that they need, each after its parent. A job that is left out needs none."""
    ordered: list[Job] = []
    visited: set[str] = set()

    def visit(job: Job) -> None:
        if job.key in visited:
            return
        visited.add(job.key)
        if unless(job):
            return
        if job.parent:
            visit(job.parent.plain)  # a cell's alarms compare with it, even when the model between is left out
            visit(job.parent)
        ordered.append(job)

    for job in jobs:
        visit(job)
    return ordered


def plugins_needed(jobs: Iterable[Job]) -> list[tuple[Registry, Component]]:
    """What a worker must have, each once."""
    needed = {}
    for job in jobs:
        measures = job.measures if isinstance(job, CellJob) else ()
        for registry, component in [*job.plugins, *((MEASURES, each) for each in measures if each.code)]:
            needed[registry, component.name] = registry, component
    return [*needed.values()]


def _repeat(job: ModelJob) -> str:
    return f", seed {job.seed}" + (f", fold {job.fold}" if job.fold else "")

"""The contract of each kind of plugin, as checks."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch

from daseg.core.errors import DasegError, describe, unknown_name
from daseg.core.registry import ARCHITECTURES, DATASETS, METHODS
from daseg.core.seeds import seed_phase
from daseg.datasets.catalog import Catalog, Found
from daseg.datasets.loading import Sample
from daseg.datasets.phantoms import Camera, write_phantoms
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.methods import chain
from daseg.methods.links import Link
from daseg.testing.miniature import (
    FEW_STEPS,
    SIZE,
    apply_method,
    phantom_labelled,
    phantom_model,
    phantom_sources,
    phantom_target,
    shortened,
)


@dataclass(frozen=True)
class Check:
    title: str
    run: Callable[[], None]

    def __call__(self) -> None:
        self.run()

    def __str__(self) -> str:
        return self.title


def checks_for(name: str) -> list[Check]:
    """For a method, architecture or data set: a registered name, or `module:Class`."""
    suites = ((METHODS, _MethodChecks), (ARCHITECTURES, _ArchitectureChecks), (DATASETS, _DatasetChecks))
    if ":" in name:
        matching = [suite for registry, suite in suites if registry.holds_kind_of(name)]
    else:
        matching = [suite for registry, suite in suites if name in registry.names()]
    if not matching:
        raise unknown_name(
            "method, architecture or data set", name, [n for registry, _ in suites for n in registry.names()]
        )
    return [
        Check(title.removeprefix("check_").replace("_", " "), getattr(checks, title))
        for checks in (suite(name) for suite in matching)
        for title in vars(type(checks))
        if title.startswith("check_")
    ]


def run_checks(name: str) -> Iterator[tuple[str, str | None]]:
    """Each check's title, and its error if it failed."""
    for check in checks_for(name):
        try:
            check()
            yield check.title, None
        except Exception as error:  # whatever the plugin raises is the finding
            yield check.title, describe(error)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise DasegError(fault)


def _prediction(model: Model) -> np.ndarray:
    return Predictor(model)(phantom_target()[0])


def _same_weights(first: Model, second: Model) -> bool:
    ours, theirs = first.network.state_dict(), second.network.state_dict()
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)


def _require_survives_saving(model: Model) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.safetensors"))
        loaded = Model.load(Path(folder, "model.safetensors"))
    _require(
        np.array_equal(_prediction(loaded), _prediction(model)),
        "The saved model predicts otherwise: some state is not in its weights or settings.",
    )


_source_model = cache(phantom_model)


class _MethodChecks:
    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def adapted(self) -> Model:
        return apply_method(self.name, shortened(self.name), _source_model())

    def check_predicts_probabilities_of_the_right_shape(self) -> None:
        maps, expected = _prediction(self.adapted), (1, *phantom_target()[0].fov.shape)
        _require(maps.shape == expected, f"Its prediction has the shape {maps.shape}, not {expected}.")

    def check_same_seed_gives_same_result(self) -> None:
        again = apply_method(self.name, shortened(self.name), _source_model())
        same = _same_weights(again, self.adapted) and again.settings == self.adapted.settings
        _require(
            same, "Two runs with one seed differ. Draw from the global generators, or seed yours from context.seed."
        )

    def check_saves_and_loads(self) -> None:
        _require_survives_saving(self.adapted)

    def check_uses_source_images_only_if_it_says_so(self) -> None:
        method = shortened(self.name)
        sources = phantom_sources() if method.uses_source() else None
        chain.adapt([Link(self.name, method)], _source_model(), 0, sources, phantom_target(), phantom_labelled())


class _ArchitectureChecks:
    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def trained(self) -> Model:
        return phantom_model(self.name, FEW_STEPS)

    def check_returns_one_tensor_of_logits(self) -> None:
        for classes in (1, 4):
            network = ARCHITECTURES.load(self.name).configure(self.name, {}).build(classes).eval()
            height, width = (-(-side // network.multiple) * network.multiple for side in (33, 71))
            with torch.no_grad():
                logits = network(torch.rand(2, 3, height, width))
            expected, found = (2, classes, height, width), getattr(logits, "shape", type(logits).__name__)
            _require(found == expected, f"forward gives {found}, not a tensor of {expected}. Is `multiple` right?")

    def check_trains(self) -> None:
        seed_phase(0, "initial weights")
        start = ARCHITECTURES.load(self.name).configure(self.name, {}).build(1)
        pairs = zip(start.parameters(), self.trained.network.parameters(), strict=True)
        _require(not all(torch.equal(before, after) for before, after in pairs), "Training changed no weight.")

    def check_same_seed_gives_same_result(self) -> None:
        _require(
            _same_weights(phantom_model(self.name, FEW_STEPS), self.trained), "Two trainings with one seed differ."
        )

    def check_saves_and_loads(self) -> None:
        _require_survives_saving(self.trained)


class _DatasetChecks:
    """On the real files if they are here; otherwise on phantoms in images/, labels/ and masks/."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def found(self) -> Found:
        if Catalog().has(self.name):
            return Catalog().find(self.name)
        self._folder = tempfile.TemporaryDirectory()
        write_phantoms(Path(self._folder.name, self.name), 6, Camera(size=SIZE))
        phantoms = Catalog(self._folder.name, isolated=True)
        return (phantoms if phantoms.has(self.name) else Catalog()).find(self.name)

    def check_lists_unique_ids_in_a_stable_order(self) -> None:
        ids = [record.id for record in self.found.records]
        _require(len(set(ids)) == len(ids), "Two records share an id.")
        _require(
            self.found.dataset.list(self.found.root) == self.found.dataset.list(self.found.root), "Two listings differ."
        )

    def check_files_are_paired_and_decode(self) -> None:
        _require(not self.found.faults, " ".join(self.found.faults[:3]))
        for record in self.found.records[:3]:
            Sample.of(record, self.found).inspect()

    def check_splits_share_no_subject(self) -> None:
        train, _, test = self.found.dataset.split(self.found.records, "galdran", 0)
        shared = {r.subject or r.id for r in train} & {r.subject or r.id for r in test}
        _require(train and not shared, f"Training is empty, or shares subjects with testing: {sorted(shared)}.")

"""Score another tool's predictions, saved ones, or a second observer's labels, as if they were a model's."""

import shlex
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from daseg.analysis.stale_measures import without_stale_measures
from daseg.core.errors import DasegError, unknown_name
from daseg.core.hashing import digest, make_key
from daseg.core.labels import parse_label
from daseg.core.overrides import parse_overrides, refuse_other_owners
from daseg.core.parallel import in_threads
from daseg.core.progress import say, track
from daseg.core.registry import MEASURES, METHODS
from daseg.core.stamps import stamp_of
from daseg.core.tasks import ARTERY_VEIN, TASKS, VESSELS, Task
from daseg.core.versions import RESULTS_VERSION
from daseg.datasets.catalog import Catalog
from daseg.datasets.loading import Sample
from daseg.evaluation.every_way import Way, every_way
from daseg.evaluation.protocols import choose_protocol
from daseg.evaluation.scoring import Truth
from daseg.images.files import read_bytes
from daseg.study.extras import Extras
from daseg.study.inputs import files_of, set_input
from daseg.study.jobs import TargetSet
from daseg.study.measures import added_measures, lacking_measures, measure_inputs, measure_owners
from daseg.study.predictions import Predictions, Saved, predictions_in, refuse_several_cells, saved_in
from daseg.study.score_target import TargetScorer
from daseg.study.sets import Sets
from daseg.tracking.tracker import Tracker
from daseg.workspace.ledger import note_inputs, sighting
from daseg.workspace.records import EXTERNAL, ORACLE, AddedMeasure, Cell, Component, Origin, Provenance, Study
from daseg.workspace.store import Store


@dataclass
class ExternalEvaluation:
    """What is not given is as a folder of saved predictions says, or else the default."""

    catalog: Catalog
    store: Store
    dataset: str | None = None
    folder: Path | None = None
    observer: str | None = None
    """Score this observer's labels, in place of a folder."""
    name: str | None = None
    threshold: float | None = None
    protocol: str | None = None
    test_split: bool = False
    """Score only the set's test split, as for a model that was trained on the rest."""
    measures: object = ()
    settings: object = ()
    """The measures' options, as `--set` gives them."""

    def __post_init__(self) -> None:
        if (self.folder is None) == (self.observer is None):
            raise DasegError("Give either a folder of predictions, or --observer.")
        if self.folder and not self.folder.is_dir():
            raise DasegError(f"The folder {self.folder} does not exist.")
        saved = self._saved = saved_in(self.folder) if self.folder else None
        if saved:
            self._follow(saved)
        elif self.folder:
            refuse_several_cells(self.folder)
        if self.dataset is None:
            raise DasegError("Name the set that was predicted, with --dataset.")
        threshold = 0.5 if self.threshold is None else self.threshold
        if not 0 < threshold < 1:
            raise DasegError(f"The threshold must lie between 0 and 1, not {threshold}.")
        self._sets = Sets(self.catalog, self.store.create().cache)
        self._found = self._sets.find(self.dataset, self._task_of_a_folder())
        self._protocol = choose_protocol(self.protocol, self._found.dataset.task)
        self._measures = self._added_measures()
        self._inputs = measure_inputs(self._measures)
        self.target = self._target()
        if not self.target.scored:
            raise DasegError(f"'{self.dataset}' has no labels to score against.")
        usual = saved.name if saved else self.folder.resolve().name if self.folder else f"observer-{self.observer}"
        if (name := self.name or usual) in (*METHODS.names(), ORACLE):
            raise DasegError(f"'{name}' is a method of daseg's own. Give these predictions another --name.")
        self._predictions = Predictions(name, self._files(), threshold)
        if saved and saved.regions and self.folder:
            regions = tuple(self.folder / saved.regions[sample.id] for sample in self.target.scored)
            self.target = replace(self.target, regions=regions)

    def _follow(self, saved: Saved) -> None:
        self.dataset, self.protocol = self.dataset or saved.dataset, self.protocol or saved.protocol
        self.threshold = saved.threshold if self.threshold is None else self.threshold
        if not self.catalog.data and saved.data and Path(saved.data).is_dir():
            self.catalog = Catalog(saved.data)

    def _task_of_a_folder(self) -> Task:
        """A set that is given by its path does not say what its labels mark."""
        if self._saved:
            return TASKS[self._saved.task]
        return ARTERY_VEIN if self.protocol == ARTERY_VEIN.protocol else VESSELS

    def _added_measures(self) -> tuple[AddedMeasure, ...]:
        overrides, asked = parse_overrides(self.settings), measure_owners(self.measures)
        refuse_other_owners(overrides, asked)
        measures = [*added_measures(self.measures, overrides, self._protocol)]
        for label in self._saved.measures if self._saved else ():
            # A file must not be able to import whatever it names.
            if (name := parse_label(label).name) in MEASURES.names():
                measures += added_measures([label], {}, self._protocol)
            elif name not in asked:
                say(f"The cell also had the measure '{name}', which is not installed. --measures can name it.")
        return (*{measure.label: measure for measure in measures}.values(),)

    def _target(self) -> TargetSet:
        sets, found, scheme = self._sets, self._found, self._protocol.splits
        if self.test_split:
            return sets.held_out(found, scheme, own=False)
        return self._saved_part(self._saved) if self._saved else sets.target(found, scheme)

    def _saved_part(self, saved: Saved) -> TargetSet:
        """Just the images that the cell scored, in its order."""
        found, records = self._found, {record.id: record for record in self._found.records}
        if gone := [id for id in saved.maps if id not in records]:
            raise DasegError(f"'{self.dataset}' lacks {len(gone)} of the images in {self.folder}, such as {gone[0]}.")
        samples = self._sets.samples(found, [records[id] for id in saved.maps], labelled=True)
        stamps = {path: stamp_of(path) for sample in samples for path in files_of(sample) if path}
        part = TargetSet(
            found.name, samples, samples, centrelines=found.dataset.centreline_labels, notes=(*saved.notes,)
        )
        if samples:
            self._inputs.append(set_input(found, part.id, f"saved {make_key([*saved.maps])}", samples, stamps))
        return part

    def _files(self) -> dict[str, list[Path]]:
        found, folder = self._found, self.folder
        if folder is None:
            if self.observer not in found.dataset.observers:
                raise unknown_name(f"observer of {self.dataset}", str(self.observer), found.dataset.observers)
            files = {each.id: [each.labels[self.observer]] for each in found.records if self.observer in each.labels}
        elif self._saved:
            files = {id: [folder / name for name in names] for id, names in self._saved.maps.items()}
        else:
            files = {id: [path] for id, path in predictions_in(folder, found.records, found.dataset.task).items()}
        if missing := [sample.image.name for sample in self.target.scored if sample.id not in files]:
            hint = "" if self.test_split else " If only the test split was predicted, pass --test-split."
            raise DasegError(
                f"There is no prediction for {len(missing)} images, such as {', '.join(missing[:3])}.{hint}"
            )
        return files

    def cell(self) -> Cell:
        store, blank = self.store, self._blank_cell()
        stored = store.cell(blank.key) if store.is_done("cells", blank.key) else None
        is_complete = stored and not lacking_measures(stored, self._measures)
        with nullcontext() if is_complete else store.lock(blank.key):
            stored = store.cell(blank.key) if store.is_done("cells", blank.key) else None
            with Extras(lacking_measures(stored or blank, self._measures)) as extras:
                if stored is None:
                    with store.attempt(blank.key, f"score {blank.method} on {blank.target}") as output:
                        store.commit(
                            "cells", extras.finish(blank.model_copy(update=self._score(output, extras))), output
                        )
                elif extras:
                    self._score(None, extras)
                    store.amend("cells", extras.finish(stored))
                if store.is_writable():
                    self._make_known(blank)
        cell = store.cell(blank.key)
        assert cell is not None
        return without_stale_measures([cell], store)[0][0]

    def _blank_cell(self) -> Cell:
        predictions, target, nothing = self._predictions, self.target, Component(name=EXTERNAL)
        files = [path for sample in target.scored for path in predictions.files[sample.id]]
        contents = make_key([digest(read_bytes(path)) for path in (*files, *target.regions)], predictions.threshold)
        study = Study(
            architecture=nothing,
            recipe=nothing,
            source=EXTERNAL,
            source_data="",
            protocol=self._protocol.name,
            task=self._found.dataset.task.name,
            precision="",
            region=self._saved.region if self._saved else "",
            results_version=RESULTS_VERSION,
        )
        key = make_key(study.identity, predictions.name, contents, target.name, target.fingerprint)
        return Cell(
            key=key,
            study=study,
            methods=[Component(name=predictions.name, package=EXTERNAL, code=contents)],
            seed=0,
            target=target.name,
            target_data=target.fingerprint,
            inputs=(target.id, key),
            threshold=predictions.threshold,
        )

    def _score(self, output: Path | None, extras: Extras) -> dict[str, Any]:
        predictions = self._predictions
        scorer = TargetScorer(self.target, predictions.threshold, self._protocol, output, extras=extras)
        summaries = in_threads(lambda each: scorer.summarise(partial(predictions.maps, each), each), scorer.samples)
        outcome = scorer.outcome(summaries)
        return outcome | {"provenance": Provenance.now(Origin(command=self._command()), "cpu", threads=1)}

    def _command(self) -> str:
        words = [str(self.folder)] if self.folder else ["--observer", str(self.observer)]
        words += ["--dataset", str(self.dataset), "--name", self._predictions.name]
        words += ["--threshold", str(self._predictions.threshold), "--protocol", self._protocol.name]
        measures = ",".join(measure.label for measure in self._measures)
        words += ["--test-split"] * self.test_split + ["--measures", measures] * bool(measures)
        return shlex.join(["daseg", "evaluate", *words])

    def _make_known(self, cell: Cell) -> None:
        # Their folder is often written over, so predictions stand until others are scored under their name.
        role = " ".join(filter(None, (cell.target, cell.study.protocol, cell.study.region)))
        scored = sighting(f"what was scored as '{cell.method}'", cell.key, role=role)
        note_inputs(self.store, [*self._sets.inputs.values(), *self._inputs, scored])
        Tracker(self.store, file_names=[] if self.name or self.observer else [cell.method]).sync([cell.key])

    def all_protocols(self) -> list[Way]:
        if self._protocol.classes > 1:
            raise DasegError("--all-protocols compares ways to score vessels against background, not several classes.")
        images = map(self._beside_truth, track(self.target.scored, "scoring"))
        return [*every_way(images, self._predictions.threshold)]

    def _beside_truth(self, sample: Sample) -> tuple[np.ndarray, Truth]:
        photo = sample.photo()
        return self._predictions.frame(sample, photo)[0], Truth(sample.labels(photo), photo)

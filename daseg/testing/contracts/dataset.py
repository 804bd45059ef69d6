"""The contract of a data set."""

import tempfile
from functools import cached_property
from pathlib import Path

from daseg.core.registry import DATASETS
from daseg.datasets.catalog import Catalog, Found
from daseg.datasets.loading import Sample
from daseg.datasets.phantoms import Camera, write_phantoms
from daseg.testing.contracts.base import Contract, require
from daseg.testing.miniature import SIZE


class DatasetContract(Contract):
    """On the real files if they are here; otherwise on phantoms in images/, labels/ and masks/."""

    registry, hooks = DATASETS, ("list", "split")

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
        require(len(set(ids)) == len(ids), "Two records share an id.", "list")
        require(
            self.found.dataset.list(self.found.root) == self.found.dataset.list(self.found.root),
            "Two listings differ.",
            "list",
        )

    def check_files_are_paired_and_decode(self) -> None:
        require(not self.found.faults, " ".join(self.found.faults[:3]), "list")
        for record in self.found.records[:3]:
            Sample.of(record, self.found).inspect()

    def check_splits_share_no_subject(self) -> None:
        train, _, test = self.found.dataset.split(self.found.records, "galdran", 0)
        shared = {r.subject or r.id for r in train} & {r.subject or r.id for r in test}
        require(train and not shared, f"Training is empty, or shares subjects with testing: {sorted(shared)}.", "split")

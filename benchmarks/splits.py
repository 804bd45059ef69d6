"""A real set's images, as the default protocol divides them."""

from daseg.datasets.catalog import Catalog
from daseg.datasets.loading import Sample


def train_and_test(name: str) -> tuple[list[Sample], list[Sample]]:
    found = Catalog().find(name)
    split = found.dataset.split(found.records, "galdran", 0)
    return [Sample.of(record, found) for record in split.train], [Sample.of(record, found) for record in split.test]

"""A Frangi filter on ROSSA's test split, with its settings and threshold chosen on the training split.

python -m benchmarks.frangi
"""

import tempfile
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from skimage.filters import frangi

import daseg
from benchmarks.accuracy import row_of
from benchmarks.common import save
from benchmarks.splits import train_and_test
from daseg.datasets.loading import Sample
from daseg.images.overlay import png
from daseg.images.photo import Example, Photo
from daseg.measures.histogram import Histogram

SETTINGS = [
    {"sigmas": sigmas, "beta": beta, "gamma": gamma}
    for sigmas, beta, gamma in product(((1, 2), (2,), (2, 3), (2, 3, 4), (3, 4)), (0.5, 2, 8), (None, 0.3))
]


def vesselness(photo: Photo, settings: dict) -> np.ndarray:
    return frangi(photo.pixels[..., 1] / np.float32(255), black_ridges=False, **settings)


def fitted(train: Sequence[Example], settings: dict) -> tuple[float, float]:
    """The best pooled Dice, and its threshold."""
    each = (Histogram.of(vesselness(e.photo, settings), e.vessels) for e in train)
    pooled = sum(each, Histogram.empty())
    threshold = pooled.best_threshold()
    return pooled.at(threshold).dice, threshold


def scored(test: Sequence[Sample], picture: Callable[[Photo], np.ndarray]) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "frangi", "test")).mkdir(parents=True)
        for sample in test:
            (folder / sample.image.name).write_bytes(png(picture(sample.photo())))
        table = daseg.evaluate(folder.parent, "rossa", test_split=True, workspace=Path(scratch, "workspace"))
    return row_of(table.to_dict("records")[0])


def main() -> None:
    train, test = train_and_test("rossa")
    examples = [sample.example() for sample in train]
    (_, threshold), settings = max(((fitted(examples, each), each) for each in SETTINGS), key=lambda pair: pair[0])
    # Masks, because the protocol would cut a grey map at Otsu's threshold; AUC needs the grey map.
    cell = scored(test, lambda photo: vesselness(photo, settings) >= threshold)
    grey = scored(test, lambda photo: (vesselness(photo, settings) * 65535).round().astype(np.uint16))
    save("frangi", "frangi", settings=settings, cells=[cell | {"threshold": threshold, "auc": grey["auc"]}])


if __name__ == "__main__":
    main()

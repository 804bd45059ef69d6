"""One timing of `benchmarks.speed`: CASE WAY SCRATCH. Prints the seconds per step or per image."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

from daseg.architectures.base import Batch
from daseg.architectures.unet import LittleWNet
from daseg.core.device import keep_freed_memory
from daseg.datasets.catalog import Catalog
from daseg.datasets.loading import Sample
from daseg.evaluation.protocols import PROTOCOLS
from daseg.evaluation.scoring import Tally, Truth, summarise
from daseg.images.photo import resize, resize_mask
from daseg.inference.model import place
from daseg.inference.predictor import FLIPS, Predictor, present
from daseg.inference.resampling import to_native
from daseg.inference.weights import open_model
from daseg.measures.histogram import Histogram
from daseg.training.canvases import make_canvas
from daseg.training.loop import Phase, fit
from daseg.training.recipes import Fast
from daseg.training.schedules import Schedule


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def samples(name: str, count: int, scratch: Path) -> list[Sample]:
    found = Catalog().find(name)
    return [Sample.of(record, found, scratch) for record in found.records[:count]]


def step_seconds(network: torch.nn.Module, schedule: Schedule, draw: Callable[[int], Batch]) -> float:
    """Through daseg's own loop, leaving out the first step."""
    ends: list[float] = []
    phase = Phase(
        "timing",
        schedule,
        draw,
        network.loss,
        network.parameters(),
        after_step=lambda: ends.append(time.perf_counter()),
    )
    fit(network, phase, seed=0)
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def paper_step(way: str, scratch: Path) -> dict[str, float]:
    torch.manual_seed(0)
    network, labels = LittleWNet().build(1), (torch.rand(4, 1, 512, 512) > 0.9).float()
    batch = Batch(torch.rand(4, 3, 512, 512), labels, torch.ones_like(labels))
    if way != "baseline":
        return {"seconds": step_seconds(place(network, "cpu"), Schedule(3, lambda _: 1e-2), lambda _: batch)}
    optimizer = torch.optim.Adam(network.parameters(), 1e-2)

    def step() -> None:
        optimizer.zero_grad()
        network.loss(batch).backward()
        optimizer.step()

    step()
    return {"seconds": timed(step)}


def fast_step(way: str, scratch: Path) -> dict[str, float]:
    model, recipe = open_model("wnet-drive"), Fast(steps=15)
    examples = [sample.example() for sample in samples("drive", 2, scratch)]
    canvases = [make_canvas(model, photo, model.prediction.size, labels) for photo, labels in examples]
    return {"seconds": step_seconds(model.network, recipe.schedule(model.network, 2), recipe.batches(canvases, 0))}


def predict(way: str, scratch: Path) -> dict[str, float]:
    """From a decoded photograph to probabilities at the working scale, with four flips."""
    model, examples = open_model("wnet-drive"), [sample.example() for sample in samples("drive", 3, scratch)]
    # Square, and a multiple of four, so that no way needs padding.
    size = model.prediction.size // 4 * 4
    model = model.with_prediction(size=size, square=True)

    def flipped(forward: Callable[[torch.Tensor], torch.Tensor], images: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            return sum(forward(images.flip(axes)).flip(axes) for axes in FLIPS)[0] / 4

    if way == "baseline":
        network = model.network.to(memory_format=torch.contiguous_format)

        def maps_of(photo):
            return flipped(
                lambda x: network(x).sigmoid(), present(photo, (size, size), model.prediction, network.device)[0]
            )
    elif way == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        runner = onnxruntime.InferenceSession(scratch / "model.onnx", options)

        def maps_of(photo):
            pixels = resize(photo.pixels, (size, size)) * resize_mask(photo.fov, (size, size))[..., None]
            images = torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous() / 255
            return flipped(lambda x: torch.from_numpy(runner.run(None, {"image": x.numpy()})[0]), images)
    else:
        maps_of = Predictor(model).working_maps

    maps = [maps_of(examples[0].photo)]
    seconds = timed(lambda: maps.extend(maps_of(example.photo) for example in examples[1:])) / (len(examples) - 1)
    natives = [to_native(each.numpy(), e.photo.fov.shape)[0] for each, e in zip(maps, examples, strict=True)]
    pooled = sum(
        (Histogram.of(n, e.vessels, e.photo.fov) for n, e in zip(natives, examples, strict=True)), Histogram.empty()
    )
    return {"seconds": seconds, "dice": pooled.at(model.settings.threshold).dice}


def score(way: str, scratch: Path, count: str = "10") -> dict[str, float]:
    """From one HRF image's probabilities to AUC, Dice and MCC. The baseline's sort only gets slower with more."""
    (sample,) = samples("hrf", 1, scratch)
    photo, model = sample.photo(), open_model("wnet-drive").with_prediction(flips=False)
    maps, labels = Predictor(model)(photo), sample.labels(photo)
    if way == "baseline":
        from sklearn.metrics import f1_score, matthews_corrcoef, roc_auc_score

        def plain() -> tuple[float, ...]:
            scores, truth = maps[0][photo.fov], labels[0][photo.box][photo.fov]
            return roc_auc_score(truth, scores), f1_score(truth, scores >= 0.5), matthews_corrcoef(truth, scores >= 0.5)

        return {"seconds": timed(plain)}
    tally = Tally(PROTOCOLS["galdran"])

    def streamed() -> None:
        for _ in range(int(count)):
            tally.add(summarise(maps, Truth(labels, photo), 0.5, tally.protocol))
        tally.scores()

    return {"seconds": timed(streamed) / int(count)}


if __name__ == "__main__":
    case, way, scratch, *rest = sys.argv[1:]
    if way in ("daseg", "portable"):
        keep_freed_memory()
    cases = {each.__name__: each for each in (paper_step, fast_step, predict, score)}
    print(json.dumps(cases[case](way, Path(scratch), *rest)))

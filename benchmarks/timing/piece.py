"""One timing of `benchmarks.timing.pieces`: PIECE WAY SCRATCH. Prints the seconds per step or per image."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from sklearn.metrics import f1_score, matthews_corrcoef, roc_auc_score

from benchmarks.splits import train_and_test
from daseg.architectures.batch import Batch
from daseg.architectures.unet import LittleWNet
from daseg.core.device import keep_freed_memory
from daseg.evaluation.protocols import PROTOCOLS
from daseg.evaluation.scoring import Tally, Truth, summarise
from daseg.images.photo import Photo
from daseg.inference.encoding import to_tensors
from daseg.inference.model import place
from daseg.inference.predictor import FLIPS, Predictor
from daseg.inference.weights import open_model
from daseg.training.loop import Phase, fit
from daseg.training.schedules import Schedule


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def paper_step(way: str, scratch: Path) -> float:
    """The first step is left out."""
    torch.manual_seed(0)
    network, labels = LittleWNet().build(1), (torch.rand(4, 1, 512, 512) > 0.9).float()
    batch = Batch(torch.rand(4, 3, 512, 512), labels, torch.ones_like(labels))
    if way == "plain":
        optimizer = torch.optim.Adam(network.parameters(), 1e-2)

        def step() -> None:
            optimizer.zero_grad()
            network.loss(batch).backward()
            optimizer.step()

        step()
        return (timed(step) + timed(step)) / 2
    network, ends = place(network, "cpu"), []
    schedule, note_end = Schedule(4, lambda _: 1e-2), lambda: ends.append(time.perf_counter())
    with patch("daseg.core.device.FoldNarrowNorms", nullcontext) if way == "unfolded" else nullcontext():
        fit(network, Phase("timing", schedule, lambda _: batch, network.loss, network.parameters(), None, note_end), 0)
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def predict(way: str, scratch: Path) -> float:
    """From a decoded DRIVE photograph to probabilities at the working scale, with four flips."""
    model = open_model("swift-drive" if way == "swift" else "wnet-drive")
    photos = [sample.photo() for sample in train_and_test("drive")[0][:9]]

    def flipped(forward: Callable[[torch.Tensor, torch.Tensor], torch.Tensor], photo: Photo) -> torch.Tensor:
        small = photo.resized(photo.shape_at(model.prediction.size))
        pixels, fov = to_tensors(small.pixels[None], small.fov[None], torch.device("cpu"))
        with torch.no_grad():
            return sum(forward(pixels.flip(axes), fov.flip(axes)).flip(axes) for axes in FLIPS) / 4

    if way == "plain":
        model.network.to(memory_format=torch.contiguous_format)
        each = partial(map, partial(flipped, Predictor(model, plain=True).probabilities))
    elif way == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        runner = onnxruntime.InferenceSession(scratch / "model.onnx", options)

        def exported(pixels: torch.Tensor, fov: torch.Tensor) -> torch.Tensor:
            return torch.from_numpy(runner.run(None, {"image": (pixels * fov).numpy()})[0])

        each = partial(map, partial(flipped, exported))
    else:
        each = partial(Predictor(model).map, Predictor.at_working_scale)
    list(each(photos[:1]))
    return timed(lambda: list(each(photos[1:]))) / len(photos[1:])


def score(way: str, scratch: Path) -> float:
    """From one HRF image's probabilities to AUC, Dice and MCC."""
    sample = train_and_test("hrf")[0][0]
    photo = sample.photo()
    maps, labels = Predictor(open_model("swift-drive"))(photo), sample.labels(photo)

    def plain() -> object:
        scores, truth = maps[0][photo.fov], labels[0][photo.box][photo.fov]
        return roc_auc_score(truth, scores), f1_score(truth, scores >= 0.5), matthews_corrcoef(truth, scores >= 0.5)

    def counted() -> object:
        tally = Tally(PROTOCOLS["galdran"])
        tally.add(summarise(maps, Truth(labels, photo), 0.5, tally.protocol))
        return tally.scores()

    return timed(plain if way == "plain" else counted)


if __name__ == "__main__":
    piece, way, scratch = sys.argv[1:]
    if way not in ("plain", "onnxruntime"):
        keep_freed_memory()
    pieces = {each.__name__: each for each in (paper_step, predict, score)}
    print(json.dumps({"seconds": pieces[piece](way, Path(scratch))}))

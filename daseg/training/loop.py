"""The training loop that source training and every method share."""

import io
import math
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from daseg.architectures.base import Network
from daseg.architectures.batch import Batch
from daseg.core.device import tuned
from daseg.core.errors import DasegError, describe
from daseg.core.files import write_atomically
from daseg.core.progress import say, track
from daseg.core.seeds import seed_phase
from daseg.training.optimizers import Optimizers
from daseg.training.schedules import Schedule

CHECKPOINT_SECONDS = 60.0
_CURVE_POINTS = 40
_COMPILE_FROM_STEPS = 2000

Curves = dict[str, list[tuple[int, float]]]
Loss = Callable[[Batch], Tensor | Mapping[str, Tensor]]
_TOTAL = "loss"


@dataclass(frozen=True)
class Phase:
    """One run of the loop."""

    name: str
    """With the seed, this decides every random draw."""
    schedule: Schedule
    draw: Callable[[int], Batch]
    """The batch of a step. It draws from torch's global generator, and keeps no state."""
    loss: Loss
    """From a batch to a tensor, or to a dict of named terms, which are added up and logged one by one."""
    parameters: Iterable[nn.Parameter]
    """Those that are trained. They may lie outside the network."""
    judge: Callable[[], float] | None = None
    """Scores the network after each cycle; the best one is kept."""
    after_step: Callable[[], None] | None = None
    frozen_statistics: bool = False
    """Batch norm keeps, and uses, its running statistics."""
    compilable: bool = False
    """The loss calls nothing but the network, so a GPU may replay it as one graph."""

    def replace(self, **changes: Any) -> "Phase":
        """A copy with some fields changed."""
        return replace(self, **changes)

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        """The loss of `batch` as named terms, to which a method can add its own."""
        loss = self.loss(batch)
        return dict(loss) if isinstance(loss, Mapping) else {"segmentation": loss}


@dataclass
class _Progress:
    step: int = 0
    curves: Curves = field(default_factory=dict)
    losses: dict[str, list[float]] = field(default_factory=dict)
    best_score: float = -math.inf
    best: tuple[dict[str, Tensor], dict[str, Tensor]] | None = None


def fit(
    network: Network,
    phase: Phase,
    seed: int,
    moments: dict[str, Tensor] | None = None,
    checkpoint: Path | None = None,
) -> tuple[Curves, dict[str, Tensor]]:
    """Train in place, from Adam's `moments` if given. Returns the curves and Adam's moments.

    Each step seeds itself, so a run that resumes from `checkpoint` ends as an unbroken one does.
    """
    schedule = phase.schedule
    optimizers = Optimizers(network, list(phase.parameters), schedule, moments or {})
    progress = _resume(checkpoint, network, optimizers)
    backpropagate, saved_at = _backpropagation(phase, network), time.monotonic()
    _set_training_mode(network, phase)
    for step in track(range(progress.step, schedule.steps), phase.name):
        seed_phase(seed, phase.name, step)
        batch = phase.draw(step)
        terms = backpropagate(batch._replace(images=batch.images.contiguous(memory_format=torch.channels_last)))
        optimizers.step(schedule.rate(step))
        network.zero_grad()
        if phase.after_step:
            phase.after_step()
        progress.step = step + 1
        _note_loss(progress, phase, terms)
        if phase.judge and schedule.ends_cycle(step):
            _keep_if_best(progress, phase.name, phase.judge(), network, optimizers)
            _set_training_mode(network, phase)
        if checkpoint and (time.monotonic() - saved_at > CHECKPOINT_SECONDS or progress.step == schedule.steps):
            _save(checkpoint, progress, network, optimizers)
            saved_at = time.monotonic()
    network.eval()
    if progress.best:
        network.load_state_dict(progress.best[0])
    return progress.curves, progress.best[1] if progress.best else optimizers.moments()


def _set_training_mode(network: Network, phase: Phase) -> None:
    network.train()
    for norm in network.batch_norms() if phase.frozen_statistics else ():
        norm.eval()


def _repays_compiling(phase: Phase, device: torch.device) -> bool:
    """On a GPU it fuses kernels and records CUDA graphs. On a CPU it costs more than a whole training gains."""
    return phase.compilable and device.type == "cuda" and phase.schedule.steps >= _COMPILE_FROM_STEPS


def _backpropagation(phase: Phase, network: Network) -> Callable[[Batch], dict[str, Tensor]]:
    """From a batch to its loss and that loss's named terms, leaving the gradients in the parameters."""
    compiling = _repays_compiling(phase, network.device)
    compiled = cache(lambda: torch.compile(phase.loss, mode="reduce-overhead", dynamic=False))

    def through(loss_of: Loss, batch: Batch) -> dict[str, Tensor]:
        with tuned(network.device):
            loss = loss_of(batch)
        terms = {**loss, _TOTAL: reduce(torch.add, loss.values())} if isinstance(loss, Mapping) else {_TOTAL: loss}
        terms[_TOTAL].backward()
        return terms

    def backpropagate(batch: Batch) -> dict[str, Tensor]:
        nonlocal compiling
        if compiling:
            try:
                return through(compiled(), batch)
            except Exception as error:  # no C compiler, no Triton, an old GPU; a fault of the loss shows again below
                compiling = False
                network.zero_grad()
                say(f"Training without torch.compile, which failed here ({describe(error)[:160]}).")
        return through(phase.loss, batch)

    return backpropagate


def _note_loss(progress: _Progress, phase: Phase, terms: Mapping[str, Tensor]) -> None:
    steps = phase.schedule.steps
    point = progress.step % math.ceil(steps / _CURVE_POINTS) == 0 or progress.step == steps
    # Reading a value makes a GPU wait, so most steps skip it.
    if point or progress.step % 10 == 0:
        for name, term in terms.items():
            if not math.isfinite(value := term.item()):
                what = name if name == _TOTAL else f"term '{name}' in the loss"
                raise DasegError(f"The {what} of '{phase.name}' is NaN or infinite at step {progress.step}.")
            progress.losses.setdefault(name, []).append(value)
    if point:
        for name, values in progress.losses.items():
            progress.curves.setdefault(f"{phase.name}/{name}", []).append((progress.step, fmean(values)))
        progress.losses.clear()


def _keep_if_best(progress: _Progress, name: str, score: float, network: Network, optimizers: Optimizers) -> None:
    progress.curves.setdefault(f"{name}/auc", []).append((progress.step, score))
    if score > progress.best_score:
        progress.best_score = score
        progress.best = {key: value.clone() for key, value in network.state_dict().items()}, optimizers.moments()


def _save(path: Path, progress: _Progress, network: Network, optimizers: Optimizers) -> None:
    buffer = io.BytesIO()
    torch.save({"progress": vars(progress), "network": network.state_dict(), "optimizers": optimizers.state()}, buffer)
    write_atomically(path, buffer.getvalue())


def _resume(path: Path | None, network: Network, optimizers: Optimizers) -> _Progress:
    if path is None or not path.exists():
        return _Progress()
    try:
        # torch.load does not verify the archive's checksums.
        with zipfile.ZipFile(path) as archive:
            damaged = archive.testzip()
    except zipfile.BadZipFile:
        damaged = path.name
    if damaged:
        say("The checkpoint is damaged: starting this training again.")
        return _Progress()
    saved: dict[str, Any] = torch.load(path, map_location=network.device, weights_only=True)
    network.load_state_dict(saved["network"])
    optimizers.restore(saved["optimizers"])
    say(f"Resuming from step {saved['progress']['step']}.")
    return _Progress(**saved["progress"])

"""A rough time for pending jobs, from a few timed steps of each network on this machine."""

import time
from collections.abc import Sequence

import torch

from daseg.architectures.batch import Batch
from daseg.core.device import keep_freed_memory, tuned
from daseg.core.tasks import TASKS
from daseg.inference.model import place
from daseg.study.components import architecture_of, link_of, recipe_in
from daseg.study.jobs import Job, ModelJob

_PROBE_SIDE = 96
_PREDICTED_PIXELS = 4 * 700**2 / 3
"""Four flips of a typical image, at a third of a training step's cost per pixel."""
_ONLINE_PIXELS = 2 * 700**2
"""What a method that adapts online adds for each image: a step on all of it, and a few more passes."""
_OVERHEAD = 1.4
"""Augmentation, the optimiser and decoding."""


def estimate_seconds(jobs: Sequence[Job], device: torch.device) -> float:
    examples = {job.study.identity: job for job in jobs}
    speeds = {identity: _seconds_per_pixel(job, device) for identity, job in examples.items()}
    return _OVERHEAD * sum(speeds[job.study.identity] * _pixels(job) for job in jobs)


def _pixels(job: Job) -> float:
    recipe = recipe_in(job.study)
    count, side = recipe.patches
    if isinstance(job, ModelJob) and (job.parent is None or job.from_start):
        return 0 if job.weights else recipe.steps * recipe.step_pixels(job.sources[0].paper_size)
    steps = sum(method.options.get("steps", 0) for method in job.methods)
    if isinstance(job, ModelJob):
        return steps * count * side**2
    online = any(link_of(method).method.is_online() for method in job.methods)
    per_image = _PREDICTED_PIXELS * (1 + bool(steps)) + _ONLINE_PIXELS * online
    return steps * count * side**2 + len(job.target.scored) * per_image


def _seconds_per_pixel(job: Job, device: torch.device) -> float:
    keep_freed_memory()
    classes = TASKS[job.study.task].classes
    network = place(architecture_of(job.study).build(classes), device).train()
    images, labels, weights = (torch.rand(4, each, _PROBE_SIDE, _PROBE_SIDE, device=device) for each in (3, classes, 1))
    batch = Batch(images, labels, weights)
    times = []
    for _ in range(4):
        started = time.perf_counter()
        with tuned(device):
            loss = network.loss(batch)
        loss.backward()
        loss.item()
        times.append(time.perf_counter() - started)
    return min(times) / batch.weights.numel()

"""The few images of a target whose labels a study grants."""

from collections.abc import Sequence
from dataclasses import replace

from daseg.core.errors import DasegError
from daseg.core.seeds import derive_seed
from daseg.datasets.loading import Sample
from daseg.study.jobs import TargetSet


def draw_shots(name: str, pool: Sequence[Sample], count: int, seed: int) -> tuple[Sample, ...]:
    """By their ids alone. A smaller draw is the start of a larger one."""
    if count > len(pool):
        raise DasegError(f"'{name}' has {len(pool)} labelled image(s) to draw from, too few for --shots {count}.")
    return tuple(sorted(pool, key=lambda sample: derive_seed(seed, "shots", sample.id))[:count])


def without_subjects(target: TargetSet, shots: Sequence[Sample]) -> TargetSet:
    """A person's other eye would flatter a model that has seen the labels of the first."""
    subjects = {sample.subject for sample in shots}
    kept = [place for place, sample in enumerate(target.scored) if sample.subject not in subjects]
    if len(kept) == len(target.scored):
        return target
    return replace(
        target,
        scored=tuple(target.scored[place] for place in kept),
        regions=tuple(target.regions[place] for place in kept if target.regions),
        whole=target,
    )

"""The rules of `--select`. Each gives a model a merit, and more is better."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from daseg.core.errors import unknown_name
from daseg.selection.evidence import Opinion, Witness


class Hearing(NamedTuple):
    """One setting's model, for one seed and target."""

    model: Witness
    rivals: Sequence[Witness]
    """The models of the other settings."""
    referee: Witness
    """The unadapted model, at the scale that it chooses for each photograph."""


class Rule(NamedTuple):
    merit: Callable[[Hearing], float]
    reads_source: bool = False

    def gather(self, model: Witness) -> object:
        """What it needs of each model. This is where a broken one raises."""
        return model.source_dice if self.reads_source else model.opinion


def dice_between(first: Opinion, second: Opinion) -> float:
    """Two models that find nothing do not agree on anything."""
    both = np.count_nonzero((first.classes == second.classes) & (first.classes > 0))
    return 2 * int(both) / max(1, int(np.count_nonzero(first.classes) + np.count_nonzero(second.classes)))


def source_validation(hearing: Hearing) -> float:
    return hearing.model.source_dice


def entropy(hearing: Hearing) -> float:
    vessel = hearing.model.opinion.probabilities
    return -float(np.mean(entr(vessel) + entr(1 - vessel)))


def confidence(hearing: Hearing) -> float:
    """Soft Dice confidence (Borges et al. 2024): the Dice of a mask with the probabilities that it was cut from."""
    probabilities, classes = hearing.model.opinion
    return float(2 * probabilities[classes > 0].sum() / max(1, probabilities.sum() + np.count_nonzero(classes)))


def agreement(hearing: Hearing) -> float:
    """Pairwise Dice within an ensemble (Zenk et al. 2025), which here is the sweep."""
    return fmean(dice_between(hearing.model.opinion, rival.opinion) for rival in hearing.rivals)


def referee(hearing: Hearing) -> float:
    return dice_between(hearing.model.opinion, hearing.referee.opinion)


RULES = {
    "referee": Rule(referee),
    "agreement": Rule(agreement),
    "confidence": Rule(confidence),
    "entropy": Rule(entropy),
    "source-validation": Rule(source_validation, reads_source=True),
}
DEFAULT_RULE = "referee"


def rule_named(name: str) -> Rule:
    if name not in RULES:
        raise unknown_name("selection rule", name, RULES)
    return RULES[name]

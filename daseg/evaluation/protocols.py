"""Protocols: how to split, threshold and score."""

from dataclasses import dataclass

from daseg.core.errors import DasegError, unknown_name
from daseg.core.tasks import Task


@dataclass(frozen=True)
class Protocol:
    name: str
    summary: str
    shown: tuple[str, ...]
    """The measures that tables show."""
    splits: str = "galdran"
    criterion: str = "dice"
    """What the threshold maximises on the source's training images."""
    otsu: bool = False
    """Threshold each image by Otsu's method instead."""
    pooled: bool = True
    """Pool the pixels of all images, rather than average their scores."""
    shape: bool = False
    """Also measure CAL, clDice and thin vessels."""
    classes: int = 1


_SHAPE = ("cal", "cldice", "thin_sensitivity", "thin_specificity", "thin_accuracy")
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("galdran", "Pooled inside the FOV, at the source's best-Dice threshold.", ("auc", "dice", "mcc")),
        Protocol(
            "yan",
            "Yan's splits; means over images, at the source's best-accuracy threshold.",
            ("sensitivity", "specificity", "accuracy", "auc", "dice", "cal", "cldice"),
            splits="yan",
            criterion="accuracy",
            pooled=False,
            shape=True,
        ),
        Protocol(
            "yan-otsu",
            "Yan's splits; Otsu's threshold for each image, with CAL and thin-vessel measures.",
            ("sensitivity", "specificity", "accuracy", "dice", *_SHAPE),
            splits="yan",
            criterion="accuracy",
            otsu=True,
            pooled=False,
            shape=True,
        ),
        Protocol(
            "rose",
            "For OCTA: means over images, with Otsu's threshold for each.",
            ("auc", "dice", "accuracy", "gmean", "kappa", "fdr"),
            otsu=True,
            pooled=False,
        ),
        Protocol(
            "artery-vein",
            "Dice of arteries and of veins, pooled inside the FOV; the paper's weighted F1 and MCC.",
            ("dice", "artery_dice", "vein_dice", "centreline_accuracy", "weighted_f1", "mcc"),
            classes=4,
        ),
    )
}


CONFUSION_MEASURES = ("dice", "mcc", "sensitivity", "specificity", "accuracy", "gmean", "kappa", "fdr")
SCORE_NAMES = {"oracle_dice", *CONFUSION_MEASURES, *(name for each in PROTOCOLS.values() for name in each.shown)}
"""All that any protocol reports."""


def choose_protocol(name: str | None, task: Task) -> Protocol:
    name = name or task.protocol
    if name not in PROTOCOLS:
        raise unknown_name("protocol", name, PROTOCOLS)
    if PROTOCOLS[name].classes != task.classes:
        raise DasegError(f"The protocol '{name}' cannot score the task '{task.name}'. Use '{task.protocol}'.")
    return PROTOCOLS[name]

"""What a run that is in MLflow already says of the one that is wanted there."""

from typing import Any

from daseg.tracking.runs import CHOICE_TAGS, Run

KEY, CONTENTS, WORKSPACE = "daseg.key", "daseg.contents", "daseg.workspace"
RETIRED = "superseded"
"""In place of the key of a run that daseg deleted."""

Logged = Any
"""An `mlflow.entities.Run`."""


def is_active(logged: Logged) -> bool:
    return bool(logged.info.lifecycle_stage == "active")


def is_up_to_date(logged: Logged, run: Run) -> bool:
    return bool(logged.data.tags.get(CONTENTS) == run.contents)


def holds(logged: Logged, run: Run) -> bool:
    """Whether it is of the same result, though it may lack what that has gained since."""
    metrics = logged.data.metrics
    return _is_keyed_as(logged, run) and all(metrics.get(name, score) == score for name, score in run.scores.items())


def _is_keyed_as(logged: Logged, run: Run) -> bool:
    tags = logged.data.tags
    if CONTENTS in tags or tags.get("kind") != "summary" or tags[KEY] == RETIRED:
        return bool(tags[KEY] == run.key)
    # The first release keyed its summaries by other facts of their study.
    return bool(logged.data.params.items() <= {name: str(value) for name, value in run.params.items()}.items())


def lacks_nothing(logged: Logged, run: Run) -> bool:
    """Apart from how and where it was made."""
    tags = logged.data.tags
    return run.metrics.keys() <= logged.data.metrics.keys() and all(tags.get(n) == run.tags.get(n) for n in CHOICE_TAGS)

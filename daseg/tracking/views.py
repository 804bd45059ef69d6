"""Saved views of MLflow's table of runs: their filter, order and columns."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from daseg.tracking.runs import Run
from daseg.tracking.summaries import MEAN_DICE, ORACLE_DICE

_SAVED_VIEW = "mlflow.sharedViewState."
_FIRST = "methods"
_NAME, _CREATED, _DURATION, _DATASET = (
    "attributes.`Run Name`",
    "runDateAndNestInfo",
    "duration",
    "attributes.`Dataset`",
)


def saved_views(summaries: Sequence[Run], jobs: Sequence[Run]) -> dict[str, str]:
    """As tags of the experiment, which is how MLflow's Views menu stores them."""
    cells, models = ([run for run in jobs if run.tags["kind"] == kind] for kind in ("cell", "source model"))
    scores = _names(run.scores for run in summaries)
    by_target = sorted(name for name in scores if name.startswith("dice/"))
    means = [name for name in _names(run.other_metrics for run in summaries) if name.startswith("mean_")]
    added = [name for name in _names(run.other_metrics for run in cells) if not name.endswith("_seconds")]
    by_name = {"orderByKey": "tags.`mlflow.runName`", "orderByAsc": True}
    by_mean = {"orderByKey": f"metrics.`{MEAN_DICE}`", "orderByAsc": False}
    views = {
        _FIRST: _view("summary", summaries, [MEAN_DICE, *by_target, *sorted(means, key=ORACLE_DICE.__ne__)]) | by_mean,
        "cells": _view("cell", cells, ["dice", "auc", *added]) | by_name,
        "source-models": _view("source model", models, []) | by_name,
    }
    return {
        _SAVED_VIEW + id: json.dumps(
            {"name": id.replace("-", " ").capitalize(), "createdAt": made, "state": json.dumps(view)}
        )
        for made, (id, view) in enumerate(views.items())
    }


def first_view(experiment_tags: Mapping[str, str]) -> dict[str, Any] | None:
    saved = experiment_tags.get(_SAVED_VIEW + _FIRST)
    return json.loads(json.loads(saved)["state"]) if saved else None


def _names(metrics: Iterable[Mapping[str, float]]) -> list[str]:
    return [*dict.fromkeys(name for each in metrics for name in each)]


def _view(kind: str, runs: Sequence[Run], metrics: Iterable[str]) -> dict[str, Any]:
    widths = {_NAME: _width(run.name for run in runs) + 60, _CREATED: 140}
    widths |= {f"metrics.`{name}`": _width([name]) + 20 for name in metrics}
    if selections := [run.tags["selected"] for run in runs if "selected" in run.tags]:
        widths["tags.`selected`"] = _width(selections)
    widths |= {_DURATION: 90, _DATASET: 420}
    return {
        "searchFilter": f"tags.kind = '{kind}'",
        "selectedColumns": [name for name in widths if name not in (_NAME, _CREATED, _DURATION)],
        "columnOrder": [*widths],
        "columnWidths": widths,
    }


def _width(texts: Iterable[str]) -> int:
    """In pixels."""
    return 25 + 7 * min(max([8, *map(len, texts)]), 48)

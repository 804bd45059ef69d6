"""Saved views of MLflow's table of runs: their filter, order and columns."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from daseg.tracking.keys import safe_key
from daseg.tracking.runs import Run
from daseg.tracking.summaries import MEAN_DICE, ORACLE_DICE, STUDY

OUR_VIEWS = "mlflow.sharedViewState.daseg-"
"""MLflow's Views menu lists the experiment's tags that start like this."""
_FIRST = "methods"
_NAME, _CREATED = "attributes.`Run Name`", "runDateAndNestInfo"
_DURATION, _DATASET = "duration", "attributes.`Dataset`"

State = dict[str, Any]


def saved_views(summaries: Sequence[Run], jobs: Sequence[Run]) -> dict[str, str]:
    """As tags of the experiment."""
    cells, models = ([run for run in jobs if run.tags["kind"] == kind] for kind in ("cell", "source model"))
    added = [name for name in _names(run.other_metrics for run in cells) if not name.endswith("_seconds")]
    views = {
        _FIRST: ("Methods", _by_mean("tags.kind = 'summary'", summaries)),
        "cells": ("Cells", _by_name("tags.kind = 'cell'", cells, ["dice", "auc", *added])),
        "models": ("Source models", _by_name("tags.kind = 'source model'", models, [])),
    }
    studies = defaultdict(list)
    for run in summaries:
        studies[run.tags[STUDY]].append(run)
    for id, runs in studies.items() if len(studies) > 1 else ():
        views[id] = runs[0].tags["study"], _by_mean(f"tags.`{STUDY}` = '{id}'", runs)
    # The menu lists the newest first.
    return {
        OUR_VIEWS + id: json.dumps({"name": name, "createdAt": len(views) - place, "state": json.dumps(state)})
        for place, (id, (name, state)) in enumerate(views.items())
    }


def first_view(experiment_tags: Mapping[str, str]) -> State | None:
    saved = experiment_tags.get(OUR_VIEWS + _FIRST)
    return json.loads(json.loads(saved)["state"]) if saved else None


def _by_mean(only: str, summaries: Sequence[Run]) -> State:
    """A source's own test split is no part of the mean, so its column comes after the targets'."""
    targets = {safe_key(f"dice/{each.name}") for run in summaries for each in run.data_sets if each.role == "target"}
    by_target = [name for name in _names(run.scores for run in summaries) if name.startswith("dice/")]
    means = [name for name in _names(run.other_metrics for run in summaries) if name.startswith("mean_")]
    by_target.sort(key=lambda name: name not in targets)
    means.sort(key=lambda name: name != ORACLE_DICE)
    order = {"orderByKey": f"metrics.`{MEAN_DICE}`", "orderByAsc": False}
    return {"searchFilter": only} | order | _columns(summaries, [MEAN_DICE, *by_target, *means])


def _by_name(only: str, runs: Sequence[Run], metrics: Iterable[str]) -> State:
    return {"searchFilter": only, "orderByKey": "tags.`mlflow.runName`", "orderByAsc": True} | _columns(runs, metrics)


def _names(metrics: Iterable[Mapping[str, float]]) -> list[str]:
    return [*dict.fromkeys(name for each in metrics for name in each)]


def _columns(runs: Sequence[Run], metrics: Iterable[str]) -> State:
    widths = {_NAME: _width(run.name for run in runs) + 40, _CREATED: 140}
    widths |= {f"metrics.`{name}`": _width([name]) + (25 if name == MEAN_DICE else 10) for name in metrics}
    widths[_DURATION] = 90
    if selections := [run.tags["selected"] for run in runs if "selected" in run.tags]:
        widths["tags.`selected`"] = _width(selections)
    widths[_DATASET] = 420
    return {
        "selectedColumns": [name for name in widths if name not in (_NAME, _CREATED, _DURATION)],
        "columnOrder": [*widths],
        "columnWidths": widths,
    }


def _width(texts: Iterable[str]) -> int:
    """In pixels."""
    return 25 + 7 * min(max([8, *map(len, texts)]), 48)

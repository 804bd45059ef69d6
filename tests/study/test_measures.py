"""Measures that are added to a study, and to its finished cells."""

import shutil

import numpy as np
import pytest

import daseg
from daseg.core import registry
from daseg.evaluation.protocols import PROTOCOLS, SCORE_NAMES
from daseg.study.measures import added_measures
from daseg.workspace.store import Store

AREA = """
from daseg import Measure

class Area(Measure):
    def summarise(self, image):
        return {}
"""
NAME = "area:Area"
FIGURES = ["dice", "cldice", "hd95", "betti"]


@pytest.fixture
def no_more_jobs(monkeypatch):
    """Call it to forbid training and adapting from then on."""

    def forbid():
        for name in ("make_cell", "make_source_model"):
            monkeypatch.setattr(f"daseg.study.execute.{name}", lambda *_: pytest.fail("It started again."))

    return forbid


def write_area(desk, expression):
    desk.restart()
    desk.write("area.py", AREA.format(expression))


def test_a_finished_cell_gains_the_figures_of_a_new_one(brief, tmp_path, no_more_jobs):
    online = {"method": "tent(rate=0.1, episodic=False)", "set": {"fast.steps": 12}}
    new = brief(**online, measures="cldice,hd95,betti", workspace=tmp_path / "other")
    brief(**online, measures="betti")
    shutil.rmtree(Store().root / "models")
    no_more_jobs()
    gained = brief(**online, measures="cldice,hd95")
    assert gained[FIGURES].equals(new[FIGURES]) and gained[FIGURES].notna().all(axis=None) and not any(gained.notes)
    assert new.hd95.nunique() > 2
    cell = Store().cell(gained.key[0])
    assert [(each.name, each.higher_is_better) for each in cell.measures] == [
        ("betti", False),
        ("cldice", True),
        ("hd95", False),
    ]
    assert cell.scores["hd95"] == pytest.approx(
        sum(each.summaries["hd95"][0] for each in cell.images) / len(cell.images)
    )


def test_an_edited_measure_is_hidden_and_then_computed_alone(brief, desk, no_more_jobs, monkeypatch):
    write_area(desk, "0.25")
    assert {*brief(measures=[NAME, "hd95"])[NAME]} == {0.25} == {*daseg.load_results()[NAME]}
    no_more_jobs()
    monkeypatch.setattr("daseg.measures.hd95.distances", lambda *_: pytest.fail("It was computed again."))
    write_area(desk, "0.5")
    for results in (daseg.load_results(), brief()):
        assert NAME not in results and results.hd95.notna().all()
    assert {*brief(measures=[NAME, "hd95"])[NAME]} == {0.5} == {*daseg.load_results()[NAME]}


def test_a_measure_that_raises_costs_neither_the_cell_nor_another_measure(brief, desk, no_more_jobs):
    write_area(desk, "1 / 0")
    for other in ("hd95", "betti"):  # a new cell, then a finished one
        failed = brief(measures=[NAME, other])
        assert all(f"'{NAME}' failed: ZeroDivisionError" in error for error in failed.error)
        stored = daseg.load_results()
        assert NAME not in stored and stored[["dice", other]].notna().all(axis=None)
        no_more_jobs()
    write_area(desk, "image.truth.sum() / image.fov.sum()")
    assert brief(measures=NAME)[NAME].between(0.02, 0.5).all() and not Store().failures()


def test_an_interrupted_measure_leaves_the_cell_whole(brief, desk):
    before = brief()
    desk.write("area.py", AREA.replace("return {}", "raise KeyboardInterrupt"))
    with pytest.raises(KeyboardInterrupt):
        brief(measures=NAME)
    assert all(Store().is_done("cells", key) for key in before.key) and not Store().unfinished()


def test_a_protocols_own_cldice_stands(brief):
    own = brief(protocol="yan", measures="cldice")
    cell = Store().cell(own.key[0])
    assert cell.measures == [] and cell.scores.keys() <= SCORE_NAMES and own.cldice.notna().all()


@pytest.mark.parametrize("name", ["dice", "cal", "oracle_dice", "status", "agreement", "adapt_seconds"])
def test_a_plugin_may_not_take_a_columns_name(name, desk, monkeypatch):
    write_area(desk, "0")
    monkeypatch.setitem(registry._installed("daseg.measures"), name, [registry.Entry(name, NAME, "theirs", "1")])
    with pytest.raises(daseg.DasegError, match="daseg's own scores or columns"):
        added_measures([name], {}, PROTOCOLS["galdran"])


def test_options_come_inline_or_as_settings_that_no_method_claims():
    def labels(names, overrides, others=()):
        return [each.label for each in added_measures(names, overrides, PROTOCOLS["galdran"], others)]

    assert labels("hd95,betti(count=loops),hd95", {"hd95": {"percentile": "90"}}) == [
        "hd95(percentile=90.0)",
        "betti(count=loops)",
    ]
    assert labels("cldice", {"cldice": {"weight": 0.3}}, ["cldice"]) == ["cldice"]
    with pytest.raises(daseg.DasegError, match="Unknown option of cldice 'weight'"):
        labels("cldice", {"cldice": {"weight": 0.3}})


def test_evaluate_adds_measures_to_what_it_has_scored(small_sets, cli):
    labels = small_sets / "away/labels"
    first = daseg.evaluate(labels, "away", measures="cldice")
    (cell,) = cli(
        "evaluate", labels, "--dataset=away", "--measures=hd95,betti", "--set=betti.count=loops", "--json"
    ).cells
    assert [cell[name] for name in ("key", "cldice", "hd95", "betti(count=loops)")] == [first.key[0], 1, 0, 0]
    assert "hd95" in cli.refusal("evaluate", labels, "--dataset=away", "--set=hd95.percentile=9")


def test_maps_that_no_longer_give_the_stored_dice_are_noted(brief, monkeypatch):
    before = brief()
    monkeypatch.setattr("daseg.inference.predictor.resample", lambda maps, shape: np.zeros((1, *shape), np.float32))
    after = brief(measures="hd95")
    assert after.dice.equals(before.dice) and all("points off" in note for note in after.notes)

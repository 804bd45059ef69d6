"""What the figures draw, read back from Matplotlib's objects. The cells are made by hand."""

import re

import numpy as np
import pytest
from matplotlib.text import Text

from daseg.analysis.comparison import comparisons
from daseg.analysis.view import View
from daseg.core.errors import DasegError
from daseg.reports.figures.chart import styled, wrapped
from daseg.reports.figures.heat_maps import gain_map, matrix_map
from daseg.reports.figures.image_gains import gains_per_image, image_gains
from daseg.reports.figures.losses import loss_terms
from daseg.reports.figures.shots import shots_curve
from daseg.reports.figures.sweeps import Ruler, sweep_curve
from daseg.reports.page import write_report
from daseg.workspace.records import AddedMeasure, Choice, Component, ModelRecord
from daseg.workspace.store import Store
from tests.analysis.test_compare import STUDY, cell

BEFORE = cell("source-only", [70, 70, 70])


@pytest.fixture(autouse=True)
def _style():
    with styled():
        yield


def changed(record, **fields):
    return record.model_copy(update=fields)


def one(*cells, **view):
    (comparison,) = comparisons(cells, view=View(**view))
    return comparison


def swept(hits, selected=False, name="m", target="t", **values):
    method = Component(name=name, options=values, changed=(*values,))
    choice = Choice(sweep=name, values={f"{name}.{k}": v for k, v in values.items()}, rule="entropy", selected=selected)
    return changed(cell(name, [hits] * 3, target), key=method.label + target, methods=[method], choice=choice)


def with_shots(method, hits, shots, reserved):
    return changed(cell(method, [hits] * 3, study=changed(STUDY, reserved=reserved)), shots=shots)


def points(axes, marker):
    return [line.get_xydata().round(6).tolist() for line in axes.lines if line.get_marker() == marker]


def texts(chart):
    return [each.get_text() for each in chart.figure.findobj(Text)]


def unopened(*_):
    raise DasegError("gone")


def test_a_figure_with_nothing_to_show_is_left_out():
    alone = one(BEFORE)
    charts = gain_map(alone, alone.scales[0]), gains_per_image(alone), matrix_map(alone), shots_curve(alone)
    assert [*charts, loss_terms({"source-only": [BEFORE]}, [])] == [None] * 5


def test_an_images_gain_is_its_mean_over_the_seeds_that_both_rows_have():
    before = BEFORE, cell("source-only", [60, 60, 60], seed=1)
    after = cell("m", [72, 60, 70]), cell("m", [64, 58, 60], seed=1), cell("m", [0, 0, 0], seed=2)
    comparison = one(*before, *after)
    assert image_gains(comparison, "m", "t") == pytest.approx([3, -6, 0])
    assert "1 of 3\nharmed" in texts(gains_per_image(comparison))


def test_a_sweep_marks_the_selected_and_the_oracle_setting():
    comparison = one(BEFORE, swept(71, True, rate=1e-4), swept(20, rate=1e-2), swept(75, rate=1e-3))
    (axes,) = sweep_curve(comparison, *comparison.grid.sweeps).figure.axes
    assert points(axes, "s") == [[[1e-4, 71], [1e-3, 75], [1e-2, 20]]] and axes.get_xscale() == "log"
    assert (points(axes, "o"), points(axes, "*")) == ([[[1e-4, 71]]], [[[1e-3, 75]]])
    assert "selected 71.00, oracle 75.00" in axes.get_title()


def test_a_grid_has_its_longest_field_on_the_axis_and_a_line_for_each_of_the_rest():
    settings = [swept(60 + steps + (kind == "b"), kind=kind, steps=steps) for kind in "ab" for steps in (1, 2, 3)]
    comparison = one(BEFORE, *settings)
    chart = sweep_curve(comparison, *comparison.grid.sweeps)
    assert points(chart.figure.axes[0], "D") == [[[1, 62], [2, 63], [3, 64]]]
    assert {"steps", "kind=a", "kind=b"} <= {*texts(chart)}


@pytest.mark.parametrize(
    ("values", "places", "logarithmic"),
    [
        ([100, 1, 10], [1, 10, 100], True),
        ([10, 40, 70, 100], [10, 40, 70, 100], False),
        ([0, 1e-4, 1e-2], [0, 1, 2], False),
        ([True, False], [0, 1], False),
        (["sgd", None, [1, 2]], [0, 1, 2], False),
        ([0.5], [0], False),
    ],
)
def test_values_are_placed_so_that_they_can_be_told_apart(values, places, logarithmic):
    ruler = Ruler.of(values)
    assert ([*ruler.places.values()], ruler.logarithmic) == (places, logarithmic)


def test_runs_with_other_numbers_of_shots_make_one_curve(tmp_path):
    cells = [with_shots(*each, k) for k in (4, 1) for each in (("source-only", 70, 0), ("finetune", 72 + k, k))]
    assert points(shots_curve(one(*cells, rows="shots")).figure.axes[0], "s") == [[[0, 70], [1, 73], [4, 76]]]
    page = write_report(cells, Store(tmp_path), tmp_path / "r.html", unopened).read_text()
    assert page.count("<h3>Dice against shots") == 1 and "No pictures for t: gone" in page


def test_a_matrix_has_sources_down_and_targets_across():
    scores = {("a", "a"): 80, ("a", "b"): 60, ("b", "a"): 70, ("b", "b"): 90}
    cells = [
        changed(cell(method, [hits + gain], target, study=changed(STUDY, source=source)), own=source == target)
        for (source, target), hits in scores.items()
        for method, gain in (("source-only", 0), ("m", 2))
    ]
    chart = matrix_map(one(*cells))
    before, after, _ = chart.figure.axes
    assert before.images[0].get_array().round(6).tolist() == [[80, 60], [70, 90]]
    assert before.images[0].get_clim() == after.images[0].get_clim() == pytest.approx((60, 92))
    assert "62.00\n+2.00" in texts(chart) and len(after.patches) == 2


def test_a_fall_in_a_distance_has_the_colour_of_a_rise_in_dice():
    distance = AddedMeasure(name="far", higher_is_better=False, fraction=False)
    pairs = (BEFORE, 9.0), (cell("m", [75, 75, 75]), 6.0)
    comparison = one(*(changed(each, measures=[distance], scores=each.scores | {"far": far}) for each, far in pairs))
    images = [gain_map(comparison, each).figure.axes[0].images[0] for each in (*comparison.scales, *comparison.extras)]
    assert [each.get_array().item() for each in images] == pytest.approx([5, -3])
    assert np.allclose(*(each.to_rgba(each.get_array()) for each in images))


def test_loss_terms_come_from_the_cells_and_from_the_models_that_their_methods_trained():
    cells = [
        changed(cell("m", [70], target), source_model="plain", curves={"m/entropy": [(1, value)]})
        for target, value in (("t", 1.0), ("u", 3.0))
    ]
    ours = ModelRecord(key="", study=STUDY, seed=0, methods=cells[0].methods, source_model="plain")
    models = [
        changed(ours, curves={"source/domain": [(1, 5.0)], "source/auc": [(1, 0.9)]}),
        changed(ours, curves={"source/domain": [(1, 7.0)]}, source_model="another"),
        changed(ours, curves={"source/domain": [(1, 9.0)]}, methods=[Component(name="other")]),
    ]
    chart = loss_terms({"m": cells}, models)
    assert [points(axes, "s") for axes in chart.figure.axes] == [[[[1, 5]]], [[[1, 2]]]]
    assert {"domain", "entropy"} <= {*texts(chart)} and "auc" not in texts(chart)


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_cannot_lead_a_file_elsewhere(tmp_path):
    names = [r"_../$\frac$ <b>", r"_..\$\frac$ <b>"]
    cells = [BEFORE, *(swept(71, True, name, rate=1) for name in names)]
    comparison = one(*cells)
    assert comparison.grid.sweeps[0].row.label in texts(sweep_curve(comparison, comparison.grid.sweeps[0]))
    page = write_report(cells, Store(tmp_path), tmp_path / "r.html", unopened).read_text()
    files = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.pdf"))
    assert files == sorted(re.findall(r'class="file">([^<]*)', page)) and len(files) == 4 and "<b>" not in page


def test_a_long_name_is_broken_into_lines_and_loses_nothing():
    name = "rescale+" + "x" * 30 + "+adabn+tent"
    lines = wrapped(name, 16).split("\n")
    assert "".join(lines) == name and max(map(len, lines)) == 16 and lines[0] == "rescale+"

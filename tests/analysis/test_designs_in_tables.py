"""Matrices, sweeps, shots and added measures, from records that are built by hand."""

import csv
import io
import shutil
import subprocess

import numpy as np
import pytest

import daseg
from daseg.analysis.comparison import comparisons
from daseg.analysis.filters import narrowed
from daseg.analysis.view import View
from daseg.core.errors import DasegError
from daseg.measures.base import Measure
from daseg.measures.confusion import Confusion
from daseg.reports.comparison_tables import main_table
from daseg.reports.run_table import run_tables
from daseg.reports.table import latex_of
from daseg.workspace.records import EXTERNAL, AddedMeasure, Choice, Component
from tests.analysis.test_compare import STUDY, cell

HITS = np.linspace(60, 80, 11)
"""Their Dice is 70."""
SETS = ("chase", "drive", "hrf")


class Largest(Measure):
    def summarise(self, image):
        return 0.0

    def reduce(self, summaries):
        return summaries.max()


def study(**changes):
    return STUDY.model_copy(update=changes)


def changed(made, **changes):
    return made.model_copy(update=changes)


def without(made, *ids):
    images = [image for image in made.images if image.id not in ids]
    dice = Confusion(*np.sum([image.confusions[0] for image in images], 0)).dice
    return changed(made, images=images, scores={"dice": dice})


def tent(rate, gain, target="t", selected=None, seed=0):
    choice = Choice(sweep="tent", values={"tent.rate": rate}, rule="entropy", selected=bool(selected))
    method = Component(name="tent", options={"rate": rate}, changed=("rate",))
    made = cell("tent", HITS + gain, target, seed)
    return changed(made, methods=[method], choice=None if selected is None else choice)


def measured(made, values, name="hd95"):
    images = [changed(image, summaries={name: [value]}) for image, value in zip(made.images, values, strict=True)]
    measure = AddedMeasure(name=name, higher_is_better=False, fraction=False)
    return changed(made, images=images, measures=[measure], scores=made.scores | {name: float(np.mean(values))})


def matrix():
    """Each source starts at another level, and Tent adds 1, 2 or 3. The diagonal has fewer images."""
    cells = []
    for level, source in enumerate(SETS, 1):
        for method, gain in (("source-only", 0), ("tent", level)):
            for target in SETS:
                made = cell(method, HITS - 10 * level + gain, target, study=study(source=source, source_data=source))
                cells.append(changed(without(made, "0", "1"), own=True) if target == source else made)
    return cells


def leave_one_out():
    return [
        cell(method, HITS + place + gain, target, study=study(source=",".join(s for s in SETS if s != target)))
        for place, target in enumerate(SETS)
        for method, gain in (("source-only", 0), ("cotta", 2))
    ]


def sweep():
    gains = {"chase": (1, 5, -9), "hrf": (4, 2, 3)}
    picked = {"chase": 1e-5, "hrf": 0.01}
    return [cell("source-only", HITS, target) for target in gains] + [
        tent(rate, gain, target, rate == picked[target])
        for target, each in gains.items()
        for rate, gain in zip((1e-5, 0.001, 0.01), each, strict=True)
    ]


def shots(reserved, *counts):
    """Seed 0 reserves the first images, and seed 1 the last."""
    cells = []
    for seed, order in enumerate(([*map(str, range(11))], [*map(str, range(10, -1, -1))])):
        for count in (0, *counts):
            made = cell("finetune" if count else "source-only", HITS + count, "t", seed, study(reserved=reserved))
            cells.append(changed(without(made, *order[:reserved]), shots=count))
    return cells


def compared(cells, **view):
    (comparison,) = comparisons(cells, view=View.of(**view))
    return comparison


def figures(cells, **view):
    return {(row["source"], row["method"], row["target"]): row for row in compared(cells, **view).flat()}


def printed(cells, paper=False, **view):
    table = main_table(compared(cells, **view), paper)
    names = table.text_columns
    return {" ".join(row[:names]): dict(zip(table.flat_header[names:], row[names:], strict=True)) for row in table.rows}


def test_a_matrix_is_one_table_whose_diagonal_is_outside_the_means():
    rows = printed(matrix())
    assert rows["drive tent"]["chase"] == "52.00 (+2.00*)" and rows["drive tent"]["mean"] == "52.00 (+2.00)"
    assert rows["drive tent"]["drive"] == "54.00 (+2.00) own" and rows["mean tent"]["mean"] == "52.00 (+2.00)"
    assert rows["mean tent"]["chase"] == "47.50 (+2.50)" and compared(matrix()).tests == 6
    assert figures(matrix())["hrf", "tent", "chase"]["images"] == 11
    assert printed(matrix(), rows="methods")["tent"]["hrf → chase"] == "43.00 (+3.00*)"
    (table,) = run_tables(matrix(), 2)
    assert [row[2] for row in table.rows if row[:2] == ["hrf", "tent"]] == [
        "chase",
        "drive",
        "mean, 2 of 2",
        "hrf (own)",
    ]
    assert table.rows[-1][:3] == ["all", "tent", "mean of 6"] and table.rows[-1][-1] == "+2.00"


def test_leave_one_out_is_one_table_and_unrelated_studies_are_not():
    assert printed(leave_one_out())["cotta"]["hrf"] == "74.00 (+2.00*)"
    assert ("chase,drive", "cotta", "hrf") in figures(leave_one_out())
    assert run_tables(leave_one_out(), 1)[0].rows[-1][:2] == ["cotta", "mean, 3 of 3"]
    unrelated = [cell("source-only", HITS, study=study(source=source)) for source in "ab"]
    assert len(comparisons([*matrix(), *leave_one_out(), *unrelated])) == 4
    assert [*printed(unrelated, rows="sources")] == ["a", "b", "mean"]


def test_architectures_stand_on_the_rows_and_meet_one_another():
    longer = Component(name="fast", options={"steps": 9}, changed=("steps",))
    unet = study(architecture=Component(name="unet"), recipe=longer)
    cells = [cell("source-only", HITS), cell("m", HITS + 1), cell("source-only", HITS - 5, study=unet)]
    cells.append(cell("m", HITS - 2, study=unet))
    gains = {
        against: printed(cells, rows="architectures", against=against)["unet m"]["t"]
        for against in (None, "wnet", "wnet: source-only")
    }
    assert [*gains.values()] == ["68.00 (+3.00*)", "68.00 (-3.00*)", "68.00 (-2.00*)"]


def test_any_row_may_be_the_reference_but_an_oracle():
    cells = [*sweep(), cell("m", HITS + 2, "chase")]
    rows = printed(cells, against="tent")
    assert [rows[name]["chase"] for name in ("source-only", "tent (selected)", "m")] == [
        "70.00 (-1.00*)",
        "71.00",
        "72.00 (+1.00*)",
    ]
    with pytest.raises(DasegError, match=r"Choose from: m, source-only, tent \(selected\)\."):
        compared(cells, against="nope")
    with pytest.raises(DasegError, match="is an oracle"):
        compared(cells, against="tent (oracle)")


def test_a_sweep_is_its_selected_row_beside_an_oracle():
    comparison, rows = compared(sweep()), printed(sweep(), paper=True)
    assert [*rows] == ["Source only", "Tent (selected)", "Tent (oracle)†"] and comparison.best == "tent (selected)"
    assert [(row["Mean"], row["Mean"].bold) for row in rows.values()][1:] == [
        ("72.00 (+2.00)", True),
        ("74.50 (+4.50)", False),
    ]
    assert comparison.tests == 2 == compared(sweep(), every_setting=True).tests
    assert [row["setting"] for row in comparison.flat()][2:] == ["rate=1e-05", "rate=0.01", "rate=0.001", "rate=1e-05"]
    assert "entropy, without the target's labels: rate=1e-05 for chase;" in " ".join(main_table(comparison).notes)
    assert [*printed(sweep(), every_setting=True)][3:] == [f"tent(rate={rate})" for rate in (1e-5, 0.001, 0.01)]
    assert ["tent (selected)", "hrf", "rate=0.01"] in [row[:3] for row in run_tables(sweep(), 2)[0].rows]


def test_a_sweep_whose_settings_all_failed_says_so():
    broken = [changed(tent(rate, 0, selected=False), error="deliberate", images=[], scores={}) for rate in (1, 2)]
    cells = [cell("source-only", HITS), *broken]
    assert "No setting of tent was selected for t" in main_table(compared(cells)).markdown()
    assert "tent(rate=2) on t failed: deliberate" in run_tables(cells, 1)[0].notes


def test_a_hand_made_sweep_is_not_ranked_by_target_score():
    cells = [cell("source-only", HITS), tent(100, 9), tent(3, 1), tent(20, 5), cell("m", HITS + 2)]
    comparison = compared(cells)
    assert [row.method for row in comparison.rows][1:] == ["m", "tent(rate=3)", "tent(rate=20)", "tent(rate=100)"]
    assert comparison.best == "m" and "--select" in " ".join(main_table(comparison).notes)
    assert [name for name, row in printed(cells, paper=True).items() if row["t"].bold] == ["m"]


def test_a_filter_takes_a_rows_label():
    assert [*printed(narrowed(sweep(), method="tent(rate=0.001)"))] == ["source-only", "tent(rate=0.001)"]
    assert narrowed(sweep(), method="tent (selected)") == sweep() == narrowed(sweep(), method=["tent"])
    assert {each.shots for each in narrowed(shots(3, 1, 3), method="finetune (3 shots)")} == {0, 3}


def test_shots_are_paired_by_seed_on_the_images_that_all_rows_have():
    few = figures(shots(1, 1))["s", "finetune (1 shot)", "t"]
    assert few["images"] == 10 and few["gain"] == pytest.approx(0.01) and few["p"] < 0.05
    both = shots(3, 3) + shots(1, 1)
    assert len(comparisons(both)) == 2
    rows = compared(both, rows="shots").flat()
    assert [(row["shots"], row["images"], row["seeds"]) for row in rows] == [(0, 8, 2), (1, 8, 2), (3, 8, 2)]
    assert [row["gain"] for row in rows[1:]] == pytest.approx([0.01, 0.03])


def test_held_out_results_stay_apart_and_another_tool_narrows_no_table_needlessly():
    held_out = without(cell("source-only", HITS, study=study(held_out=True)), "0")
    theirs = without(cell("theirs", HITS, study=study(architecture=Component(name=EXTERNAL))), "0")
    plain, apart = map(main_table, comparisons([cell("source-only", HITS), held_out, theirs]))
    assert plain.title != apart.title and (len(plain.rows), len(apart.rows)) == (1, 2)
    assert ["Held out" in table.markdown() for table in (plain, apart)] == [False, True]


def test_a_recalibrated_row_is_marked():
    cells = [cell("source-only", HITS), changed(cell("m", HITS), recalibrated=True)]
    for table in (main_table(compared(cells)), *run_tables(cells, 1)):
        assert table.rows[-1][0] == "m§" and any(note.startswith("§") for note in table.notes)


def test_an_added_measure_keeps_its_unit_and_its_direction():
    distances = np.arange(11.0) + 10
    cells = [measured(cell("source-only", HITS), distances), measured(cell("far", HITS + 2), distances + 3)]
    cells += [measured(cell("near", HITS + 1), distances - 2), without(cell("lacking", HITS), "10")]
    rows = printed(cells, paper=True, measure="hd95")
    assert [(name, row["t"]) for name, row in rows.items()][1:3] == [
        ("near", "12.50 (-2.00*)"),
        ("far", "17.50 (+3.00*)"),
    ]
    assert rows["near"]["t"].bold and printed(cells)["near"]["mean HD95↓"] == "12.50 (-2.00)"
    assert printed(cells, measure="dice,hd95")["far"]["t HD95↓"] == "17.50*"
    assert (compared(cells).tests, compared(cells, measure="dice,hd95").tests) == (3, 5)
    for table in (main_table(compared(cells)), *run_tables(cells, 1)):
        assert any("lacking" in note and "--measures 'hd95'" in note for note in table.notes)
    with pytest.raises(DasegError, match="--measures 'betti'"):
        compared(cells, measure="betti")


def test_a_measure_with_its_own_reduce_is_taken_on_shared_images_and_not_tested():
    name = "tests.analysis.test_designs_in_tables:Largest"
    cells = [measured(cell("source-only", HITS), range(11), name)]
    cells.append(changed(measured(without(cell("m", HITS), "10"), range(10), name), scores={name: 9.0}))
    assert [(row["value"], row["p"]) for row in compared(cells, measure=name).flat()] == [(9, None), (9, None)]


def test_latex_has_a_papers_names_signs_and_labels():
    start = study(source="drive", weights="best.safetensors 0123456789ab")
    cells = [
        cell(name, HITS + gain, target, study=each)
        for each in (start, changed(start, source_data="fedcba98"))
        for name, gain in (("source-only", 0), ("cotta", -1), ("my.module:My_Net", 1))
        for target in ("chase", "clinic@3f2a9c")
    ]
    text = latex_of(main_table(each, paper=True) for each in comparisons(cells))
    assert all(each in text for each in ("W-Net trained on DRIVE", "CHASE-DB1", "\nCoTTA &", "\nMy\\_Net &"))
    assert "($-$1.00" in text and text.count(r"\textbf{71.00}") == 6 == text.count(r"\textbf")
    assert r"\label{tab:dice-wnet-drive}" in text and r"\label{tab:dice-wnet-drive:2}" in text
    assert not any(each in text for each in ("0123456789ab", "fedcba98", "3f2a9c", "`", "& -- &"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_every_kind_of_table_compiles_within_the_text_width(tmp_path):
    kinds = [compared(matrix()), compared(matrix(), rows="methods"), compared(shots(3, 1, 3), rows="shots")]
    kinds.append(compared([measured(each, range(11)) for each in sweep()], measure="dice,hd95"))
    body = latex_of(main_table(each, paper=True) for each in kinds)
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "t.tex"], cwd=tmp_path, check=True)
    assert "Overfull" not in (tmp_path / "t.log").read_text(errors="replace")


def test_the_command_and_the_function_take_the_same_options(run, cli):
    run("--method", "histmatch")
    words = ("--measure", "dice,auc", "--against", "histmatch", "--targets", "away", "--format", "csv")
    rows = [*csv.DictReader(io.StringIO(cli("compare", *words, "--columns", "measure,method,gain").out))]
    frame = daseg.compare(measure=["dice", "auc"], against="histmatch", targets="away")
    assert [float(row["gain"]) for row in rows if row["gain"]] == frame.gain.dropna().tolist()
    assert frame.dropna(subset="gain").method.tolist() == ["source-only"] * 2
    assert "| method | mean | away |\n" in cli("compare", "--columns", "mean,away", "--format", "markdown").out
    assert "Choose from: away, cost" in cli.refusal("compare", "--columns", "nope")
    assert "architectures" in cli.refusal("report", "--rows", "nope")


def test_a_sweep_on_one_source_of_a_matrix_neither_takes_a_rows_cells_nor_passes_for_a_whole_mean():
    choice = Choice(sweep="tent", values={"tent.rate": 0.001}, rule="entropy", selected=True)
    cells = [changed(each, choice=choice) if each.methods and each.study.source == "hrf" else each for each in matrix()]
    rows = printed(cells)
    assert rows["mean tent"] == printed(matrix())["mean tent"] and "(2 of 6)" in rows["mean tent (selected)"]["mean"]
    partial, _oracle = [row for row in main_table(compared(cells), paper=True).rows if "(2 of 6)" in row[-1]]
    assert not any(getattr(each, "bold", False) for each in partial)


def test_a_sweep_has_no_oracle_by_a_measure_that_some_settings_lack():
    cells = [measured(cell("source-only", HITS), HITS), tent(1, 5, selected=True), tent(2, -9, selected=False)]
    cells[2] = measured(cells[2], HITS)
    assert not any("oracle" in name for name in printed(cells, measure="hd95"))

"""Held-out targets, shots, designs over several sets, and sets that are given by their path."""

import shutil

import pytest

import daseg
from daseg.analysis.current import Results
from daseg.core.errors import DasegError
from daseg.core.places import home
from daseg.datasets.catalog import Catalog
from daseg.datasets.phantoms import Camera, write_phantoms
from daseg.study.experiment_file import ExperimentFile
from daseg.study.jobs import with_parents
from daseg.study.request import Request, merged_request
from daseg.study.runner import Runner
from daseg.workspace.store import Store
from tests.support.layouts import write_layouts


@pytest.fixture(scope="module")
def _eyes(tmp_path_factory):
    root = write_phantoms(tmp_path_factory.mktemp("eyes"), 12, Camera(size=64, calibre=4), 7)
    rows = [f"images/{n:02}.png,labels/{n:02}.png,person-{(n + 1) // 2}" for n in range(1, 13)]
    (root / "list.csv").write_text("\n".join(["image,label,subject", *rows]))
    return root


@pytest.fixture
def eyes(_eyes, small_sets):
    """The manifest of both eyes of six people."""
    return shutil.copytree(_eyes, small_sets / "eyes") / "list.csv"


def planned(**asked):
    return Runner.open().plan(Request(**asked))


def subjects(samples):
    return {sample.subject for sample in samples}


def test_held_out_adapts_to_other_subjects_than_it_scores(eyes):
    usual, apart = (planned(source="home", targets=eyes, held_out=each).cells for each in (False, True))
    assert len(usual[-1].target.photos) == len(usual[-1].target.scored) == 12
    assert [(len(job.target.photos), len(job.target.scored)) for job in apart] == [(2, 2), (6, 6)]
    assert not any(subjects(job.target.photos) & subjects(job.target.scored) for job in apart)
    assert apart[-1].study.title.endswith("held-out") and apart[-1].parent.key == usual[-1].parent.key


@pytest.mark.parametrize("held_out", [False, True])
def test_shots_are_nested_drawn_by_seed_and_scored_in_no_cell(eyes, held_out):
    asked = {"method": "adabn+finetune", "shots": "0,1,3", "seeds": range(3), "controls": True}
    jobs = planned(source="home", targets=eyes, held_out=held_out, **asked).cells
    assert not any(job.granted for job in jobs if job.target.own)
    draws = set()
    for seed in range(3):
        cells = [job for job in jobs if job.parent.seed == seed and not job.target.own]
        one, three = (job.granted for job in cells if job.granted)
        assert len(three) == 3 and one == three[:1] and any(job.oracle for job in cells)
        assert not any(subjects(three) & subjects(job.target.scored) for job in cells)
        assert len({job.target.scored for job in cells if not job.oracle}) == 1
        assert len(cells[0].target.scored) == (6 if held_out else 12 - 2 * len(subjects(three)))
        draws.add(three)
    assert len(draws) == 3


@pytest.mark.parametrize(
    ("method", "shots", "rows"),
    [
        ("source-only", 2, {("finetune", 2)}),
        ("adabn,tent", 1, {("adabn", 0), ("tent", 0), ("adabn+finetune", 1), ("finetune+tent", 1)}),
        ("rescale+finetune,adabn", 1, {("rescale+finetune", 1), ("adabn", 0)}),
        ("rescale+finetune", "0,1", {("rescale+finetune", 1), ("rescale", 0)}),
    ],
)
def test_shots_go_to_the_chains_that_use_labels(eyes, method, shots, rows):
    cells = [job.cell() for job in planned(source="home", targets=eyes, own=False, method=method, shots=shots).cells]
    assert {(cell.method, cell.shots) for cell in cells} == {("source-only", 0), *rows}


def test_every_seed_and_number_of_shots_stays_current_until_a_granted_label_changes(brief, eyes):
    asked = {"targets": eyes, "own": False, "held_out": True, "shots": [1, 2], "method": "finetune(steps=1)"}
    cells = brief(**asked, seeds=[0, 1])
    assert cells.shots.tolist() == [0, 1, 2] * 2 and not cells.error.any() and not Results.of(Store()).outdated
    second = planned(source="home", **asked).cells[-1].granted[1].label
    shutil.copy(eyes.parent.parent / "away/labels/01.png", second)
    assert [key in Results.of(Store()).outdated for key in cells.key[:3]] == [False, False, True]
    assert (brief(**asked).key == cells.key[:3]).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("asked", "pairs"),
    [
        ({"design": "matrix", "source": "home,away"}, {"home>home", "home>away", "away>home", "away>away"}),
        ({"design": "matrix", "targets": "home,away", "own": False}, {"home>away", "away>home"}),
        ({"design": "matrix", "source": "home,away", "targets": "far", "own": False}, {"home>far", "away>far"}),
        ({"design": "leave-one-out", "targets": "home,away,far"}, {"away,far>home", "home,far>away", "home,away>far"}),
    ],
)
def test_a_design_pairs_its_sets_and_trains_each_source_once(eyes, asked, pairs):
    Catalog().add("far", eyes)
    cells = planned(method="adabn", **asked).cells
    assert {f"{job.study.source}>{job.target.name}" for job in cells} == pairs and len(cells) == 2 * len(pairs)
    assert len({job.parent.key for job in cells}) == len({pair.partition(">")[0] for pair in pairs})


def test_the_sources_own_split_is_skipped_unless_it_is_named(small_sets):
    for targets, scored in (("away", ["away"]), ("away,home", ["home", "away"])):
        assert [job.target.name for job in planned(source="home", targets=targets, own=False).cells] == scored


@pytest.mark.parametrize(
    "asked",
    [
        {"method": "fda+adabn+finetune", "sweep": "adabn.share=0,1", "shots": "0,1,2", "held_out": True},
        {"design": "matrix", "method": "tent(rate=0.5)", "controls": True, "measures": "hd95", "own": False},
    ],
)
def test_each_jobs_origin_plans_that_job_from_any_folder(eyes, monkeypatch, asked):
    monkeypatch.chdir(eyes.parent.parent)
    plan = planned(source="./home", targets="eyes/list.csv", **asked)
    monkeypatch.chdir(eyes.parent)
    for job in with_parents(plan.cells):
        again = Runner.open().plan(merged_request(plan.origin(job).request))
        assert job.key in {each.key for each in with_parents(again.cells)}, job.label


def test_folders_of_one_name_are_two_sets_and_need_no_registering(brief, small_sets, cli):
    folders = [shutil.copytree(small_sets / "away", small_sets / each / "drive") for each in ("a, b", "c")]
    names = brief(targets=",".join(map(str, folders)), own=False).target.tolist()
    assert len({*names}) == 2 and all(name.startswith("drive@") for name in names)
    assert len(daseg.load_results()) == 2 and sorted(Catalog().registered) == ["away", "home"]
    assert "absent does not exist" in cli.refusal("run", "--source", "home", "--targets", small_sets / "absent")


def test_a_known_sets_folder_is_read_by_its_own_reader(tmp_path):
    write_layouts(tmp_path, ["chase"])
    known = Catalog(tmp_path).find("chase")
    assert Catalog().find(str(known.root)).records == known.records


def test_an_own_set_stays_readable_when_a_reader_takes_its_name(small_sets):
    with pytest.raises(DasegError, match="holds no images that can be read as 'retcam'"):
        Catalog().add("retcam", small_sets / "away")
    registrations = home() / "datasets.json"
    registrations.write_text(registrations.read_text().replace('"away":', '"retcam":'))
    assert len(Catalog().find("retcam").records) == 2


def test_paths_in_a_file_are_relative_to_it_and_a_name_wins(eyes, small_sets):
    (small_sets / "e.toml").write_text('source = "home"\ntargets = "eyes/list.csv"\nsave-predictions = "maps"')
    (request,) = ExperimentFile.read(small_sets / "e.toml").run
    assert (request.source, request.targets, request.save_predictions) == (("home",), (str(eyes),), small_sets / "maps")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"targets": "home", "shots": 1}, "needs a target other than the source"),
        ({"design": "leave-one-out"}, "needs two sets or more"),
    ],
)
def test_a_design_that_cannot_be_honoured_is_refused(small_sets, asked, message):
    with pytest.raises(DasegError, match=message):
        planned(source="home", **asked)

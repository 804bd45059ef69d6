"""An output folder loses no file, and holds each photograph's files from one run."""

import csv
import errno
import itertools
import json
import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch

import daseg
from daseg.clinic import outputs, review
from daseg.clinic.segment import Segmentation
from daseg.core.errors import DasegError
from daseg.datasets.own_outputs import without_predictions
from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.decode import read_picture
from daseg.images.overlay import png
from daseg.inference.model import Model, StoredMethod
from tests.support.commands import unless_given
from tests.support.layouts import save

FORMATS = Path(__file__).parents[1] / "formats"
EYES = [make_phantom(seed, Camera(size=64, calibre=4)).pixels for seed in range(6)]
REPORTS = {"results.csv", "review.html"}


@pytest.fixture(autouse=True)
def no_search(monkeypatch):
    monkeypatch.setattr("daseg.Predictor.size_for", lambda self, photo: photo.size)


@pytest.fixture(scope="module")
def models(model_file, tmp_path_factory):
    other, path = Model.load(model_file), tmp_path_factory.mktemp("other") / "other.safetensors"
    other.network.refine.head.bias.data += 1
    other.save(path)
    return model_file, path


@pytest.fixture
def predict(cli, tmp_path, model_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pixels in (("A/OD.png", EYES[0]), ("A/OS.png", EYES[1]), ("B/OD.png", EYES[2]), ("C/c.png", EYES[3])):
        save(tmp_path / name, pixels)

    def predict(*words, **expect):
        usual = [*unless_given(words, "-o", "masks"), *unless_given(words, "--model", model_file)]
        return cli("predict", *usual, *words, **expect)

    return predict


@pytest.fixture
def segmented(monkeypatch):
    calls, segment = [], Segmentation.of
    monkeypatch.setattr(Segmentation, "of", lambda *args: calls.append(1) or segment(*args))
    return calls


def files(folder="masks"):
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and ".daseg" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def table():
    return {row["file"]: row for row in csv.DictReader(Path("masks/results.csv").read_text("utf-8-sig").splitlines())}


def test_another_patients_photograph_of_the_same_name_is_refused(predict):
    predict("A")
    before = files()
    assert "other photographs with the same names: 1 file (OD.png)" in predict("B", status=1).err
    assert files() == before
    Path("masks/OD.png").unlink()
    predict("B")
    assert files()["OD.png"] != before["OD.png"]


def test_earlier_masks_keep_their_rows_and_are_named(predict, models):
    predict("A")
    assert "not given: 2 files (OD.png, OS.png)" in predict("C", "--model", models[1]).out
    assert {file: (row["model"], "earlier run" in row["note"]) for file, row in table().items()} == {
        "c.png": ("other.safetensors", False),
        "OD.png": ("phantom.safetensors", True),
        "OS.png": ("phantom.safetensors", True),
    }
    assert files()["review.html"].count(b"<img") == 1


def test_the_mask_of_a_photograph_that_now_fails_is_named(predict):
    predict("A")
    os.truncate("A/OD.png", 99)
    assert "Kept from an earlier run: OD.png" in predict("A", status=1).err and "OD.png" in files()


def test_a_moved_photograph_is_still_itself(predict, segmented):
    predict("A")
    Path("A").rename("moved")
    predict("moved")
    assert len(segmented) == 2
    save(Path("moved/OD.png"), EYES[4])
    predict("moved")
    assert len(segmented) == 3


def test_a_new_run_leaves_none_of_the_last_ones_files(predict, models):
    assert "replace" not in predict("A", "--probabilities", "--overlays").out
    assert "an earlier release: 2 of 2" in predict("A", "--model", models[1]).out
    assert {*files()} == {"OD.png", "OS.png", *REPORTS}
    predict("A", "C")
    assert {*files()} == {"A/OD.png", "A/OS.png", "C/c.png", *REPORTS}


@pytest.mark.parametrize("file", ["OD.png", "OD.probability.png", "OD.overlay.jpg"])
@pytest.mark.parametrize("length", [0, 2, 150])
def test_a_file_cut_short_is_made_again(predict, file, length):
    predict("A", "--probabilities", "--overlays")
    whole = files()
    os.truncate(f"masks/{file}", length)
    predict("A", "--probabilities", "--overlays")
    assert files() == whole


def test_a_corrected_mask_is_noted_and_shown(predict):
    predict("A")
    page = files()["review.html"]
    save(Path("masks/OD.png"), np.eye(64, dtype=bool))
    predict("A")
    assert ["was changed" in row["note"] for row in table().values()] == [True, False]
    old, new = ({*review._THUMBNAIL_IN_PAGE.findall(each)} for each in (page, files()["review.html"]))
    assert len(new) == 2 and len(old & new) == 1


def test_only_the_review_page_holds_pictures(predict, tmp_path, segmented, monkeypatch):
    monkeypatch.setattr(review, "_PICTURED", 2)
    assert "holds pictures of the photographs" in predict("A", "C").out
    first = files()
    assert first["review.html"].count(b"<img") == 2
    assert {path.name for path in Path("masks/.daseg").iterdir()} <= {"journal.jsonl", "lock"}
    assert str(tmp_path.parent).encode() not in Path("masks/.daseg/journal.jsonl").read_bytes() + b"".join(
        first.values()
    )
    Path("masks/review.html").unlink()
    predict("A", "C")
    assert files() == first and len(segmented) == 3
    monkeypatch.setattr("daseg.clinic.pipeline.read_picture", None)  # the page has them all, so nothing is decoded
    predict("A", "C")
    assert files() == first


def test_a_picture_that_a_killed_run_was_writing_is_removed(predict):
    predict("A")
    for name in (f".{'0a' * 16}.partial", ".mine.partial"):
        Path("masks", name).write_bytes(b"half")
    predict("A")
    assert [name for name in files() if name.endswith("partial")] == [".mine.partial"]


def test_photographs_in_a_folder_that_was_once_an_output_are_segmented(predict, model_file):
    daseg.predict("A", "C/visit", model=model_file, overlays=True)
    save(Path("C/visit/new.png"), EYES[4])
    save(Path("C/visit/OD.png"), EYES[5])
    save(Path("C/visit/OS.png"), np.eye(64, dtype=bool))
    predict("C")
    assert {*table()} == {"c.png", "visit/new.png", "visit/OD.png"}


def test_pictures_are_known_by_content_and_other_files_are_counted(predict):
    shutil.copy("A/OD.png", "C/IM000001")
    Path("C/notes.txt").write_text("left eye")
    assert "Skipped, since they are not pictures: 1 file (notes.txt)" in predict("C").out
    assert table()["IM000001"]["mask"] == "IM000001.png"


@pytest.mark.parametrize(("name", "cause"), [(os.fsdecode(b"M\xfcller"), "not UTF-8"), ("n" * 245, "too long")])
def test_a_name_that_cannot_be_written_fails_alone(predict, name, cause):
    shutil.copy("A/OD.png", f"C/{name}.png")
    assert cause in predict("C", "--probabilities", status=1).err
    assert [row["status"] == "failed" for row in table().values()] == [False, True]
    assert {*files()} == {"c.png", "c.probability.png", *REPORTS}


def test_running_out_of_memory_fails_that_row_alone(predict, monkeypatch):
    save(Path("A/huge.png"), EYES[0].repeat(2, 0).repeat(2, 1))

    def size_for(self, photo):
        return photo.size if photo.size < 100 else len(torch.empty(2**60, dtype=torch.uint8))

    monkeypatch.setattr("daseg.Predictor.size_for", size_for)
    assert "huge.png: RuntimeError" in predict("A", status=1).err
    assert [file for file, row in table().items() if row["status"] == "failed"] == ["huge.png"]


def test_a_full_disk_stops_the_run(predict, monkeypatch):
    tried = []

    def full(path, data):
        tried.append(path)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(outputs, "write_atomically", full)
    assert "No space" in predict("A", status=1).err and len(tried) == 1


def test_one_thread_and_two_write_the_same_bytes(tmp_path, model_file, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(review, "_PICTURED", 3)
    for number, pixels in enumerate(EYES):
        save(tmp_path / f"in/{number}.png", pixels.repeat(2 - number % 2, 0).repeat(2 - number % 2, 1))
    (tmp_path / "in/2b.jpg").touch()
    before, written = torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            out = tmp_path / str(threads)
            daseg.predict(tmp_path / "in", out, model=model_file, probabilities=True, overlays=True)
            written.append((files(out), (out / ".daseg/journal.jsonl").read_bytes()))
    finally:
        torch.set_num_threads(before)
    assert written[0] == written[1] and len(written[0][0]) == 20


@pytest.fixture(params=["1", "2", "3"])
def stored(request, predict):
    """A folder of each format, made from `phantom.png`."""
    shutil.copytree(FORMATS / request.param / "masks", "masks")
    Path("P").mkdir()
    return Path(shutil.copy(FORMATS / "1/phantom.png", "P"))


def test_a_stored_folder_is_taken_over(predict, stored):
    save(Path("masks/.daseg/thumbnails/0123.jpg"), EYES[0])
    old = files()["phantom.png"]
    predict("C")
    assert files()["phantom.png"] == old and "earlier run" in table()["phantom.png"]["note"]
    assert not Path("masks/.daseg/thumbnails").exists()
    assert "an earlier release: 1 of 1" in predict(stored, "--flips").out
    assert files()["phantom.png"] != old


@pytest.mark.parametrize("stored", ["1"], indirect=True)
@pytest.mark.parametrize("inverted", [False, True])
def test_a_mask_that_was_corrected_in_format_1_stays_and_has_its_row(predict, stored, segmented, inverted):
    path, original = Path("masks/phantom.png"), files()["phantom.png"]
    mask = read_picture(path)[..., 0] > 0
    mask[70:90, 70:90] = True
    corrected = save(path, mask ^ inverted).read_bytes()
    for _ in range(2):
        assert "replace" not in predict(stored, "--overlays").out
        assert files()["phantom.png"] == corrected and "phantom.overlay.jpg" in files() and len(segmented) == 1
        assert table()["phantom.png"]["mask"] == "phantom.png" and "was changed" in table()["phantom.png"]["note"]
    assert "not as daseg wrote it" in predict(stored, "--flips", status=1).err
    assert without_predictions([path]) == [path]
    path.write_bytes(original)
    assert without_predictions([path]) == []


@pytest.mark.parametrize("stored", ["1"], indirect=True)
def test_a_blanked_mask_of_format_1_is_not_taken_for_this_eyes(predict, stored):
    blank = save(Path("masks/phantom.png"), np.zeros(read_picture(stored).shape[:2], bool)).read_bytes()
    assert "another photograph" in predict(stored, status=1).err and files()["phantom.png"] == blank


def test_a_row_of_an_earlier_format_is_judged_again_and_its_corrected_mask_stays(predict, segmented):
    predict("A")
    fresh, journal = table(), Path("masks/.daseg/journal.jsonl")
    lines = [json.loads(line) for line in journal.read_text().strip().splitlines()]
    for line in lines:
        del line["basis"]
        line["row"] = dict([*line["row"].items()][:8])
    journal.write_text("\n".join(json.dumps(line | {"format": 2}) for line in lines))
    save(Path("masks/OD.png"), np.eye(64, dtype=bool))
    before = files()
    for _ in range(2):
        predict("A")
        assert len(segmented) == 4 and all(files()[name] == before[name] for name in ("OD.png", "OS.png"))
        assert table()["OS.png"] == fresh["OS.png"] and "was changed" in table()["OD.png"]["note"]
        assert table()["OD.png"]["estimated_dice"] == fresh["OD.png"]["estimated_dice"] != ""


def test_a_model_that_learns_hashes_each_photograph_once(predict, model, monkeypatch):
    model.with_settings(online=StoredMethod(name="tent")).save(Path("tent.safetensors"))
    hashed = []
    monkeypatch.setattr("daseg.clinic.inputs.digest", lambda data: hashed.append(data) or outputs.digest(data))
    predict("A", "--model", "tent.safetensors")
    whole = files()
    Path("masks/OS.png").unlink()
    predict("A", "--model", "tent.safetensors")
    assert files() == whole and len(hashed) == 4


@pytest.mark.parametrize(
    ("stored", "refusal"),
    [("1", "mask of another photograph"), ("2", "not as daseg wrote it"), ("3", "not as daseg wrote it")],
    indirect=["stored"],
)
def test_a_stored_folder_keeps_its_protection(predict, stored, refusal):
    old, pixels = files()["phantom.png"], read_picture(stored)
    save(Path("Q/phantom.png"), make_phantom(9, Camera(size=len(pixels), calibre=5)).pixels)
    assert "other photograph" in predict("Q", status=1).err and files()["phantom.png"] == old
    theirs = save(Path("masks/phantom.png"), np.eye(len(pixels), dtype=bool)).read_bytes()
    assert refusal in predict(stored, "--flips", status=1).err and files()["phantom.png"] == theirs


def test_maps_that_format_1_left_behind_are_removed(predict):
    predict("C", "--probabilities")
    fingerprints = outputs.OutputFolder(Path("masks")).entries["c"].files
    for name in REPORTS:
        Path("masks", name).unlink()
    claims = (fingerprints, {"c.png": fingerprints["c.png"]})
    lines = (f'{{"name": "c", "files": {claim}, "format": 1}}'.replace("'", '"') for claim in claims)
    Path("masks/.daseg/journal.jsonl").write_text("\n".join(lines))
    predict("C")
    assert {*files()} == {"c.png", *REPORTS}


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_runs_and_edits_loses_a_file_or_mixes_runs(predict, models, monkeypatch, seed):
    rng, expected, theirs = random.Random(seed), {}, {}
    runs = [{"model": model, "probabilities": extra, "overlays": extra} for model in models for extra in (False, True)]
    for number, run in enumerate(runs):
        daseg.predict(["A", "B", "C"], f"fresh{number}", **run)
        for file, data in files(f"fresh{number}").items():
            expected.setdefault((file.split(".")[0], number), set()).add(data)
    photographs, write = ["A/OD", "A/OS", "B/OD", "C/c"], outputs.write_atomically

    def outputs_of(photograph):
        return {*files().values()} & set().union(*(expected[photograph, run] for run in range(len(runs))))

    def interrupted_after(count):
        calls = itertools.count()

        def writing(path, data):
            if next(calls) == count:
                raise KeyboardInterrupt
            write(path, data)

        return writing

    for step in range(30):
        action, present = rng.random(), sorted(files())
        if action < 0.35 and present:
            file = rng.choice(present)
            theirs.pop(file, None)
            if action < 0.15:
                Path("masks", file).unlink()
            elif action < 0.25:
                os.truncate(Path("masks", file), 0)
            else:
                theirs[file] = png(np.full((4, 4), step, np.uint8))
                Path("masks", file).write_bytes(theirs[file])
            continue
        given, number = rng.sample("ABC", rng.choice([1, 1, 2])), rng.randrange(len(runs))
        before, rows = {each: outputs_of(each) for each in photographs}, None
        monkeypatch.setattr(outputs, "write_atomically", interrupted_after(rng.randrange(10)))
        with suppress(KeyboardInterrupt, DasegError):
            rows = daseg.predict(given, "masks", **runs[number])
        assert theirs.items() <= files().items()
        for each in photographs:
            now = outputs_of(each)
            assert any(now <= expected[each, run] for run in range(len(runs)))
            assert each[0] in given or now == before[each]
            assert now or rows is None or not before[each]
        for row in [] if rows is None else rows.itertuples():
            if row.status != "failed" and "changed" not in row.note:
                each = (row.file if len(given) > 1 else f"{given[0]}/{row.file}").removesuffix(".png")
                assert outputs_of(each) == expected[each, number] and files()[row.mask] in expected[each, number]

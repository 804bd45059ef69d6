import pytest
from openpyxl import Workbook

from daseg.core.errors import DasegError
from daseg.datasets.manifest import list_manifest


@pytest.fixture
def listed(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.png").touch()

    def listed(text):
        (tmp_path / "m.csv").write_text(text)
        return list_manifest(tmp_path / "m.csv").records

    return listed


@pytest.mark.parametrize(
    "column", ["patient_id", "Patient ID", "PatientID", "Subject No.", "participant", "pid", "anon_patient_id"]
)
def test_subjects_by_any_usual_name(listed, column):
    records = listed(f"image,patient_age,{column},patient_notes\na.png,5,P1,x\nb.png,6,p1,y\nc.png,7,P2,z")
    assert [record.subject for record in records] == ["P1", "P1", "P2"]


def test_a_whole_number_is_one_subject_however_written(listed):
    assert [record.subject for record in listed("image,pid\na.png,7\nb.png,7.0\nc.png,7.01")] == ["7", "7", "7.01"]


def test_the_plain_name_of_a_column_wins(listed):
    (record,) = listed("filename,image,patient_id,subject\nx,a.png,1,2")
    assert (record.image.name, record.subject) == ("a.png", "2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,patient_id,split\na.png,7,train\nb.png,7,test", "'7' is in both train and test"),
        ("image,patient_id,split\na.png,7,\nb.png,7,val", "'7' is in both train and val"),
        ("image,patinet_id\na.png,7", "Did you mean 'subject'"),
        ("image,patient_id,subject_id\na.png,7,8", "'patient_id' and 'subject_id'"),
    ],
)
def test_subjects_never_leak_in_silence(listed, text, cause):
    with pytest.raises(DasegError, match=cause):
        listed(text)


@pytest.mark.parametrize(
    "text", ["image;label;Age, years\na.png;b.png;5", "Image, left eyes\nimage;label\na.png;b.png"]
)
def test_other_separators_in_and_above_the_header(listed, text):
    assert [(record.image.name, record.labels["1st"].name) for record in listed(text)] == [("a.png", "b.png")]


def test_a_workbook(listed, tmp_path):
    workbook = Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("eyes")
    for row in (["Our eyes"], [], [None, "Image", "Label", "Patient ID"], [None, "a.png", "b.png", 7]):
        sheet.append(row)
    workbook.save(tmp_path / "m.xlsx")
    assert list_manifest(tmp_path / "m.xlsx").records == listed("image,label,subject\na.png,b.png,7")
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "m.xlsx")
    with pytest.raises(DasegError, match="several sheets: eyes, eyes Copy"):
        list_manifest(tmp_path / "m.xlsx")

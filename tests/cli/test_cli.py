import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_command_the_citation_and_the_changelog_name_one_version(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert cli("--version").out == f"daseg {version}\n"
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_list_shows_options_with_their_defaults(cli):
    out = cli("list").out
    assert all(text in out for text in ("wnet:", "steps=1000", "Needs the source images", "uoa-dr", "wnet-fundus"))
    assert "Problems" not in out


def test_the_demo_says_it_is_synthetic_and_ends_with_a_report(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "daseg.cli.demo.SETTINGS", {"fast": {"steps": 20, "patch": 32, "vessel_width": 2}, "pseudolabel": {"steps": 2}}
    )
    result = cli("demo", "--workspace", tmp_path / "demo", "--json")
    assert len({cell["target"] for cell in result.cells}) == 4 and all(cell["synthetic"] for cell in result.cells)
    assert len([cell for cell in result.cells if cell["selected"] is not None]) == 3 * 4
    assert result.err.strip().endswith("report.html") and "synthetic" in (tmp_path / "demo/report.html").read_text()
    monkeypatch.setattr("daseg.reports.page.write_report", lambda *_: "")
    assert "synthetic" in cli("demo", "--workspace", tmp_path / "demo").out


def test_a_table_is_not_written_under_another_formats_suffix(cli, tmp_path):
    assert "cannot be written as '.xlsx'" in cli.refusal("compare", "-o", tmp_path / "table.xlsx")

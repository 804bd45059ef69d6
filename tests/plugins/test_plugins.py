import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from daseg.core import registry
from daseg.workspace.store import Store
from tests.support.commands import QUICK

EXAMPLE = Path(__file__).parents[2] / "examples/daseg-lesions"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the path that packages are installed into, and forgotten with."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    yield folder
    forget()


def forget():
    registry._installed.cache_clear()
    importlib.invalidate_caches()
    for name in [name for name in sys.modules if name.startswith("daseg_")]:
        del sys.modules[name]


def install(site, *projects):
    copies = [shutil.copytree(project, site.parent / "sources" / project.name) for project in projects]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--target", site, *copies],
        check=True,
    )
    forget()


def register(site, package, name, code):
    info = site / f"{package}-1.2.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text(f"[daseg.methods]\n{name} = {package}:Mine\n")
    (site / f"{package}.py").write_text(code)
    forget()


def test_scaffolds_install_list_check_and_run(cli, run, site, tmp_path, phantom_folders):
    kinds = {
        "method": "my-idea",
        "architecture": "my-net",
        "dataset": "my-set",
        "recipe": "my-plan",
        "measure": "my-score",
    }
    for kind, name in kinds.items():
        cli("new", kind, name, "-o", tmp_path / name)
    install(site, *(tmp_path / name for name in kinds.values()))
    listing = cli("list").out
    for name in kinds.values():
        assert f"{name} (daseg-{name} 0.1.0)" in listing and "FAILED" not in cli("check", name).out
    cli("data", "add", "my-set", phantom_folders["away"])
    words = ("--arch", "my-net", "--targets", "my-set", "--method", "histmatch+my-idea", "--set", "my-idea.steps=2")
    cell = Store().cell(run(*words, "--json").cell("histmatch+my-idea", "my-set")["key"])
    assert (cell.methods[1].package, cell.methods[1].version, cell.methods[1].options["steps"]) == (
        "daseg-my-idea",
        "0.1.0",
        2,
    )
    assert "exists already" in cli.refusal("new", "method", "my-idea")
    assert "exists already" in cli.refusal("new", "recipe", "my-net")
    brief = [each.replace("fast.", "my-plan.") for each in QUICK]
    words = ("--recipe", "my-plan", "--arch", "my-net", "--measures", "my-score", *brief, "--json")
    cell = Store().cell(run(*words, quick=False).cell()["key"])
    assert (cell.study.recipe.package, cell.study.recipe.version) == ("daseg-my-plan", "0.1.0")
    assert 0 < cell.scores["my-score"] < cell.scores["dice"]


def test_the_listing_says_when_a_method_acts(cli):
    lines = cli("list").out.splitlines()
    (tent,), (method, measure) = ([each for each in lines if each.startswith(f"  {n}: ")] for n in ("tent", "cldice"))
    assert "Adapts online, continually." in tent
    assert "Trains from the start." in method and "Trains" not in measure


def test_the_example_installs_and_runs(cli, run, site):
    install(site, EXAMPLE)
    cli("check", "lesions")
    assert (
        run("--method", "lesions+rescale", "--set", "lesions.steps=3", "--json").cell("lesions+rescale")["status"]
        == "ok"
    )


def test_broken_and_clashing_plugins_break_only_themselves(cli, run, site):
    register(site, "daseg_broken", "broken", "import absent_module")
    register(site, "daseg_clash", "histmatch", "raise SystemExit")
    problems = cli("list").out.partition("Problems")[2]
    assert "daseg_broken" in problems and "absent_module" in problems and "daseg_clash is ignored" in problems
    assert "absent_module" in run("--method", "broken", status=1).err
    assert run("--method", "histmatch", "--json").cell("histmatch")["auc"] > 0.7


def test_editing_a_plugin_invalidates_its_results_and_no_others(run, site):
    code = "from daseg import Method\nclass Mine(Method): ...\n"
    register(site, "daseg_one", "one", code)
    register(site, "daseg_two", "two", code)
    run("--method", "one,two")
    (site / "daseg_one.py").write_text(code + "LIMIT = 2\n")
    forget()
    pending = [line for line in run("--method", "one,two", "--dry-run").out.splitlines() if line.startswith("to run")]
    assert len(pending) == 2 and all(" one on " in line for line in pending)

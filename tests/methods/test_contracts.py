import pytest

from daseg.core.registry import ARCHITECTURES, METHODS
from daseg.testing import checks_for, run_checks
from daseg.testing.miniature import apply_method, phantom_model, phantom_target, shortened

BUILT_IN = {
    registry: [name for name in registry.names() if registry.entry(name).package == "daseg"]
    for registry in (ARCHITECTURES, METHODS)
}


@pytest.mark.parametrize("name", [*BUILT_IN[METHODS], *(each for each in BUILT_IN[ARCHITECTURES] if each != "smp")])
def test_built_ins_pass_the_plugin_checks(name):
    assert dict(run_checks(name)) == dict.fromkeys(map(str, checks_for(name)))


@pytest.mark.parametrize(
    ("method", "failing"),
    [
        ("Unseeded", "same seed gives same result"),
        ("HiddenState", "saves and loads"),
        ("PeeksAtSource", "uses source images only"),
    ],
)
def test_the_checks_catch_a_broken_contract(cli, method, failing):
    assert f"FAILED  {failing}" in cli("check", f"tests.support.methods:{method}", status=1).out


@pytest.mark.parametrize("architecture", [each for each in BUILT_IN[ARCHITECTURES] if each != "smp"])
def test_every_method_works_with_every_architecture(architecture, monkeypatch):
    monkeypatch.setattr("daseg.testing.miniature.FEW_STEPS", 1)
    monkeypatch.setattr("daseg.inference.scale.SMALLEST", 32)
    monkeypatch.setattr("daseg.testing.miniature.phantom_target", lambda: phantom_target()[:1])
    model = phantom_model(architecture, steps=1)
    for name in BUILT_IN[METHODS]:
        assert apply_method(name, shortened(name), model).settings.methods == (name,)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--method", "adabn+randconv"], "must come before 'adabn'"),
        (["--method", "tent+tent"], "twice"),
        (["--method", "adabn", "--arch", "tests.support.methods:WithoutNorm"], "has none"),
    ],
)
def test_an_impossible_chain_is_refused_before_any_work(run, tmp_path, words, reason):
    assert reason in run(*words, "--workspace", tmp_path / "w", status=1).err
    assert not (tmp_path / "w").exists()

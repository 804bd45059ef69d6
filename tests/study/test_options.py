"""A given option is used or refused, and a row says what it is."""

import pytest

import daseg
from daseg.core.errors import DasegError
from daseg.methods import chain
from daseg.methods.links import Link
from daseg.methods.tent import Tent
from daseg.study.components import link_of
from daseg.study.experiment_file import ExperimentFile
from daseg.study.request import Request
from daseg.study.runner import Runner
from daseg.testing.miniature import phantom_target
from daseg.workspace.store import MODEL_FILE, Store

PRETRAINED = "tests.support.methods:Pretrained"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        *(([option, ""], f"{option} is empty") for option in ("--source", "--weights", "--workspace", "--region")),
        (["--recipe="], "--recipe is empty"),
        (["--method", "tent", "--method=adabn"], "--method is given twice"),
        (["--arch", " , "], "'arch' is empty"),
        (["--set", "fast.rate=0.1", "--set", "fast.rate=0.2"], "'fast.rate' is given twice"),
        (["--set", "fast.rate=0.1", "--set", "recipe.rate=0.2"], "are one setting"),
        (["--set", "fast.patch=33"], "multiple of 4 for 'wnet', such as 36"),
        (["--recipe", "paper", "--set", "paper.size=33"], "multiple of 4"),
        *(
            (["--method", "rescale", "--set", f"rescale.blend={blend}"], "rescale.blend")
            for blend in ("[]", "[0]", "[1000]")
        ),
        (["--arch", PRETRAINED, "--set", "fast.rate=0.1"], "fast.rate has no effect"),
        (["--method", "pseudolabel", "--set", "pseudolabel.epochs=2"], "pseudolabel.epochs has no effect"),
        (["--recipe", "paper", "--method", "pseudolabel", "--set", "pseudolabel.rate=0.1"], "has no effect"),
        (["--method", "pseudolabel", "--sweep", "pseudolabel.epochs=2,3"], "pseudolabel.epochs has no effect"),
        (["--sweep", "fast.rate=0.1,0.2"], "Only a method's options can be swept"),
        (["--sweep", "tent.rate=0.1,0.2"], "not among this run's methods"),
        *(
            (["--method", "tent", *words], message)
            for words, message in [
                (["--sweep", "tent.rate"], "names an option and its values"),
                (["--sweep", "tent.rate=,"], "has no values"),
                (["--sweep", "tent.rat=1,2"], "Did you mean 'rate'?"),
                (["--sweep", "tent.rate=1,-1"], "tent.rate: Input should be greater"),
                (["--sweep", "tent.rate=1,2", "--sweep", "tent.rate=3"], "swept twice"),
                (["--sweep", "tent.rate=1,2", "--set", "tent.rate=3"], "both set and swept"),
                (["--sweep", "tent.rate=1,2", "--select", "oracle"], "Unknown selection rule"),
                (["--select", "entropy"], "nothing to choose among"),
            ]
        ),
        (["--method", "finetune"], "Grant them with"),
        (["--shots", "3"], "too few for --shots 3"),
        (["--shots", "2"], "leaves no image of 'away' to score"),
        (["--shots", "-1"], "greater than or equal to 0"),
        (["--design", "grid"], "'matrix' or 'leave-one-out'"),
        (["--design", "matrix", "--weights", "swift-drive"], "cannot start from --weights"),
    ],
)
def test_what_cannot_be_honoured_is_refused_at_once(small_sets, cli, words, message):
    assert message in cli.refusal("run", "--source", "home", "--targets", "away", *words)
    assert not Store().root.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('run = "auto"', r"starts with \[\[run\]\]"),
        ('source\xa0= "a"', "no-break space"),
        ("source = \u201ca\u201d", "straight quotes"),
        ('```toml\nsource = "a"\n```', "Markdown fence"),
        (r'weights = "C:\models"', "single quotes"),
        ("run = []", r"starts with \[\[run\]\]"),
        ("set = 5", "set must name its settings"),
        ("set = [5]", "set must name its settings"),
        ('source = ""', "'source' is empty"),
        ('weights = ""', "'weights' is empty"),
        ("weights = 0", "weights: Input should be a valid string"),
        ("seeds = true", "seeds"),
        ('source = "a"\nSource = "b"', "given twice"),
        ('[set]\n"tent.steps" = 1\ntent.steps = 2', "given twice"),
    ],
)
def test_a_bad_experiment_file_is_named(tmp_path, text, message):
    (tmp_path / "e.toml").write_text(text, encoding="utf-8")
    with pytest.raises(DasegError, match=f"e.toml.*{message}"):
        ExperimentFile.read(tmp_path / "e.toml")


@pytest.mark.parametrize(("given", "peak"), [({}, 1e-4), ({"rate": 1e-3}, 1e-3), ({"rate": 5e-3}, 5e-3)])
def test_a_pretrained_network_adapts_at_the_rate_that_is_given(small_sets, model, monkeypatch, given, peak):
    request = Request(arch=PRETRAINED, method="tent(steps=100)", source="home", targets="away", set={"tent": given})
    (planned,) = Runner.open().plan(request).cells[-1].methods
    assert planned.options["rate"] == peak and planned.changed == (*given, "steps")
    peaks = []
    monkeypatch.setattr(daseg.Context, "run", lambda self, model, phase: peaks.append(phase.schedule.rate(20)) or model)
    model.network.learning_rate = 1e-3
    for link in (link_of(planned), Link("tent", Tent(steps=100, **given))):
        chain.adapt([link], model, 0, None, phantom_target())
    assert peaks == pytest.approx([peak, peak])


@pytest.mark.parametrize(("name", "cause"), [("HiddenState", "left a hook"), ("AddsALayer", "changed the network's")])
def test_a_model_that_its_file_would_not_give_back_fails_its_cell(brief, name, cause):
    cells = brief(method=f"tests.support.methods:{name}")
    assert cells.status.tolist().count("failed") == 2 and cause in cells.error.iloc[-1]


def test_an_adapted_model_is_not_called_source_only(brief, cli):
    weights = Store().folder("cells", brief(method="histmatch").key.iloc[-1]) / MODEL_FILE
    words = ("--weights", weights, "--targets", "away", "--method", "adabn", "--set", "adabn.batches=1")
    for table in (cli("run", *words, "--workspace", "w").out, cli("compare", "--workspace", "w").out):
        assert "weights(histmatch)+adabn" in table and "source-only" not in table
    assert daseg.compare("w").gain.notna().tolist() == [False, False, True, True]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_method_column_tells_settings_apart(brief):
    for batches in (1, 2):
        assert f"adabn(batches={batches})" in {*brief(method="adabn", set={"adabn.batches": batches}).method}
    cells = daseg.load_results()
    assert cells.groupby(["method", "target"]).size().tolist() == [1] * 6
    assert {*cells.method_name} == {"source-only", "adabn"}


def test_a_finished_workspace_that_is_read_only_gives_its_table(brief, small_sets, monkeypatch):
    def refuse(*_):
        raise PermissionError

    expected = brief().dice.tolist(), daseg.evaluate(small_sets / "away/labels", "away").dice.tolist()
    monkeypatch.setattr(Store, "is_writable", lambda _: False)  # root may write anywhere
    monkeypatch.setattr(Store, "lock", refuse)
    assert (brief().dice.tolist(), daseg.evaluate(small_sets / "away/labels", "away").dice.tolist()) == expected
    with pytest.raises(DasegError, match="is read-only"):
        brief(method="histmatch")

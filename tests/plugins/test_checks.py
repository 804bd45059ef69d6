"""Each check can fail, and points at the line that is marked here."""

import sys

import pytest

from daseg.core.registry import MEASURES, RECIPES
from daseg.testing import checks_for, run_checks
from tests.support.plugins import Desk

TOP = "import itertools, random, torch\nfrom daseg import *\n"
BROKEN = {
    "predicts probabilities of the right shape": """
def helper(model):
    return model.network(None)  # here
class Mine(Method):
    def adapt(self, model, context):
        return helper(model)
""",
    "saves and loads": """
class Mine(Method):
    def change_prediction(self, model, context):
        return model.prediction
    def adapt(self, model, context):  # here
        pass
""",
    "same seed gives same result": """
class Mine(Method):  # here
    def train_source(self, model, context):
        model.network.refine.head.bias.data += random.SystemRandom().random()
        return model
    def adapt(self, model, context):
        return model
""",
    "changes source training": """
class Mine(Method):
    def change_training(self, model, phase, context):  # here
        phase.replace(frozen_statistics=True)
        return phase
""",
    "gives each network modules of its own": """
LAYER = torch.nn.Conv2d(3, 3, 1)
class Mine(Method):
    def add_modules(self, network):  # here
        network.attach("layer", LAYER, at="input")
""",
    "predicting leaves the starting state alone": """
LAYER = torch.nn.Conv2d(3, 3, 1)
class Mine(Method):
    def add_modules(self, network):
        network.attach("layer", LAYER, at="input")
    def adapt_online(self, model):  # here
        model.network.layer.bias.data += 1
        return lambda photograph: model
""",
    **dict.fromkeys(
        ("same seed gives same stream", "episodes do not depend on their order"),
        """
SEEN = itertools.count()
class Mine(Method):
    episodic: bool = True
    def adapt_online(self, model):  # here
        model.network.refine.head.bias.data += next(SEEN)
        return lambda photograph: model
""",
    ),
    "adapts an artery vein model": """
class Mine(Method):
    def adapt(self, model, context):  # here
        return model.with_settings(threshold=0.3)
""",
    "a batch does not depend on those before it": """
class Mine(Fast):
    patch: int = 32
    def batches(self, canvases, seed):  # here
        draw, first = super().batches(canvases, seed), {}
        return lambda step: first.setdefault(0, draw(step))
""",
    "trains": """
class Mine(Fast):
    patch: int = 32
    def schedule(self, network, images):  # here
        return Schedule(self.steps, lambda step: 0.0)
""",
    "prefers the better prediction": """
class Mine(Measure):  # here
    def summarise(self, image):
        return (image.mask != image.truth).mean()
""",
    "copes with no vessels": """
class Mine(Measure):
    fraction = False
    def summarise(self, image):
        return int(image.truth.sum()) / int(image.mask.sum())  # here
""",
    "same image gives same numbers": """
class Mine(Measure):
    def summarise(self, image):  # here
        return random.random()
""",
    "scores an artery vein prediction": """
class Mine(Measure):
    def summarise(self, image):
        return image.probabilities.squeeze(0).mean()  # here
""",
}
UNLOADABLE = ["import absent_module  # here", "class Mine(Method:  # here", "class Mine(Recipe):  # here\n    pass"]


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Writes the module `mine`, and returns the place of its marked line."""
    desk = Desk(tmp_path / "desk", monkeypatch)

    def write(code):
        desk.write("mine.py", TOP + code)
        ((number, line),) = [each for each in enumerate((TOP + code).splitlines(), 1) if each[1].endswith("# here")]
        return f"{desk.folder / 'mine.py'}:{number}: {line.strip()}"

    yield write
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("title", BROKEN)
def test_a_failed_check_points_at_the_plugins_line(plugin, title):
    place = plugin(BROKEN[title])
    (check,) = [each for each in checks_for("mine:Mine") if each.title == title]
    with pytest.raises(Exception) as failure:
        check()
    assert failure.value.__notes__[-1] == place


@pytest.mark.parametrize("code", UNLOADABLE)
def test_a_plugin_that_does_not_load_fails_once_at_its_line(cli, plugin, code):
    place = plugin(code)
    first, second = cli("check", "mine:Mine", status=1).out.splitlines()
    assert first.startswith("FAILED  loads: ") and second.strip() == place


@pytest.mark.parametrize("name", [*RECIPES.names(), *(name for name in MEASURES.names() if name != "cldice")])
def test_built_in_recipes_and_measures_pass(name):
    outcomes = dict(run_checks(name))
    assert len(outcomes) >= 4 and not any(outcomes.values()), outcomes


def test_a_name_of_two_kinds_gets_the_checks_of_both():
    assert {"method changes source training", "measure copes with no vessels"} <= {*map(str, checks_for("cldice"))}

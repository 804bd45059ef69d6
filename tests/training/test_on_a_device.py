"""The GPU's path, on a stand-in that refuses mixed tensors and counts what is copied to it."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from daseg.core.registry import METHODS, RECIPES
from tests.support import on_stand_in
from tests.support.on_stand_in import Planted
from tests.support.stand_in import NAME

AV = "artery-vein"


@pytest.fixture(scope="module")
def there():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DASEG_PRECISION", "float32")
        with ProcessPoolExecutor(1, get_context("spawn"), on_stand_in.start) as process:
            yield lambda work, *arguments: process.submit(work, *arguments).result()


@pytest.mark.parametrize(
    ("recipe", "architecture", "task"),
    [
        *((recipe, "wnet", "vessels") for recipe in RECIPES.names()),
        ("yan", "three-stage", "vessels"),
        ("fast", "swift", AV),
    ],
)
def test_a_training_step_copies_nothing_to_the_device(there, recipe, architecture, task):
    steps = there(on_stand_in.train_by, recipe, architecture, task)
    assert len(steps) >= 3 and not any(steps), steps


@pytest.mark.parametrize(
    ("method", "recipe", "task"),
    [*((method, "fast", "vessels") for method in METHODS.names()), ("pseudolabel", "paper", AV)],
)
def test_a_method_stays_on_the_device(there, method, recipe, task):
    steps, devices = there(on_stand_in.adapt_by, method, recipe, task)
    assert devices == {NAME} and not any(steps), steps
    assert steps or not getattr(METHODS.load(method)(), "steps", 0)


@pytest.mark.parametrize("task", ["vessels", AV])
def test_a_saved_model_predicts_on_the_device_as_on_the_host(there, tmp_path, task):
    on_device, on_host = there(on_stand_in.predict_on_both, tmp_path / "model.safetensors", task)
    assert on_host.std() > 0.01
    np.testing.assert_allclose(on_device, on_host, atol=1e-3)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_a_checkpoint_resumes_on_the_device_with_its_draws_seeded(there, tmp_path, recipe):
    steps_left, unbroken, resumed = there(on_stand_in.unbroken_and_resumed, recipe, tmp_path)
    assert steps_left == 2
    np.testing.assert_array_equal(resumed, unbroken)


@pytest.mark.parametrize(("mistake", "error"), [("host noise", "same device"), ("numpy", "numpy")])
def test_the_stand_in_refuses_what_cuda_refuses(there, mistake, error):
    with pytest.raises((RuntimeError, TypeError), match=error):
        there(on_stand_in.adapt_by, Planted(mistake=mistake), "fast", "vessels")


@pytest.mark.parametrize(
    ("mistake", "copies"), [("moved noise", 1), ("constants", 1), ("host indices", 1), ("none", 0)]
)
def test_the_stand_in_counts_each_way_of_copying(there, mistake, copies):
    steps, _ = there(on_stand_in.adapt_by, Planted(mistake=mistake), "fast", "vessels")
    assert [len(step) for step in steps] == [copies] * 2

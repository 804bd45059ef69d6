"""The contract of a recipe."""

from functools import cached_property

import torch

from daseg.core.registry import RECIPES
from daseg.core.seeds import seed_phase
from daseg.core.tasks import VESSELS
from daseg.inference.model import Model, Settings, build_network, place
from daseg.testing.contracts.base import Contract, require, require_survives_saving, same_weights
from daseg.testing.miniature import FEW_STEPS, SIZE, apply_method, phantom_sources, shortened
from daseg.training.recipes import Recipe, make_recipe
from daseg.training.source import Labelled, source_canvases, train


class RecipeContract(Contract):
    """With the smallest architecture."""

    registry = RECIPES
    hooks = ("sampler", "working_size", "prediction", "batches", "schedule", "step_pixels", "fine_tuning")

    @cached_property
    def recipe(self) -> Recipe:
        return make_recipe(self.name, VESSELS, {"steps": FEW_STEPS})

    @cached_property
    def source(self) -> Labelled:
        examples = phantom_sources()[0].train
        return Labelled(examples[:3], examples[3:], self.recipe.working_size(examples, SIZE))

    @cached_property
    def trained(self) -> Model:
        return self._trained()

    def _untrained(self) -> Model:
        settings = Settings(
            architecture="unet",
            recipe=self.name,
            recipe_options=self.recipe.model_dump(mode="json"),
            prediction=self.recipe.prediction([self.source.size]),
        )
        seed_phase(0, "initial weights")
        return Model(place(build_network(settings), "cpu"), settings)

    def _trained(self) -> Model:
        model = self._untrained()
        train(model, [self.source], self.recipe, 0)
        return model

    def check_trains(self) -> None:
        pairs = zip(self._untrained().network.parameters(), self.trained.network.parameters(), strict=True)
        require(
            not all(torch.equal(before, after) for before, after in pairs), "Training changed no weight.", "schedule"
        )

    def check_same_seed_gives_same_result(self) -> None:
        require(same_weights(self._trained(), self.trained), "Two trainings with one seed differ.", "batches")

    def check_a_batch_does_not_depend_on_those_before_it(self) -> None:
        canvases = source_canvases(self._untrained(), [self.source])

        def last_of(*steps: int) -> torch.Tensor:
            draw = self.recipe.batches(canvases, 0)
            for step in steps:
                seed_phase(0, "source", step)
                batch = draw(step)
            return batch.images

        require(
            torch.equal(last_of(0, 1), last_of(1)),
            "A run that resumes would get other batches. Decide each one by its step and the global generators.",
            "batches",
        )

    def check_saves_and_loads(self) -> None:
        require_survives_saving(self.trained)

    def check_its_model_can_be_adapted(self) -> None:
        apply_method("source-extra", shortened("source-extra"), self.trained)

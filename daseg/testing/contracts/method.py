"""The contract of a method."""

from collections.abc import Sequence
from functools import cache, cached_property
from unittest.mock import patch

import numpy as np

from daseg.core.registry import METHODS
from daseg.core.tasks import ARTERY_VEIN
from daseg.images.photo import Photo
from daseg.inference.model import Model, build_network
from daseg.inference.predictor import Predictor
from daseg.methods import chain
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.methods.links import Link
from daseg.testing.contracts.base import Contract, prediction_of, require, require_survives_saving, same_weights
from daseg.testing.miniature import (
    FEW_STEPS,
    apply_method,
    phantom_labelled,
    phantom_model,
    phantom_sources,
    phantom_target,
    shortened,
)
from daseg.training.loop import Phase

_source_model = cache(phantom_model)


def _stream(model: Model, photos: Sequence[Photo]) -> list[np.ndarray]:
    return [*map(Predictor(model), photos)]


def _all_equal(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> bool:
    return all(map(np.array_equal, first, second))


class MethodContract(Contract):
    registry = METHODS
    hooks = ("add_modules", "change_training", "train_source", "change_prediction", "adapt", "adapt_online")

    @cached_property
    def method(self) -> Method:
        return shortened(self.name)

    @cached_property
    def adapted(self) -> Model:
        return apply_method(self.name, self.method, _source_model())

    @cached_property
    def photos(self) -> list[Photo]:
        return [*phantom_target()[:2]]

    @cached_property
    def streamed(self) -> list[np.ndarray]:
        return _stream(self.adapted, self.photos)

    def applies(self, check: str) -> bool:
        method = self.method
        return {
            "check_gives_each_network_modules_of_its_own": method.overrides("add_modules"),
            "check_changes_source_training": method.overrides("change_training"),
            "check_same_seed_gives_same_stream": method.is_online(),
            "check_predicting_leaves_the_starting_state_alone": method.is_online(),
            "check_episodes_do_not_depend_on_their_order": method.is_online() and method.is_episodic(),
            "check_adapts_an_artery_vein_model": method.multiclass,
        }.get(check, True)

    def check_predicts_probabilities_of_the_right_shape(self) -> None:
        _require_right_shape(self.adapted)

    def check_same_seed_gives_same_result(self) -> None:
        again = apply_method(self.name, shortened(self.name), _source_model())
        same = same_weights(again, self.adapted) and again.settings == self.adapted.settings
        require(
            same, "Two runs with one seed differ. Draw from the global generators, or seed yours from context.seed."
        )

    def check_saves_and_loads(self) -> None:
        require_survives_saving(self.adapted)

    def check_uses_source_images_only_if_it_says_so(self) -> None:
        sources = phantom_sources() if self.method.uses_source() else None
        chain.adapt([Link(self.name, self.method)], _source_model(), 0, sources, phantom_target(), phantom_labelled())

    def check_gives_each_network_modules_of_its_own(self) -> None:
        networks = [build_network(self.adapted.settings) for _ in range(2)]
        first, second = ({*map(id, each.state_dict(keep_vars=True).values())} for each in networks)
        require(not first & second, "Two networks share a module. Make new ones at each call.", "add_modules")

    def check_changes_source_training(self) -> None:
        """A change may take effect only after more steps than are tried, so a new phase is enough."""
        hook, replaced = type(self.method).change_training, []

        def watched(method: Method, model: Model, phase: Phase, context: Context) -> Phase:
            changed = hook(method, model, phase, context)
            replaced.append(changed is not phase)
            return changed

        with patch.object(type(self.method), "change_training", watched):
            trained = apply_method(self.name, self.method, _source_model())
        require(
            any(replaced) or not same_weights(trained, _source_model(steps=FEW_STEPS)),
            "It trains the plain model over again. `phase.replace` makes a new phase: return that one.",
            "change_training",
        )

    def check_same_seed_gives_same_stream(self) -> None:
        require(
            _all_equal(self.streamed, _stream(self.adapted, self.photos)),
            "Two passes over the same photographs differ. Keep all state inside adapt_online, and draw from the "
            "global generators.",
            "adapt_online",
        )

    def check_predicting_leaves_the_starting_state_alone(self) -> None:
        state = self.adapted.network.state_dict()
        before = [value.numpy().copy() for value in state.values()]
        prediction_of(self.adapted)
        require(
            _all_equal(before, [value.numpy() for value in state.values()]),
            "Predicting changed the stored model. Train only the model that adapt_online is given.",
            "adapt_online",
        )

    def check_episodes_do_not_depend_on_their_order(self) -> None:
        require(
            _all_equal(self.streamed, _stream(self.adapted, self.photos[::-1])[::-1]),
            "It is episodic, but a prediction depends on the photographs before it. Keep all state inside "
            "adapt_online.",
            "adapt_online",
        )

    def check_adapts_an_artery_vein_model(self) -> None:
        try:
            _require_right_shape(apply_method(self.name, self.method, _source_model(steps=FEW_STEPS, task=ARTERY_VEIN)))
        except Exception as error:
            error.add_note("If it is meant for two classes only, declare `multiclass = False`.")
            raise


def _require_right_shape(model: Model) -> None:
    maps, expected = prediction_of(model), (model.task.classes, *phantom_target()[0].fov.shape)
    require(maps.shape == expected, f"Its prediction has the shape {maps.shape}, not {expected}.")

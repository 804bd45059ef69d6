"""Recipes: how a source model is trained."""

from daseg.training.recipes.base import Recipe, make_recipe
from daseg.training.recipes.fast import Fast
from daseg.training.recipes.paper import Paper
from daseg.training.recipes.yan import Yan

__all__ = ["Fast", "Paper", "Recipe", "Yan", "make_recipe"]

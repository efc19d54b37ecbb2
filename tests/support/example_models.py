"""The synthetic film club in `examples/`, and small models of every kind that are fitted to it."""

from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from rbmrec import Groups, Ratings
from rbmrec.models.registry import MODEL_REGISTRY, get_model_class

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
RATINGS = pd.read_csv(EXAMPLES_DIRECTORY / "ratings.csv")
MEMBERS = pd.read_csv(EXAMPLES_DIRECTORY / "members.csv")
CHOICES = pd.read_csv(EXAMPLES_DIRECTORY / "choices.csv")

GROUP_MODELS = ["group", "one-class", "dlgr"]
RATING_MODELS = [name for name in MODEL_REGISTRY if name not in GROUP_MODELS]
SMALL_SETTINGS = {"hidden": 6, "epochs": 4}

parametrize_all_models = pytest.mark.parametrize("name", MODEL_REGISTRY)
parametrize_rating_models = pytest.mark.parametrize("name", RATING_MODELS)
parametrize_group_models = pytest.mark.parametrize("name", GROUP_MODELS)


def build_fit_arguments(name, ratings=RATINGS, members=MEMBERS, choices=CHOICES):
    """Return the positional arguments of `fit` for the model `name`, from data frames."""
    if name in GROUP_MODELS:
        return [Ratings.from_frame(ratings), Groups.from_frames(members, choices)]
    return [Ratings.from_frame(ratings)]


def create_model(name, **settings):
    """Return an unfitted model with `SMALL_SETTINGS`, which `settings` override."""
    return get_model_class(name)(**SMALL_SETTINGS | settings)


def fit_model(name, ratings=RATINGS, members=MEMBERS, choices=CHOICES, **settings):
    """Return a newly fitted model."""
    return create_model(name, **settings).fit(*build_fit_arguments(name, ratings, members, choices))


@cache
def get_fitted_model(name):
    """Return a fitted model that all tests share, and that none may modify."""
    return fit_model(name)

"""Source listings and example data for the chapters."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbmbook.display import display_markdown
from rbmrec.data import public
from rbmrec.data.ratings import Ratings
from rbmrec.data.vocabulary import Vocabulary


class ExampleFold(NamedTuple):
    """A training set, and the test ratings whose user and item it contains."""

    train: Ratings
    test: pd.DataFrame  # user, item, rating, and user_index and item_index in the training matrix


def display_source(*functions: Callable[..., Any]) -> None:
    """Display the source of `functions`, so that a page always shows the code that it runs."""
    display_markdown("```python\n" + "\n\n".join(map(inspect.getsource, functions)) + "```")


def load_film_titles(items: Vocabulary) -> np.ndarray:
    """Return the MovieLens 100K title of each of `items`, or its id if the titles are unavailable."""
    try:
        titles = public.titles("100k")[items.labels]
    except public.DataUnavailable:
        titles = "film " + pd.Series(items.labels).astype(str)
    return titles.str.replace(r"^(.*), (The|An?) \(", r"\2 \1 (", regex=True).to_numpy()


def load_first_fold() -> ExampleFold:
    """Return the first fold of MovieLens 100K, without the test ratings of cold-start users and items."""
    train, test = public.movielens_folds("100k")[0]
    frame = test.to_frame()
    frame["user_index"] = train.users.get_indices(frame["user"])
    frame["item_index"] = train.items.get_indices(frame["item"])
    return ExampleFold(train, frame.query("user_index >= 0 and item_index >= 0").reset_index(drop=True))

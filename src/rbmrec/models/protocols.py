"""The interfaces that a trainer, a model or a baseline implements, without a base class."""

from typing import Protocol

import pandas as pd

from rbmrec.data.vocabulary import Ids
from rbmrec.linalg.arrays import FloatArray


class Trainer[Parameters](Protocol):
    """One training run."""

    def train_epoch(self) -> None:
        """Train for one more epoch."""

    def get_parameters(self) -> Parameters:
        """Return the parameters as they stand. Further epochs may update their arrays in place."""


class RatingPredictor(Protocol):
    """A fitted model that predicts ratings."""

    def predict(self, users: Ids, items: Ids) -> FloatArray:
        """Return the expected rating of each pair."""

    def predict_stars(self, users: Ids, items: Ids) -> FloatArray:
        """Return each pair's rating on the data's scale with the least expected absolute error."""


class ItemScorer(Protocol):
    """A fitted model that ranks items."""

    def score_items(self, who: Ids) -> pd.DataFrame:
        """Return a row for each of the ids `who` and a column for each item. A higher score ranks first."""

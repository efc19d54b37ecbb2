"""The baselines of OrdinalRBM. Each implements the protocol `RatingPredictor` or `ItemScorer`."""

import io
from abc import ABC, abstractmethod
from contextlib import redirect_stderr
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from rbmbook.ease import compute_ease_scores
from rbmrec.data.ratings import Ratings
from rbmrec.data.scale import Scale
from rbmrec.data.vocabulary import Ids
from rbmrec.linalg.arrays import FloatArray, IntArray
from rbmrec.models.base import build_score_frame, get_known_indices

_MAX_LEVEL_COUNT = 21  # as in OrdinalRBM
_MAX_DISCRETE_SCALE_SIZE = 101  # a scale with more distinct ratings is continuous
_BURN_IN_SWEEPS = 5


class SVDBaseline:
    """Surprise's matrix factorization, on the ratings as 1 to 5 stars. `settings` go to `surprise.SVD`."""

    def __init__(self, **settings: float) -> None:
        self.settings = settings

    def fit(self, ratings: Ratings) -> Self:
        """Fit to `ratings`, and return the model."""
        from surprise import SVD, Dataset, Reader

        self._scale = Scale.from_values(ratings.matrix.data)
        frame = ratings.to_frame().assign(rating=self._scale.to_stars(ratings.matrix.data))
        train_set = Dataset.load_from_df(frame, Reader()).build_full_trainset()
        self._model = SVD(random_state=0, **self.settings).fit(train_set)
        return self

    def predict(self, users: Ids, items: Ids) -> FloatArray:
        """Return the expected rating of each pair."""
        predict_pairs = np.vectorize(lambda user, item: self._model.predict(user, item).est, otypes=[float])
        return self._scale.clip(self._scale.from_stars(predict_pairs(users, items)))

    def predict_stars(self, users: Ids, items: Ids) -> FloatArray:
        """Return the level of the scale that is nearest to `predict`."""
        return self._scale.round_to_level(self.predict(users, items))


class MyFMBaseline:
    """myFM's Bayesian factorization machine, with who rated what as implicit feedback.

    It is an ordered probit on OrdinalRBM's levels, or a regression if the scale is continuous.

    Args:
        rank: The number of latent factors.
        sweeps: The number of Gibbs sweeps, including the burn-in.
    """

    def __init__(self, rank: int, sweeps: int) -> None:
        self.rank = rank
        self.sweeps = sweeps

    def fit(self, ratings: Ratings) -> Self:
        """Fit to `ratings`, and return the model."""
        from myfm import MyFMOrderedProbit, MyFMRegressor

        values = ratings.matrix.data
        self._ratings = ratings
        self._scale = Scale.from_values(values)
        self._is_continuous = len(self._scale.levels) > _MAX_DISCRETE_SCALE_SIZE
        level_indices, self._level_values = self._scale.quantize_ratings(values, _MAX_LEVEL_COUNT)
        user_count, item_count = ratings.shape
        model_class = MyFMRegressor if self._is_continuous else MyFMOrderedProbit
        self._model: Any = model_class(rank=self.rank, random_seed=0)
        with redirect_stderr(io.StringIO()):  # myFM has no option to disable its progress bar
            self._model.fit(
                None,
                values if self._is_continuous else level_indices,
                X_rel=self._build_relation_blocks(ratings.user_indices, ratings.item_indices),
                group_shapes=[user_count, item_count, item_count, user_count],
                n_iter=self.sweeps,
                n_kept_samples=self.sweeps - _BURN_IN_SWEEPS,
            )
        return self

    def predict(self, users: Ids, items: Ids) -> FloatArray:
        """Return the expected rating of each pair."""
        if self._is_continuous:
            return self._scale.clip(self._model.predict(None, self._encode_pairs(users, items)))
        return self._model.predict_proba(None, self._encode_pairs(users, items)) @ self._level_values

    def predict_stars(self, users: Ids, items: Ids) -> FloatArray:
        """Return each pair's median level or, on a continuous scale, the level nearest to `predict`."""
        if self._is_continuous:
            return self._scale.round_to_level(self.predict(users, items))
        probabilities = self._model.predict_proba(None, self._encode_pairs(users, items))
        median_indices = (probabilities.cumsum(axis=1) < 0.5).sum(axis=1)
        return self._scale.round_to_level(self._level_values[median_indices])

    def _encode_pairs(self, users: Ids, items: Ids) -> list[Any]:
        user_indices = self._ratings.users.get_indices(users)
        item_indices = self._ratings.items.get_indices(items)
        return self._build_relation_blocks(user_indices, item_indices)

    def _build_relation_blocks(self, user_indices: IntArray, item_indices: IntArray) -> list[Any]:
        is_rated = _build_weighted_matrix(self._ratings, power=0)
        return [
            _build_relation_block(is_rated, user_indices),
            _build_relation_block(is_rated.T, item_indices),
        ]


class RankingBaseline(ABC):
    """An `ItemScorer` for the users in its training data."""

    def fit(self, ratings: Ratings) -> Self:
        """Fit to `ratings`, and return the model."""
        self._ratings = ratings
        self._scores = self.compute_score_matrix(ratings)
        return self

    @abstractmethod
    def compute_score_matrix(self, ratings: Ratings) -> FloatArray:
        """Train on `ratings`, and return all scores, with shape (user_count, item_count)."""

    def score_items(self, who: Ids) -> pd.DataFrame:
        """Return a row for each of the users `who` and a column for each item."""
        users = self._ratings.users
        indices = get_known_indices(users, who, "The baseline does not know the user {}.")
        return build_score_frame(self._scores[indices], users.labels[indices], self._ratings.items)


class PopularityBaseline(RankingBaseline):
    """Scores an item by the number of its ratings that are at least the global mean."""

    def compute_score_matrix(self, ratings: Ratings) -> FloatArray:
        values = ratings.matrix.data
        return np.broadcast_to(np.bincount(ratings.item_indices, values >= values.mean()), ratings.shape)


class EASEBaseline(RankingBaseline):
    """EASE with the L2 `penalty`, on each rating as (stars / 4) ** `power`."""

    def __init__(self, penalty: float, power: float) -> None:
        self.penalty = penalty
        self.power = power

    def compute_score_matrix(self, ratings: Ratings) -> FloatArray:
        matrix = _build_weighted_matrix(ratings, self.power)
        return compute_ease_scores(matrix, matrix, self.penalty)


class ALSBaseline(RankingBaseline):
    """implicit's alternating least squares with its `settings`, on each rating as (stars / 4) ** `power`."""

    def __init__(self, power: float, **settings: float) -> None:
        self.power = power
        self.settings = settings

    def compute_score_matrix(self, ratings: Ratings) -> FloatArray:
        from implicit.cpu.als import AlternatingLeastSquares

        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(random_state=0, num_threads=1, **self.settings)
            model.fit(sparse.csr_matrix(_build_weighted_matrix(ratings, self.power)), show_progress=False)
        return model.user_factors @ model.item_factors.T


def _build_weighted_matrix(ratings: Ratings, power: float) -> sparse.csr_array:
    """Return each rating as (stars / 4) ** `power`, which is 1 if `power` is 0."""
    matrix = ratings.matrix.copy()
    matrix.data = (Scale.from_values(matrix.data).to_stars(matrix.data) / 4) ** power
    return matrix


def _build_relation_block(is_rated: Any, row_indices: IntArray) -> Any:
    """Return myFM's features of `row_indices`: the one-hot id, and the L2-normalized row of `is_rated`.

    The index -1, of an unknown id, has no features.
    """
    from myfm import RelationBlock

    row_count = is_rated.shape[0]
    normalized = sparse.diags_array(is_rated.sum(axis=1) ** -0.5) @ is_rated
    features = sparse.hstack([sparse.eye_array(row_count), normalized])
    empty_row = sparse.csr_array((1, features.shape[1]))
    return RelationBlock(
        row_indices % (row_count + 1), sparse.csr_matrix(sparse.vstack([features, empty_row]))
    )

"""Evaluation of OrdinalRBM and its baselines, all through the same code."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from math import gcd
from time import perf_counter
from typing import Any

import numpy as np

from rbmbook.rating_baselines import ALSBaseline, EASEBaseline, MyFMBaseline, PopularityBaseline, SVDBaseline
from rbmrec import OrdinalRBM, Ratings
from rbmrec.data import public
from rbmrec.data.splits import split_holdout
from rbmrec.evaluation.metrics import compute_mae, compute_ranking_metrics, compute_rmse
from rbmrec.log import suppress_warnings
from rbmrec.models.baselines import Baseline
from rbmrec.models.protocols import ItemScorer, RatingPredictor

#: The baselines' classes, by their labels in the stored results.
RATING_BASELINES: dict[str, Callable[..., Any]] = {
    "baseline": Baseline,
    "SVD": SVDBaseline,
    "myFM": MyFMBaseline,
}
RANKING_BASELINES: dict[str, Callable[..., Any]] = {
    "popularity": PopularityBaseline,
    "EASE": EASEBaseline,
    "ALS": ALSBaseline,
}
_LIBRARIES = {"SVD": "scikit-surprise", "myFM": "myfm", "ALS": "implicit"}
_VALIDATION_FRACTIONS = {"100k": 0.2, "1m": 0.05}
_CHECKPOINT_INTERVAL = 5  # epochs


@cache
def load_folds(dataset: str) -> list[tuple[Ratings, Ratings]]:
    """Return the five (train, test) pairs of the MovieLens `dataset`, cached in each process."""
    return public.movielens_folds(dataset)


def split_validation(dataset: str, seed: int) -> tuple[Ratings, Ratings]:
    """Return (train, validation), a random split of the training ratings of the first fold of `dataset`."""
    train, _ = load_folds(dataset)[0]
    return split_holdout(train, _VALIDATION_FRACTIONS[dataset], seed)


def compute_errors(model: RatingPredictor, test: Ratings) -> dict[str, float]:
    """Return the `mae` of `predict_stars` and the `rmse` of `predict`, over all of `test`."""
    users = test.users.labels[test.user_indices]
    items = test.items.labels[test.item_indices]
    with suppress_warnings():
        return {
            "mae": compute_mae(test.matrix.data, model.predict_stars(users, items)),
            "rmse": compute_rmse(test.matrix.data, model.predict(users, items)),
        }


def compute_ndcg(model: ItemScorer, train: Ratings, test: Ratings) -> float:
    """Return the mean NDCG@10 of `model`, fitted to `train`, with all unrated items as candidates.

    A test rating is relevant if it is at least the mean of `train`, and `train` has its user and its item.
    """
    user_indices = train.users.get_indices(test.users.labels)[test.user_indices]
    item_indices = train.items.get_indices(test.items.labels)[test.item_indices]
    is_known = (user_indices >= 0) & (item_indices >= 0)
    is_relevant = is_known & (test.matrix.data >= train.matrix.data.mean())
    rows, row_offsets = np.unique(user_indices[is_relevant], return_index=True)
    seen_items = np.split(train.item_indices, train.matrix.indptr[1:-1])
    metrics = compute_ranking_metrics(
        model.score_items(train.users.labels[rows]).to_numpy(),
        np.split(item_indices[is_relevant], row_offsets[1:]),
        (seen_items[row] for row in rows),
        cutoffs=[10],
    )
    return float(metrics["NDCG@10"].mean())


def measure_learning_curve(
    dataset: str, model: str, fold: int, settings: Mapping[str, Any], seed: int
) -> list[dict[str, Any]]:
    """Return rows of test errors and training seconds, which exclude the time of evaluation.

    OrdinalRBM has a row for every fifth epoch. One of `RATING_BASELINES` has a single row, with epoch 0.
    """
    train, test = load_folds(dataset)[fold]
    rows: list[dict[str, Any]] = []
    start_time: float

    def record_checkpoint(epoch: int, predictor: RatingPredictor) -> None:
        nonlocal start_time
        pause_time = perf_counter()
        row = {"dataset": dataset, "model": model, "fold": fold, "epoch": epoch}
        rows.append(row | {"seconds": pause_time - start_time} | compute_errors(predictor, test))
        start_time += perf_counter() - pause_time

    if model == "OrdinalRBM":
        ordinal_rbm = OrdinalRBM(seed=seed, **settings)
        replace(ordinal_rbm, epochs=1).fit(train)  # loads the compiled kernels
        start_time = perf_counter()
        ordinal_rbm.fit(train, watch=record_checkpoint, every=gcd(ordinal_rbm.epochs, _CHECKPOINT_INTERVAL))
    else:
        start_time = perf_counter()
        record_checkpoint(0, RATING_BASELINES[model](**settings).fit(train))
    return rows


def get_library_names(models: Iterable[str]) -> list[str]:
    """Return the sorted names of the third-party distributions that implement any of `models`."""
    return sorted(_LIBRARIES[model] for model in _LIBRARIES.keys() & set(models))

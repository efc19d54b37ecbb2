"""Hu et al.'s aggregation strategies, by which the members' ratings set the variance of a choice (Eq. 13)."""

import math
from typing import Literal

import numpy as np

from rbmrec.data.group_data import GroupData
from rbmrec.errors import InputError
from rbmrec.linalg.arrays import FloatArray

Strategy = Literal["none", "average", "least-misery"]
AbsentMembers = Literal["ignored", "lowest"]
MIN_SATISFACTION = 2  # the least integer at which a choice has a smaller variance than an unchosen item


def compute_satisfaction(
    data: GroupData, strategy: Strategy, absent: AbsentMembers = "ignored"
) -> FloatArray:
    """Return s(g, i) of each choice, on a scale of 0 to 100. An unrated choice gets the mean."""
    statistics = data.choice_rating_statistics
    low, high = statistics["min"].min(), statistics["max"].max()
    if np.isnan(low):
        raise InputError(f"The strategy {strategy!r} needs ratings of the choices. Without them, use 'none'.")
    satisfaction = 100 * (statistics["mean" if strategy == "average" else "min"] - low) / (high - low or 1)
    satisfaction = satisfaction.fillna(satisfaction.mean())
    if absent == "lowest":
        satisfaction *= data.participation if strategy == "average" else data.participation >= 1
    return satisfaction.to_numpy()


def compute_variances(
    data: GroupData, strategy: Strategy = "none", absent: AbsentMembers = "ignored", base: float = math.e
) -> FloatArray:
    """Return alpha f(g, i) for each entry of `data.choices`: 1 / (1 + log s), or 0.5 without a strategy.

    `base` is that of the logarithm. An unchosen item has the variance beta = 1.
    """
    if strategy == "none":
        return np.full(data.choices.nnz, 0.5, np.float32)
    satisfaction = np.maximum(compute_satisfaction(data, strategy, absent), MIN_SATISFACTION)
    return np.asarray(1 / (1 + np.log(satisfaction) / np.log(base)), np.float32)

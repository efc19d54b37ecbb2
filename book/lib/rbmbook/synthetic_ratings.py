"""Synthetic ratings and groups of any size, for measuring time and memory."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_LATENT_FACTOR_COUNT = 3


def generate_long_tailed_ratings(
    user_count: int, item_count: int, rating_count: int, seed: int = 0, skew: float = 1.0
) -> pd.DataFrame:
    """Return the columns `user`, `item` and `rating` (1 to 5) for exactly `rating_count` distinct pairs.

    Every user and every item has a rating. The logarithms of a user's activity and of an item's popularity
    are normal, with the standard deviation `skew`.
    """
    if not max(user_count, item_count) <= rating_count <= user_count * item_count:
        raise ValueError(
            f"rating_count={rating_count} must be between max(user_count, item_count) and their product."
        )
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, skew, user_count)
    popularity = rng.lognormal(0, skew, item_count)

    diagonal = np.arange(max(user_count, item_count))
    flat_indices = diagonal % user_count * item_count + diagonal % item_count
    while len(flat_indices) < rating_count:
        users = rng.choice(user_count, rating_count // 2, p=activity / activity.sum())
        items = rng.choice(item_count, rating_count // 2, p=popularity / popularity.sum())
        flat_indices = pd.unique(np.concatenate([flat_indices, users * item_count + items]))
    users, items = np.divmod(flat_indices[:rating_count], item_count)

    utility = 3.5 + rng.normal(0, 0.7, rating_count)
    for _ in range(_LATENT_FACTOR_COUNT):
        user_factor = rng.normal(0.3, 0.6, user_count)
        item_factor = rng.normal(0, 0.6, item_count)
        utility += user_factor[users] * item_factor[items]
    return pd.DataFrame({"user": users, "item": items, "rating": utility.round().clip(1, 5).astype(np.int8)})


def generate_memberships(user_ids: ArrayLike, group_count: int, seed: int = 0) -> pd.DataFrame:
    """Return the columns `group` and `user`. Each group draws two or three `user_ids`, with replacement."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(group_count), rng.integers(2, 4, group_count))
    users = rng.choice(np.asarray(user_ids), len(groups))
    return pd.DataFrame({"group": groups, "user": users}).drop_duplicates()

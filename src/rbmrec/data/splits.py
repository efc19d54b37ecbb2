"""Splits of ratings into disjoint training and test sets."""

import numpy as np

from rbmrec.data.ratings import Ratings
from rbmrec.data.sparse import flatten_indices
from rbmrec.errors import InputError
from rbmrec.linalg.arrays import BoolArray, IntArray


def split_by_mask(ratings: Ratings, is_test: BoolArray) -> tuple[Ratings, Ratings]:
    """Return (train, test), where `is_test`, of shape (entry_count,), marks the test entries."""
    return ratings.select(~is_test), ratings.select(is_test)


def split_holdout(ratings: Ratings, fraction: float = 0.1, seed: int = 0) -> tuple[Ratings, Ratings]:
    """Return (train, test), where the test set is a random `fraction` of the entries."""
    permutation = np.random.default_rng(seed).permutation(len(ratings))
    return split_by_mask(ratings, permutation < fraction * len(ratings))


def assign_folds(entry_count: int, fold_count: int, seed: int) -> IntArray:
    """Return a random fold index for each entry. The fold sizes differ by at most one."""
    if not 2 <= fold_count <= entry_count:
        raise InputError(
            f"Cannot make {fold_count} folds of {entry_count:,} entries: "
            "folds must be at least 2 and at most the number of entries."
        )
    return np.random.default_rng(seed).permutation(entry_count) % fold_count


def remove_pairs(ratings: Ratings, others: Ratings) -> Ratings:
    """Return the entries of `ratings` whose user-item pair is not in `others`."""
    rows = ratings.users.get_indices(others.users.labels)[others.user_indices]
    columns = ratings.items.get_indices(others.items.labels)[others.item_indices]
    is_known = (rows >= 0) & (columns >= 0)
    removed = flatten_indices(rows[is_known], columns[is_known], len(ratings.items))
    flat_indices = flatten_indices(ratings.user_indices, ratings.item_indices, len(ratings.items))
    return ratings.select(~np.isin(flat_indices, removed))

"""Aligning ratings, memberships and choices."""

import numpy as np
import pandas as pd

from rbmrec import Groups, Ratings
from rbmrec.data.group_data import GroupData
from rbmrec.linalg.arrays import get_row_indices

RATINGS = Ratings.from_arrays(["ann", "ann", "bo", "bo", "zed"], [10, 9, 10, 2, 9], [5, 0, 2, 3, 1])
MEMBERS = pd.DataFrame({"group": ["b", "b", "b", "a", "c"], "user": ["ann", "bo", "cy", "ann", "cy"]})


def summarize_choices(data):
    """Map each (group, item) to its member count, minimum rating and mean rating, with -1 for NaN."""
    groups = data.groups.labels[get_row_indices(data.choices)]
    items = data.items.labels[data.choices.indices].astype(str)
    values = np.column_stack([data.choices.data, data.choice_rating_statistics[["min", "mean"]].fillna(-1)])
    return dict(zip(zip(groups, items), values.tolist(), strict=True))


def test_from_ratings_defaults_choices_to_member_ratings():
    data = GroupData.from_ratings(RATINGS, Groups.from_frames(MEMBERS))
    assert summarize_choices(data) == {
        ("a", "9"): [1, 0, 0],
        ("a", "10"): [1, 5, 5],
        ("b", "2"): [1, 3, 3],
        ("b", "9"): [1, 0, 0],
        ("b", "10"): [2, 2, 3.5],
    }
    assert list(data.users.labels) == ["ann", "bo", "cy", "zed"]
    assert list(data.group_sizes) == [1, 3, 1]


def test_from_ratings_keeps_ratings_when_new_item_reorders_ids():
    choices = pd.DataFrame({"group": ["b", "b", "c"], "item": ["10", "10", "new"], "rating": [1, 4, np.nan]})
    data = GroupData.from_ratings(RATINGS, Groups.from_frames(MEMBERS, choices))
    assert summarize_choices(data) == {("b", "10"): [2, 1, 2.5], ("c", "new"): [1, -1, -1]}
    users = data.users.labels[get_row_indices(data.ratings)]
    actual = list(zip(users, data.items.labels[data.ratings.indices], data.ratings.data))
    assert actual == [("ann", "10", 5), ("ann", "9", 0), ("bo", "10", 2), ("bo", "2", 3), ("zed", "9", 1)]


def test_from_ratings_returns_documented_dtypes():
    data = GroupData.from_ratings(RATINGS, Groups.from_frames(MEMBERS))
    assert data.ratings.dtype == np.float64
    assert data.members.dtype == data.choices.dtype == np.float32
    for matrix in data.ratings, data.members, data.choices:
        assert matrix.indices.dtype == matrix.indptr.dtype == np.int32
        assert matrix.has_canonical_format


def test_choice_rating_statistics_fall_back_to_member_ratings():
    choices = pd.DataFrame({"group": ["b", "a"], "item": [10, 2]})
    data = GroupData.from_ratings(RATINGS, Groups.from_frames(MEMBERS, choices))
    assert summarize_choices(data) == {("a", "2"): [1, -1, -1], ("b", "10"): [1, 2, 3.5]}


def test_choice_rating_statistics_are_nan_for_implicit_feedback():
    data = GroupData.from_ratings(Ratings.from_arrays(["bo"], [2]), Groups.from_frames(MEMBERS))
    assert summarize_choices(data) == {("b", "2"): [1, -1, -1]}

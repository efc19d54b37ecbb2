"""Holding out group choices without leakage."""

import pandas as pd
import pytest

from rbmrec import Groups, Ratings
from rbmrec.data.group_splits import find_leaks, list_choices, remove_choices, shuffle_choices
from rbmrec.data.public import DataUnavailable, group_files

MEMBERS = pd.DataFrame({"group": ["a", "a", "b", "b"], "user": ["ann", "bo", "bo", "cy"]})
RATINGS = pd.DataFrame({"user": ["ann", "bo", "cy", "ann", "cy", "bo"], "item": [1, 1, 1, 2, 3, 4]})


def collect_pairs(frame):
    return set(zip(frame["group"].tolist(), frame["item"].tolist(), strict=True))


def collect_training_pairs(ratings, groups):
    """Return every (group, item) that training sees, as a choice or as a member's rating."""
    group_indices, user_indices = groups.members.nonzero()
    members = pd.DataFrame({"group": groups.ids.labels[group_indices]})
    members["user"] = groups.users.labels[user_indices]
    choices = set() if groups.choices is None else collect_pairs(groups.choices)
    return choices | collect_pairs(members.merge(ratings.to_frame()))


@pytest.fixture(params=[None, MEMBERS.merge(RATINGS)[["group", "item"]]], ids=["derived", "explicit"])
def groups(request):
    return Groups.from_frames(MEMBERS, request.param)


def test_list_choices_has_one_row_per_participating_member(groups):
    actual = list_choices(Ratings.from_frame(RATINGS), groups)
    assert actual.groupby(["group", "item"]).size().tolist() == [2, 1, 1, 2, 1, 1]


def test_shuffle_choices_filters_by_member_count(groups):
    ratings = Ratings.from_frame(RATINGS)
    assert len(shuffle_choices(ratings, groups)) == 6
    assert collect_pairs(shuffle_choices(ratings, groups, min_member_count=2)) == {("a", 1), ("b", 1)}


def test_remove_choices_removes_pair_from_group_and_members_only(groups):
    pairs = pd.DataFrame({"group": ["a"], "item": ["1"]})
    train_ratings, train_groups = remove_choices(Ratings.from_frame(RATINGS), groups, pairs)
    expected = {("a", 2), ("a", 4), ("b", 1), ("b", 3), ("b", 4)}
    assert collect_training_pairs(train_ratings, train_groups) == expected
    assert len(train_ratings) == 4


@pytest.mark.parametrize(("name", "expected"), [("camra2011", [576, 451]), ("mafengwo", [0, 92])])
def test_find_leaks_reports_every_leaked_pair_of_published_split(name, expected):
    try:
        files = group_files(name)
    except DataUnavailable as error:
        pytest.skip(str(error))
    ratings = Ratings.from_frame(files.user_train)
    groups = Groups.from_frames(files.members, files.group_train)
    assert (len(ratings), len(groups.choices)) == (len(files.user_train), len(files.group_train))
    leaks = find_leaks(ratings, groups, files.group_test)
    assert leaks[["group", "member"]].sum().tolist() == expected
    expected_pairs = collect_pairs(files.group_test) & collect_training_pairs(ratings, groups)
    assert collect_pairs(files.group_test[leaks.any(axis=1)]) == expected_pairs

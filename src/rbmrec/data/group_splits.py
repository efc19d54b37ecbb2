"""Holding out group choices, so that training sees a test pair through neither the group nor a member."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rbmrec.data.groups import Groups
from rbmrec.data.ratings import Ratings
from rbmrec.data.sparse import flatten_indices
from rbmrec.data.vocabulary import Vocabulary
from rbmrec.linalg.arrays import BoolArray, get_row_indices

PAIR_COLUMNS = ["group", "item"]


def list_choices(ratings: Ratings, groups: Groups) -> pd.DataFrame:
    """Return `groups.choices` or, if that is None, one `group,item` row for each rating by a member."""
    return _list_member_ratings(ratings, groups) if groups.choices is None else groups.choices


def shuffle_choices(
    ratings: Ratings, groups: Groups, min_member_count: int = 1, seed: int = 0
) -> pd.DataFrame:
    """Return the distinct `group,item` pairs chosen by at least `min_member_count` members, shuffled."""
    member_counts = list_choices(ratings, groups).groupby(PAIR_COLUMNS).size()
    pairs = member_counts.index[member_counts >= min_member_count].to_frame(index=False)
    return pairs.iloc[np.random.default_rng(seed).permutation(len(pairs))]


def remove_choices(ratings: Ratings, groups: Groups, pairs: pd.DataFrame) -> tuple[Ratings, Groups]:
    """Remove the `group,item` rows of `pairs` from the groups' choices and from their members' ratings."""
    member_ratings = _list_member_ratings(ratings, groups)
    removed_entries = member_ratings["entry"][_match_pairs(member_ratings, pairs)]
    if groups.choices is not None:
        choices = groups.choices[~_match_pairs(groups.choices, pairs)]
        groups = replace(groups, choices=choices.reset_index(drop=True))
    return ratings.select(~np.isin(np.arange(len(ratings)), removed_entries)), groups


def find_leaks(ratings: Ratings, groups: Groups, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return, for each row of `pairs`, whether it is a choice of the `group` and a rating of a `member`."""
    is_choice = _match_pairs(pairs, list_choices(ratings, groups))
    is_member_rating = _match_pairs(pairs, _list_member_ratings(ratings, groups))
    return pd.DataFrame({"group": is_choice, "member": is_member_rating})


def _list_member_ratings(ratings: Ratings, groups: Groups) -> pd.DataFrame:
    """Return each rating once for every group of its user: `group`, `item`, and its index `entry`."""
    users = ratings.users.get_indices(groups.users.labels)[groups.members.indices]
    members = pd.DataFrame({"group": groups.ids.labels[get_row_indices(groups.members)], "user": users})
    entries = pd.DataFrame({"user": ratings.user_indices, "item": ratings.items.labels[ratings.item_indices]})
    return members.merge(entries.assign(entry=np.arange(len(ratings))))


def _match_pairs(rows: pd.DataFrame, pairs: pd.DataFrame) -> BoolArray:
    """Return whether each of `rows` is in `pairs`, for any spelling of the ids."""
    groups, group_indices = Vocabulary.encode(pairs["group"])
    items, item_indices = Vocabulary.encode(pairs["item"])
    column_count = len(items) + 1  # an unused column, so that an unknown item (-1) matches no pair
    keys = flatten_indices(groups.get_indices(rows["group"]), items.get_indices(rows["item"]), column_count)
    return np.isin(keys, flatten_indices(group_indices, item_indices, column_count))

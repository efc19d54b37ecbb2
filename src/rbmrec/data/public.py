"""The public data sets of the two papers, as ratings, folds and frames."""

import io
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbmrec.data.download import DataUnavailable, fetch_file
from rbmrec.data.ratings import Ratings
from rbmrec.data.splits import split_by_mask
from rbmrec.linalg.arrays import IntArray

__all__ = ["DataUnavailable", "GroupFiles", "group_files", "movielens", "movielens_folds", "titles"]


class GroupFiles(NamedTuple):
    """A group data set with its published rows and split."""

    members: pd.DataFrame  # group, user
    user_train: pd.DataFrame  # user, item[, rating]
    user_test: pd.DataFrame
    group_train: pd.DataFrame  # group, item[, rating]
    group_test: pd.DataFrame
    negatives: IntArray  # (len(group_test), 100), the ids of the sampled negative items


def movielens(name: str = "100k") -> Ratings:
    """Return all ratings of the MovieLens data set `name`: "100k" or "1m"."""
    return Ratings.from_arrays(*_load_movielens_columns(name))


def movielens_folds(name: str = "100k") -> list[tuple[Ratings, Ratings]]:
    """Return five (train, test) pairs of the MovieLens data set `name`.

    For "100k" they are the official `u1` to `u5`, which are consecutive blocks of `u.data`. "1m" has no
    official folds, so entry `n`, in CSR order, is in the test set of fold `n mod 5`.
    """
    users, items, values = _load_movielens_columns(name)
    ratings = Ratings.from_arrays(users, items, values)
    folds = np.lexsort((items, users)) * 5 // len(users) if name == "100k" else np.arange(len(ratings)) % 5
    return [split_by_mask(ratings, folds == fold) for fold in range(5)]


def titles(name: str = "100k") -> pd.Series:
    """Return the film titles of the MovieLens data set `name`, indexed by item id."""
    filename, separator = ("u.item", "|") if name == "100k" else ("movies.dat", "::")
    lines = fetch_file(f"ml-{name}", filename).decode("latin-1").split("\n")[:-1]
    rows = [line.split(separator) for line in lines]
    return pd.Series({int(row[0]): row[1] for row in rows}, name="title").rename_axis("item")


def group_files(name: str = "camra2011") -> GroupFiles:
    """Return the files of the group data set `name`: "camra2011" or "mafengwo"."""

    def load_interactions(field: str, split: str) -> pd.DataFrame:
        frame = pd.read_csv(_open_file(name, f"{field}Rating{split}.txt"), sep=" ", header=None)
        return frame.set_axis([field, "item", "rating"][: frame.shape[1]], axis=1)

    member_lists = pd.read_csv(_open_file(name, "groupMember.txt"), sep=" ", names=["group", "user"])
    members = member_lists.assign(user=member_lists["user"].str.split(",")).explode("user", ignore_index=True)
    negatives = pd.read_csv(_open_file(name, "groupRatingNegative.txt"), sep=r"\s+", header=None, index_col=0)
    return GroupFiles(
        members=members.astype(np.int64),
        user_train=load_interactions("user", "Train"),
        user_test=load_interactions("user", "Test"),
        group_train=load_interactions("group", "Train"),
        group_test=load_interactions("group", "Test"),
        negatives=negatives.to_numpy(),
    )


def _load_movielens_columns(name: str) -> IntArray:
    """Return user ids, item ids and ratings in file order, with shape (3, entry_count)."""
    if name == "100k":
        return np.loadtxt(_open_file("ml-100k", "u.data"), np.int64, usecols=[0, 1, 2]).T
    return np.loadtxt(_open_file(f"ml-{name}", "ratings.dat"), np.int64, delimiter=":", usecols=[0, 2, 4]).T


def _open_file(dataset: str, filename: str) -> io.BytesIO:
    return io.BytesIO(fetch_file(dataset, filename))

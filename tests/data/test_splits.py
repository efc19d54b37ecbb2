import numpy as np
import pandas as pd

from rbmrec import Ratings
from rbmrec.data.splits import assign_folds, remove_pairs, split_holdout

RATINGS = Ratings.from_arrays(*np.random.default_rng(0).integers(0, 40, (3, 100)))


def test_split_holdout_partitions_entries_and_drops_unused_ids():
    train, test = split_holdout(RATINGS, 0.2, seed=1)
    actual = pd.concat([train.to_frame(), test.to_frame()]).sort_values(["user", "item"], ignore_index=True)
    assert actual.equals(RATINGS.to_frame())
    assert len(test) == np.ceil(0.2 * len(RATINGS))
    assert test.shape == (test.to_frame().user.nunique(), test.to_frame().item.nunique())


def test_remove_pairs_of_test_set_leaves_training_set():
    train, test = split_holdout(RATINGS, 0.2, seed=1)
    assert remove_pairs(RATINGS, test).to_frame().equals(train.to_frame())


def test_assign_folds_balances_fold_sizes():
    assert np.bincount(assign_folds(11, 3, seed=0)).tolist() == [4, 4, 3]

import numpy as np
import pandas as pd
import pytest

from rbmbook.rating_baselines import MyFMBaseline, PopularityBaseline
from rbmbook.rating_evaluation import compute_ndcg
from rbmrec import Ratings
from rbmrec.errors import InputError

TRAIN = Ratings.from_arrays(
    ["ann", "bob", "bob", "bob", "cy", "cy"], ["a", "a", "b", "c", "b", "d"], [5, 5, 5, 4, 5, 1]
)


def test_popularity_counts_ratings_at_least_global_mean():
    actual = PopularityBaseline().fit(TRAIN).score_items(["cy", "ann"])
    assert actual.index.tolist() == ["cy", "ann"]
    assert actual.loc["ann"].to_dict() == {"a": 2, "b": 2, "c": 0, "d": 0}


def test_ranking_baseline_rejects_unknown_user():
    with pytest.raises(InputError, match="does not know the user 'dee'"):
        PopularityBaseline().fit(TRAIN).score_items(["dee"])


def test_ndcg_ignores_seen_items_low_ratings_and_unknown_ids():
    class FixedScorer:
        def score_items(self, who):
            return pd.DataFrame([[4, 3, 2, 1]] * len(who), index=who, columns=list("abcd"))

    test = Ratings.from_arrays(["ann", "ann", "ann", "dee"], ["b", "c", "z", "a"], [1, 5, 5, 5])
    expected = 1 / np.log2(3)  # c ranks second among b, c and d
    assert compute_ndcg(FixedScorer(), TRAIN, test) == pytest.approx(expected)


@pytest.mark.parametrize("is_continuous", [False, True])
def test_myfm_predicts_within_scale_for_known_and_unknown_ids(is_continuous):
    pytest.importorskip("myfm")
    users, items = np.divmod(np.arange(200), 10)
    values = np.random.default_rng(0).uniform(1, 5, 200)
    ratings = Ratings.from_arrays(users, items, values if is_continuous else values.round())
    model = MyFMBaseline(rank=2, sweeps=10).fit(ratings)
    means = model.predict([0, 99, 0], [0, 0, 99])
    assert ((means >= 1) & (means <= 5)).all()
    assert np.isin(model.predict_stars([0, 99, 0], [0, 0, 99]), ratings.values).all()

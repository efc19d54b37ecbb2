"""The metrics, against worked examples, enumeration and scikit-learn."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score, roc_auc_score

from rbmrec.evaluation.metrics import compute_list_metrics, compute_mae, compute_ranking_metrics, compute_rmse


def enumerate_list_metrics(scores, relevant, cutoff):
    """Return the textbook formulas, averaged over every order that is consistent with `scores`."""
    ideal_gain = sum(1 / np.log2(rank + 1) for rank in range(1, min(cutoff, len(relevant)) + 1))
    rows = []
    for order in permutations(range(len(scores))):
        if list(scores[list(order)]) != sorted(scores, reverse=True):
            continue
        relevant_ranks = np.flatnonzero(np.isin(order, relevant)) + 1
        irrelevant_ranks = np.flatnonzero(~np.isin(order, relevant)) + 1
        gain = sum(1 / np.log2(rank + 1) for rank in relevant_ranks if rank <= cutoff)
        rows.append(
            {
                "MAP": np.mean([hit_count / rank for hit_count, rank in enumerate(relevant_ranks, 1)]),
                "AUC": np.mean(relevant_ranks[:, None] < irrelevant_ranks),
                f"HR@{cutoff}": np.mean(relevant_ranks <= cutoff),
                f"NDCG@{cutoff}": gain / ideal_gain,
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def test_mae_and_rmse_match_worked_example():
    assert compute_mae([1, 5], [4, 1]) == 3.5
    assert compute_rmse(np.uint8([1, 5]), np.uint8([4, 1])) == pytest.approx(12.5**0.5)


@pytest.mark.parametrize("seed", range(20))
def test_list_metrics_equal_mean_over_all_orders_of_ties(seed):
    rng = np.random.default_rng(seed)
    scores = rng.choice([-np.inf, 0.0, 1.0], 6)
    relevant = rng.choice(6, rng.integers(1, 5), replace=False)
    cutoff = int(rng.integers(1, 8))
    expected = enumerate_list_metrics(scores, relevant, cutoff)
    assert compute_list_metrics(scores, relevant, [cutoff]) == pytest.approx(expected)


def test_list_metrics_of_constant_scores_equal_chance_level():
    metrics = compute_list_metrics(np.zeros(101), [0])
    assert metrics["HR@10"] == pytest.approx(10 / 101)
    assert metrics["AUC"] == 0.5


def test_list_metrics_reject_nan_score():
    with pytest.raises(ValueError, match="NaN"):
        compute_list_metrics(np.array([0, np.nan]), [0])


def test_ranking_metrics_match_scikit_learn_on_unseen_items():
    scores = np.random.default_rng(0).integers(0, 9, 60).astype(float)
    relevant = np.array([3, 40, 41, 59])
    seen = np.arange(10, 30)
    actual = compute_ranking_metrics([scores], [relevant], [seen]).iloc[0]
    is_relevant = np.delete(np.isin(np.arange(60), relevant), seen)
    candidate_scores = np.delete(scores, seen)
    assert actual["AUC"] == pytest.approx(roc_auc_score(is_relevant, candidate_scores))
    assert actual["NDCG@10"] == pytest.approx(ndcg_score([is_relevant], [candidate_scores], k=10))


def test_ranking_metrics_reject_relevant_item_that_is_seen():
    with pytest.raises(ValueError, match="seen"):
        compute_ranking_metrics([np.zeros(3)], [np.array([1])], [np.array([1])])

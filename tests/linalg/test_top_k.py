"""Top-k selection against a stable sort."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rbmrec.linalg.top_k import select_top_k


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(column_count=st.integers(1, 300), k=st.integers(1, 40), seed=st.integers(0))
def test_select_top_k_matches_stable_sort(column_count, k, seed):
    scores = np.random.default_rng(seed).integers(0, 20, (4, column_count)).astype(np.float32)
    scores[scores < 6] = -np.inf
    for row_scores, actual in zip(scores, select_top_k(scores, k), strict=True):
        top_columns = np.argsort(-row_scores, kind="stable")[:k]
        expected = [column for column in top_columns if row_scores[column] > -np.inf]
        assert actual.tolist() == expected + [-1] * (k - len(expected))

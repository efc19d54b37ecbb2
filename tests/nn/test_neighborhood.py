"""Georgiev & Nakov's Eqs. 4 and 5 by Gram matrices, against the filled matrix itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rbmbook.oracles import convert_to_sparse
from rbmrec.nn.neighborhood import ITEM_BLOCK_SIZE, ItemNeighborhood

USER_COUNT = 25
ITEM_COUNT = ITEM_BLOCK_SIZE + 12


@pytest.mark.parametrize("neighbor_count", [None, 1, 6, 500])
def test_correlations_and_predictions_match_filled_matrix(neighbor_count):
    rng = np.random.default_rng(0)
    mask = rng.random((USER_COUNT, ITEM_COUNT)) < 0.15
    mask[0] = True
    mask[1] = False
    mask[2:, 7] = False
    ratings = rng.integers(1, 6, mask.shape)
    user_factors = rng.random((USER_COUNT, 6))
    item_factors = 2 * rng.random((ITEM_COUNT, 6))
    pattern, values = convert_to_sparse(ratings, mask)
    neighborhood = ItemNeighborhood(pattern, values, user_factors, item_factors, neighbor_count)
    items = np.arange(ITEM_COUNT)

    item_means = (ratings * mask).sum(axis=0) / mask.sum(axis=0)
    centered = np.where(mask, ratings, user_factors @ item_factors.T) - item_means
    centered /= np.linalg.norm(centered, axis=0)
    correlations = centered.T @ centered
    (actual,) = neighborhood.compute_correlations(items, [items])
    assert_allclose(actual, correlations, atol=1e-5)

    if neighbor_count:
        np.fill_diagonal(correlations, -np.inf)
        thresholds = np.sort(correlations, axis=0)[-min(neighbor_count, ITEM_COUNT - 1)]
        correlations = np.where(correlations >= thresholds, correlations, 0)
    deviations = (ratings - item_means) * mask
    expected = item_means + deviations @ correlations / np.maximum(mask @ np.abs(correlations), 1e-9)
    users = np.array([4, 1, 9])
    user_pattern, value_indices = pattern.select_rows(users)
    actual = neighborhood.predict(user_pattern, values[value_indices], items)
    assert_allclose(actual, expected[users], atol=1e-3)

"""SpMM and SDDMM against dense NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rbmrec.linalg.arrays import allocate_aligned, pad_columns
from rbmrec.linalg.products import (
    multiply_sampled_dense,
    multiply_sparse_dense,
    multiply_sparse_dense_by_channel,
)
from rbmrec.linalg.sparsity import SparsityPattern
from rbmrec.linalg.threads import limit_threads

LARGE_SHAPE = (20, 4000)
LARGE_DENSITY = 0.3
THREAD_COUNT = 3


def sample_pattern(shape, density, rng):
    """Return a pattern whose entries are in random order."""
    rows, columns = rng.permutation(np.argwhere(rng.random(shape) < density)).T
    return SparsityPattern(rows, columns, shape)


def assert_products_match_dense(pattern, width, channel_count, rng):
    row_count, column_count = pattern.shape
    values = rng.normal(size=(len(pattern), channel_count)).astype(np.float32)
    matrix = np.zeros((*pattern.shape, channel_count))
    matrix[pattern.rows, pattern.columns] = values
    column_factors = pad_columns(rng.normal(size=(column_count, width)))
    column_channel_factors = pad_columns(rng.normal(size=(column_count * channel_count, width)))
    row_channel_factors = pad_columns(rng.normal(size=(row_count * channel_count, width)))
    bias = rng.normal(size=column_factors.shape[1])

    expected = bias + matrix.reshape(row_count, -1) @ column_channel_factors
    actual = multiply_sparse_dense(pattern, values, column_channel_factors, bias)
    assert_allclose(actual, expected, atol=1e-3)

    expected = np.einsum("rck,cw->rkw", matrix, column_factors).reshape(row_channel_factors.shape)
    actual = multiply_sparse_dense_by_channel(pattern, values, column_factors)
    assert_allclose(actual, expected, atol=1e-3)

    dense_product = (row_channel_factors @ column_factors.T).reshape(row_count, channel_count, column_count)
    expected = dense_product[pattern.rows, :, pattern.columns]
    actual = multiply_sampled_dense(pattern, row_channel_factors, column_factors, channel_count)
    assert_allclose(actual.reshape(-1, channel_count), expected, atol=1e-4)

    actual = multiply_sampled_dense(
        pattern, row_channel_factors, column_factors, channel_count, scale=0.5, accumulator=values.copy()
    )
    assert_allclose(actual.reshape(-1, channel_count), values + 0.5 * expected, atol=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    shape=st.tuples(st.integers(1, 30), st.integers(1, 30)),
    density=st.sampled_from([0, 0.05, 0.5, 1]),
    channel_count=st.sampled_from([1, 5]),
    seed=st.integers(0),
)
def test_products_match_dense_with_empty_rows_and_columns(shape, density, channel_count, seed):
    rng = np.random.default_rng(seed)
    pattern = sample_pattern(shape, density, rng)
    assert_products_match_dense(pattern, 7, channel_count, rng)
    assert_products_match_dense(pattern.T, 7, channel_count, rng)


@pytest.mark.parametrize(("width", "channel_count"), [(40, 1), (7, 5)])
def test_products_match_dense_across_partitions_and_tiles(width, channel_count):
    rng = np.random.default_rng(0)
    pattern = sample_pattern(LARGE_SHAPE, LARGE_DENSITY, rng)
    with limit_threads(THREAD_COUNT):
        for oriented in (pattern, pattern.T):
            assert_products_match_dense(oriented, width, channel_count, rng)
            segment_counts = np.diff(oriented.schedule.partition_offsets)
            assert np.count_nonzero(segment_counts) == THREAD_COUNT
    tile_count = len(pattern.schedule.segment_rows) // pattern.shape[0]
    assert tile_count > 2


def test_products_do_not_depend_on_thread_count():
    def compute_products(thread_count):
        rng = np.random.default_rng(0)
        pattern = sample_pattern(LARGE_SHAPE, LARGE_DENSITY, rng)
        column_factors = pad_columns(rng.normal(size=(pattern.shape[1], 40)))
        with limit_threads(thread_count):
            row_factors = multiply_sparse_dense(pattern, rng.normal(size=len(pattern)), column_factors)
            values = multiply_sampled_dense(pattern, row_factors, column_factors)
            return multiply_sparse_dense_by_channel(pattern.T, values, row_factors)

    assert_array_equal(compute_products(THREAD_COUNT), compute_products(1))


def test_multiply_sparse_dense_rejects_mismatched_shapes():
    pattern = SparsityPattern([0, 1], [2, 0], (2, 3))
    with pytest.raises(ValueError, match="padded matrix of 3 rows"):
        multiply_sparse_dense(pattern, np.ones(2), allocate_aligned(2, 16))
    with pytest.raises(ValueError, match="2 values"):
        multiply_sparse_dense(pattern, np.ones(3), allocate_aligned(3, 16))

"""The bounds, row selection and tile order of a sparsity pattern."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rbmrec.linalg.sparsity import SparsityPattern


def test_pattern_rejects_entry_out_of_bounds():
    with pytest.raises(ValueError, match="do not fit"):
        SparsityPattern([0], [3], (2, 3))


@pytest.mark.parametrize("rows", [[0, 0, 2, 3], [3, 0, 2, 0]], ids=["sorted", "unsorted"])
def test_select_rows_returns_entries_and_value_indices(rows):
    pattern = SparsityPattern(rows, [0, 1, 2, 3], (4, 4))
    selected, value_indices = pattern.select_rows(np.array([3, 1, 0]))
    assert selected.rows.tolist() == [0, 2, 2]
    assert pattern.rows[value_indices].tolist() == [3, 0, 0]
    assert selected.columns.tolist() == value_indices.tolist()


def test_sort_by_tile_permutes_entries():
    shape = (9, 4000)
    pattern = SparsityPattern(*np.nonzero(np.ones(shape)), shape)
    sorted_pattern, order = pattern.sort_by_tile()
    assert (np.diff(order) < 0).any()
    assert_array_equal(np.sort(order), np.arange(len(pattern)))
    assert_array_equal(sorted_pattern.rows, pattern.rows[order])
    assert_array_equal(sorted_pattern.columns, pattern.columns[order])

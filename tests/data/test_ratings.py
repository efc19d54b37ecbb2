import numpy as np

from rbmrec import Ratings
from rbmrec.data.sparse import binarize, replace_values
from rbmrec.linalg.arrays import get_row_indices


def test_from_arrays_matches_dictionary_filled_in_order():
    users, items, values = np.random.default_rng(0).integers(-5, 15, (3, 300))
    expected = dict(zip(zip(users, items), values))
    actual = Ratings.from_arrays(users, items, values).to_frame()
    assert actual.to_numpy().tolist() == [[*pair, expected[pair]] for pair in sorted(expected)]


def test_matrix_keeps_zero_ratings():
    ratings = Ratings.from_arrays(["bo", "ann", "ann"], [1, 2, 1], [0, 3, 0])
    assert len(ratings) == 3
    assert ratings.values.tolist() == [0, 3, 0]
    assert ratings.select(np.array([True, False, True])).values.tolist() == [0, 0]
    assert binarize(ratings.matrix).toarray().tolist() == [[1, 1], [1, 0]]
    assert get_row_indices(replace_values(ratings.matrix, np.zeros(3))).tolist() == [0, 0, 1]


def test_matrix_has_float64_values_and_sorted_int32_indices():
    ratings = Ratings.from_arrays(*np.random.default_rng(0).integers(0, 9, (3, 50)))
    assert ratings.matrix.dtype == np.float64
    assert ratings.matrix.has_canonical_format
    assert ratings.user_indices.dtype == ratings.item_indices.dtype == ratings.matrix.indptr.dtype == np.int32
    assert binarize(ratings.matrix).dtype == np.float32


def test_matrix_holds_ones_for_implicit_feedback():
    ratings = Ratings.from_arrays(["ann", "bo"], [1, 1])
    assert ratings.values is None
    assert ratings.matrix.data.tolist() == [1, 1]
    assert list(ratings.to_frame()) == ["user", "item"]
    assert repr(ratings) == "<2 ratings of 1 item by 2 users>"


def test_select_accepts_all_false_mask():
    actual = Ratings.from_arrays(["ann"], [1], [4]).select(np.array([False]))
    assert len(actual) == 0
    assert actual.shape == actual.matrix.shape == (0, 0)

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rbmrec import InputError, Ratings
from rbmrec.data.vocabulary import Vocabulary


def test_encode_merges_number_spellings_except_leading_zeros():
    vocabulary, indices = Vocabulary.encode([1, "1", 1.0, "1.0", " 1", "\N{FULLWIDTH DIGIT ONE}", "007", 7])
    assert len(vocabulary) == 3
    assert len(set(indices[:6])) == 1
    actual = vocabulary.get_indices([1, "007", "7", 7.0, "07"])
    assert actual.tolist() == [indices[0], indices[6], indices[7], indices[7], -1]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ([10, 9, 10], [9, 10]),
        (np.array([10.0, 9.0]), [9, 10]),
        (["10", "9"], ["9", "10"]),
        (["b", "10", "9"], ["10", "9", "b"]),
        (pd.Categorical(["b", "a"], ["z", "b", "a"]), ["a", "b"]),
        (["2.0", "1.10", "1.1"], ["1.1", "1.10", "2.0"]),
        ([2**63 + 1, 2**63 + 2], [str(2**63 + 1), str(2**63 + 2)]),
    ],
)
def test_encode_sorts_labels_and_preserves_spelling(ids, expected):
    vocabulary, indices = Vocabulary.encode(ids)
    assert vocabulary.labels.tolist() == expected
    assert vocabulary.get_indices(ids).tolist() == indices.tolist()


def test_get_indices_ignores_unicode_normalization_form():
    assert Vocabulary.encode(["Am\u00e9lie"])[0].get_indices("Ame\u0301lie").tolist() == [0]


def test_union_contains_each_id_once():
    assert Vocabulary.encode([2, 10])[0].union(Vocabulary.encode(["2", "3"])[0]).labels.tolist() == [
        "2",
        "3",
        "10",
    ]


@pytest.mark.parametrize("ids", [["a", None], [1.0, np.nan], ["a", " "], ["x" * 501]])
def test_encode_rejects_missing_blank_and_overlong_ids(ids):
    with pytest.raises(InputError):
        Vocabulary.encode(ids)


@pytest.mark.parametrize(
    ("labels", "expected_dtype", "expected_type"),
    [
        ([1, 2], np.int64, int),
        (np.array([1, 2], np.int32), np.int64, int),
        (["1", "2"], object, str),
        (np.array(["a", "bc"]), object, str),
    ],
)
def test_constructor_converts_labels(labels, expected_dtype, expected_type):
    actual = Vocabulary(labels).labels
    assert actual.dtype == expected_dtype
    assert actual.tolist() == list(labels)
    assert {type(label) for label in actual.tolist()} == {expected_type}


def test_memory_does_not_grow_with_longest_id(tmp_path):
    def measure_peak_bytes(last_id):
        users = [*(f"user{index}" for index in range(5000)), last_id]
        path = tmp_path / "ratings.csv"
        path.write_text("user,item,rating\n" + "".join(f"{user},film,3\n" for user in users))
        tracemalloc.start()
        try:
            Ratings.read(path).to_frame()
            Vocabulary(users).union(Vocabulary(["new"])).get_indices(users)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    measure_peak_bytes("x")  # performs the lazy imports
    padded_bytes = 5000 * 499 * 4  # one fixed-width array of these ids
    assert measure_peak_bytes("x" * 499) - measure_peak_bytes("x") < padded_bytes / 10

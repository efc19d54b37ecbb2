from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rbmbook.results import compare_results, convert_to_json, merge_results, write_result
from rbmrec import InputError
from rbmrec.companion.results import Result, read


def build_result(folds=(0, 1, 2), mae=(0.70, 0.71, 0.72), **values):
    scores = pd.DataFrame({"model": "a", "fold": folds, "mae": mae, "seconds": np.arange(len(folds))})
    return Result(
        name="toy",
        settings={"seed": 0},
        keys=["model", "fold"],
        tolerance={"mae": 0.002},
        seconds=1.0,
        reused=0,
        hardware="cpu",
        versions={},
        values=convert_to_json({"scores": scores, **values}),
    )


def test_write_result_round_trips_values(tmp_path):
    best = {"hidden": np.int64(3), "curve": np.float32([0.1, np.nan]), "note": "a [\n b ]"}
    write_result(build_result(best=best), tmp_path)
    actual = read("toy", tmp_path)
    assert actual["best"] == {"hidden": 3, "curve": [0.1, None], "note": "a [\n b ]"}
    assert actual["scores"]["mae"].tolist() == [0.70, 0.71, 0.72]


@pytest.mark.parametrize(("old", "new"), [("0.71,", "0.69,"), ('"seed": 0', '"seed": 1'), ("0.002", "0.2")])
def test_read_rejects_edited_file(tmp_path, old, new):
    write_result(build_result(), tmp_path)
    path = tmp_path / "toy.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match="digest"):
        read("toy", tmp_path)


def test_read_names_missing_or_truncated_file(tmp_path):
    with pytest.raises(InputError, match="no result file .*toy.json"):
        read("toy", tmp_path)
    (tmp_path / "toy.json").write_text('{"digest": ')
    with pytest.raises(InputError, match="toy.json is not valid JSON"):
        read("toy", tmp_path)


@pytest.mark.parametrize(
    ("folds", "mae", "expected"),
    [
        ([2, 0], [0.721, 0.699], True),
        ([2, 0], [0.70, 0.72], False),
        ([1], [0.713], False),
        ([1], [np.nan], False),
        ([7], [0.70], False),
    ],
)
def test_compare_results_matches_rows_by_key(folds, mae, expected):
    assert compare_results(build_result(folds, mae), build_result())["agrees"].tolist() == [expected]


def test_compare_results_rejects_duplicate_keys():
    with pytest.raises(InputError, match="not unique"):
        compare_results(replace(build_result(), keys=["model"]), build_result())


def test_merge_results_replaces_only_recomputed_rows():
    actual = merge_results(build_result(), build_result([1], [0.5]))
    assert actual["scores"]["mae"].tolist() == [0.70, 0.5, 0.72]

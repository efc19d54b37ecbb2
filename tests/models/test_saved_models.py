"""A model file of any released format opens whole, and gives the outputs that it gave when it was saved.

`saved/` holds small models of the synthetic club in `examples/`. Never replace them: add a directory for a
new format. A file without a JSON file of expected outputs beside it was converted from its namesake.
"""

import hashlib
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rbmrec import Groups, InputError, Ratings, load
from rbmrec.models.group import GroupModel
from rbmrec.models.migration import rename_format_1_array
from rbmrec.models.persistence import FORMAT_VERSION, flatten_state
from rbmrec.models.registry import MODEL_REGISTRY
from support.model_outputs import collect_outputs

SAVED = Path(__file__).with_name("saved")
EXAMPLES = Path(__file__).parents[2] / "examples"
FORMAT_1_PATHS = sorted(SAVED.glob("format-1/*.npz"))
#: These arrays affect training alone, so the checksums and the migration's test are what protects them.
UNQUERIED_ARRAYS = {
    ("dlgr", "learned.middle.member_bias"),
    ("dlgr", "learned.top.collective_bias"),
    ("one-class", "learned.average"),
    ("one-class", "learned.top.hidden_bias"),
}

every_file = pytest.mark.parametrize(
    "path", sorted(SAVED.glob("*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
format_1_files = pytest.mark.parametrize("path", FORMAT_1_PATHS, ids=lambda path: path.stem)


def assert_stored_outputs(model, name, tolerance=1e-4):
    [expected_path] = SAVED.glob(f"*/{name}.json")
    expected_outputs = json.loads(expected_path.read_text())
    actual_outputs = collect_outputs(model)
    assert actual_outputs.keys() == expected_outputs.keys()
    for query, actual in actual_outputs.items():
        expected = expected_outputs[query]
        if isinstance(actual, pd.DataFrame):  # rounding may reorder items whose scores nearly tie
            assert actual["who"].unique().tolist() == expected["who"]
            assert sorted(actual["item"]) == sorted(expected["item"])
            assert actual["score"].is_monotonic_decreasing
            actual = actual.set_index("item")["score"][expected["item"]]
            expected = expected["score"]
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=query)


def build_training_data(name, model):
    frame, members, choices = (pd.read_csv(EXAMPLES / f"{n}.csv") for n in ("ratings", "members", "choices"))
    if name.endswith("no-values"):
        frame = frame[["user", "item"]]
    if name.endswith("fine-scale"):
        frame["rating"] = 20 * frame["rating"] - np.random.default_rng(0).integers(0, 20, len(frame))
    if name.endswith("overlapping"):
        added = {"group": [members["group"].unique()[3], "idle", "idle"], "user": ["ann", "dee", "silent"]}
        members = pd.concat([members, pd.DataFrame(added)])
    ratings = Ratings.from_frame(frame)
    return [ratings, Groups.from_frames(members, choices)] if isinstance(model, GroupModel) else [ratings]


def test_current_format_has_file_for_every_model():
    assert {path.stem for path in SAVED.glob(f"format-{FORMAT_VERSION}/*.npz")} >= set(MODEL_REGISTRY)


@every_file
def test_saved_file_is_unchanged(path):
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    assert f"{checksum}  {path.name}" in path.with_name("SHA256SUMS").read_text().splitlines()


@every_file
def test_load_gives_stored_outputs(path):
    assert_stored_outputs(load(path), path.stem)


# No release fits ordinal.npz, which predates the released decays. dlgr-overlapping amplifies rounding errors.
@pytest.mark.parametrize(
    "path",
    [p for p in FORMAT_1_PATHS if p.stem not in ("ordinal", "dlgr-overlapping")],
    ids=lambda path: path.stem,
)
def test_fit_with_same_seed_gives_stored_outputs(path):
    model = replace(load(path))
    assert_stored_outputs(model.fit(*build_training_data(path.stem, model)), path.stem, tolerance=2e-3)


@format_1_files
def test_migration_keeps_every_array_through_load_and_save(path, tmp_path):
    load(path).save(tmp_path / "model.npz")
    with np.load(path) as archive:
        expected_arrays = {rename_format_1_array(name): archive[name] for name in archive if name != "rbmrec"}
        assert len(expected_arrays) == len(archive) - 1
        expected_settings = json.loads(archive["rbmrec"].item())["settings"]
    for model in (load(path), load(tmp_path / "model.npz")):
        actual_arrays = dict(flatten_state(model.state))
        assert actual_arrays.keys() == expected_arrays.keys()
        for name, expected in expected_arrays.items():
            if expected.dtype.kind == "U":
                assert json.loads(actual_arrays[name].item()) == expected.tolist()
            else:
                np.testing.assert_array_equal(actual_arrays[name], expected, strict=True, err_msg=name)
        assert (
            json.loads(json.dumps({name: getattr(model, name) for name in expected_settings}))
            == expected_settings
        )


def test_zeroing_any_array_changes_outputs_or_is_refused(tmp_path):
    is_detected = defaultdict(bool)
    for path in FORMAT_1_PATHS:
        with np.load(path) as archive:
            arrays = dict(archive)
        model_name = json.loads(arrays["rbmrec"].item())["model"]
        for name, array in arrays.items():
            if name == "rbmrec" or not array.size or is_detected[model_name, name]:
                continue
            np.savez(tmp_path / "zeroed.npz", **arrays | {name: np.zeros_like(array)})
            try:
                assert_stored_outputs(load(tmp_path / "zeroed.npz"), path.stem)
            except AssertionError, InputError:
                is_detected[model_name, name] = True
    assert {key for key, detected in is_detected.items() if not detected} == UNQUERIED_ARRAYS

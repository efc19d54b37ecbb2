"""Model files: atomic writing, and an InputError for anything that is not an intact model."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest

from rbmrec import InputError, OneClassRBM, Ratings, UserRBM, load

SAVED = Path(__file__).with_name("saved")
#: Each function makes an array invalid, or returns None where it does not apply.
CORRUPTIONS = {
    "shorter": lambda array: array[:-1] if array.ndim and array.size else None,
    "longer": lambda array: np.concatenate([array, array[-1:]]) if array.ndim and array.size else None,
    "narrower": lambda array: array[:, :-1] if array.ndim == 2 and array.size else None,
    "extra axis": lambda array: array[None],
    "text": lambda array: array.astype(str) if array.dtype.kind == "f" else None,
    "NaN": lambda array: array * np.nan if array.dtype.kind == "f" and array.size else None,
    "fractional": lambda array: array + 0.5 if array.dtype.kind == "i" else None,
    "negative": lambda array: -1 - array if array.dtype.kind == "i" and array.size else None,
}


@pytest.fixture
def model():
    return UserRBM(hidden=2, epochs=2).fit(Ratings.from_arrays(["a", "b", "b"], ["x", "y", "z"], [1, 5, 3]))


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def read_arrays(path):
    with np.load(path) as archive:
        return dict(archive)


def is_refused(arrays, directory):
    np.savez(directory / "altered.npz", **arrays)
    try:
        load(directory / "altered.npz")
    except InputError:
        return True
    return False


def replace_header(arrays, /, **changes):
    return arrays | {"rbmrec": json.dumps(json.loads(arrays["rbmrec"].item()) | changes)}


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_save_failure_leaves_earlier_file_intact(model, path, error, monkeypatch):
    def write_partially(file, **arrays):
        file.write(b"half")
        raise error

    expected = path.read_bytes()
    monkeypatch.setattr(np, "savez", write_partially)
    with pytest.raises(InputError if isinstance(error, OSError) else KeyboardInterrupt):
        model.save(path)
    assert path.read_bytes() == expected
    assert os.listdir(path.parent) == ["model"]


def test_save_keeps_permissions_of_earlier_file(model, path):
    path.chmod(0o600)
    model.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", [".", "no/such/directory.npz", "model/inside.npz"])
def test_save_to_unusable_path_raises(model, path, name):
    with pytest.raises(InputError, match="Cannot save"):
        model.save(path.parent / name)


def test_save_size_is_proportional_to_total_id_length(path):
    users = [f"user{index}" for index in range(3000)]
    sizes = []
    for last_user in ("x", "é" + "x" * 498):
        model = UserRBM(hidden=2, epochs=1).fit(
            Ratings.from_arrays([*users, last_user], [1] * 3001, [3] * 3001)
        )
        model.save(path)
        assert load(path).who.labels.tolist() == model.who.labels.tolist()
        sizes.append(path.stat().st_size)
    assert sizes[1] - sizes[0] < 1000


def test_load_refuses_truncation_and_byte_flips_that_matter(model, path):
    content = path.read_bytes()
    expected = model.recommend()
    refused_count = 0
    for offset in range(0, len(content), 53):
        path.write_bytes(content[:offset])
        with pytest.raises(InputError):
            load(path)
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :])
        try:
            actual = load(path).recommend()
        except InputError:
            refused_count += 1
        else:  # the byte is zip metadata that no reader uses, such as a modification time
            assert actual.equals(expected)
    assert refused_count > len(content) / 53 / 2


def test_load_verifies_crc_of_array_whose_header_claims_fewer_values(tmp_path):
    content = (SAVED / "format-1/ordinal.npz").read_bytes()
    assert b"'<f8'" in content
    (tmp_path / "model.npz").write_bytes(content.replace(b"'<f8'", b"'<f4'", 1))
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model.npz")


@pytest.mark.parametrize("path", sorted(SAVED.glob("format-1/*-*.npz")), ids=lambda path: path.stem)
def test_load_refuses_format_1_array_of_wrong_shape_type_or_range(path, tmp_path):
    arrays = read_arrays(path)
    names = sorted(arrays.keys() - {"rbmrec"})
    accepted = []
    for name in names:
        for description, corrupt in CORRUPTIONS.items():
            altered = corrupt(arrays[name])
            if altered is not None and not is_refused(arrays | {name: altered}, tmp_path):
                accepted.append((name, description))
        remaining_names = [other for other in names if other != name]
        if not is_refused(replace_header(arrays, arrays=remaining_names), tmp_path):
            accepted.append((name, "missing"))
    # These give a valid model of another scale, or of solo=0. Only format 2's checksum reveals that.
    is_group_rbm = path.stem.startswith("group")
    assert set(accepted) <= {("learned.a", "narrower") if is_group_rbm else ("learned.scale", "shorter")}


@pytest.mark.parametrize("name", ["seen.items", "learned.rated.items", "learned.shared"])
def test_load_refuses_index_past_the_end(name, tmp_path):
    arrays = read_arrays(SAVED / "format-1/group-overlapping.npz")
    arrays[name][-1] = 1000
    assert is_refused(arrays, tmp_path)


def test_load_refuses_format_2_file_with_any_changed_value(tmp_path):
    arrays = read_arrays(SAVED / "format-2/hybrid.npz")
    assert not is_refused(arrays, tmp_path)
    for name in arrays.keys() - {"rbmrec"}:
        altered = arrays[name].copy()
        altered.reshape(-1).view(np.uint8)[0] ^= 1
        assert is_refused(arrays | {name: altered}, tmp_path), name
    assert is_refused(replace_header(arrays, settings={"hidden": 4, "combine": "sum"}), tmp_path)
    assert is_refused(replace_header(arrays, format=1), tmp_path)


def test_load_accepts_format_1_base_that_had_no_effect(tmp_path):
    arrays = read_arrays(SAVED / "format-1/one-class.npz")
    np.savez(tmp_path / "model.npz", **replace_header(arrays, settings={"strategy": "none", "base": 0.5}))
    assert load(tmp_path / "model.npz").base == OneClassRBM().base


def test_load_distinguishes_missing_foreign_and_newer_files(tmp_path):
    path = tmp_path / "other.npz"
    with pytest.raises(InputError, match="Cannot open"):
        load(path)
    for arrays in {"weights": np.ones(3)}, {"rbmrec": np.array([{}], dtype=object)}:
        np.savez(path, **arrays)
        with pytest.raises(InputError, match="not an rbmrec model"):
            load(path)
    np.savez(path, rbmrec=json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        load(path)

"""The public data sets against the files and counts that were published with them."""

import io

import numpy as np
import pytest

from rbmrec import Groups, Ratings
from rbmrec.data import public
from rbmrec.data.download import DataUnavailable, fetch_file
from rbmrec.data.readers.tables import read_titles


def fetch_or_skip(dataset, filename, directory=None):
    try:
        content = fetch_file(dataset, filename)
    except DataUnavailable as error:
        pytest.skip(str(error))
    if directory is None:
        return io.BytesIO(content)
    (directory / filename).write_bytes(content)
    return directory / filename


def test_movielens_folds_100k_match_official_folds():
    official = [np.loadtxt(fetch_or_skip("ml-100k", f"u{fold}.test"))[:, :3] for fold in range(1, 6)]
    for (train, test), expected in zip(public.movielens_folds("100k"), official, strict=True):
        assert len(train) == 80_000
        np.testing.assert_array_equal(test.to_frame(), expected)


@pytest.mark.slow
def test_movielens_folds_1m_take_every_fifth_rating(tmp_path):
    ratings = Ratings.read(fetch_or_skip("ml-1m", "ratings.dat", tmp_path))
    assert (len(ratings), ratings.shape) == (1_000_209, (6040, 3706))
    for fold, (train, test) in enumerate(public.movielens_folds("1m")):
        np.testing.assert_array_equal(test.to_frame(), ratings.to_frame()[fold::5])
        assert len(train) + len(test) == len(ratings)


@pytest.mark.parametrize(("name", "filename"), [("100k", "u.item"), ("1m", "movies.dat")])
def test_titles_match_read_titles(tmp_path, name, filename):
    path = fetch_or_skip(f"ml-{name}", filename, tmp_path)
    titles = public.titles(name)
    assert titles[1] == "Toy Story (1995)"
    assert read_titles(path, titles.index).tolist() == titles.str.strip().tolist()


@pytest.mark.parametrize(("name", "shape"), [("camra2011", (290, 602)), ("mafengwo", (995, 5275))])
def test_group_files_match_groups_read(tmp_path, name, shape):
    paths = [fetch_or_skip(name, f"group{part}.txt", tmp_path) for part in ("Member", "RatingTrain")]
    actual = Groups.read(*paths)
    files = public.group_files(name)
    expected = Groups.from_frames(files.members, files.group_train)
    assert actual.members.shape == shape
    np.testing.assert_array_equal(actual.ids.labels, expected.ids.labels)
    np.testing.assert_array_equal(actual.users.labels, expected.users.labels)
    assert (actual.members != expected.members).nnz == 0
    assert actual.choices.equals(expected.choices)
    assert len(actual.choices) == len(files.group_train)
    assert files.negatives.shape == (len(files.group_test), 100)

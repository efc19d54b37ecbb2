"""The variances of Hu et al.'s Eq. 13."""

import numpy as np
import pandas as pd
import pytest

from rbmrec import Groups, Ratings
from rbmrec.data.group_data import GroupData
from rbmrec.models.strategies import compute_variances


@pytest.mark.parametrize(
    ("strategy", "absent", "satisfactions"),
    [
        ("average", "ignored", [75, 2, 50]),
        ("least-misery", "ignored", [50, 2, 50]),
        ("average", "lowest", [75, 2, 25]),
        ("least-misery", "lowest", [50, 2, 2]),
    ],
)
def test_compute_variances_follows_strategy(strategy, absent, satisfactions):
    ratings = Ratings.from_arrays(["a", "b", "a", "b"], [1, 1, 2, 3], [5, 3, 1, 3])
    groups = Groups.from_frames(pd.DataFrame({"group": "g", "user": ["a", "b"]}))
    data = GroupData.from_ratings(ratings, groups)
    assert compute_variances(data, strategy, absent) == pytest.approx(1 / (1 + np.log(satisfactions)))
    assert list(compute_variances(data)) == [0.5] * 3

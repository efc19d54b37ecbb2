import numpy as np

from rbmrec.data.scale import Scale


def test_round_to_level_returns_nearest_level():
    scale = Scale.from_values([3.5, 0, -2, 0])
    actual = scale.round_to_level(np.array([-9, -1.1, -1, 1.7, 1.8, 9]))
    assert actual.tolist() == [-2, -2, 0, 0, 3.5, 3.5]


def test_quantize_ratings_uses_bin_means():
    values = np.array([0, 10, 45, 55, 100.0])
    level_indices, level_values = Scale.from_values(values).quantize_ratings(values, 3)
    assert (level_indices.tolist(), level_values.tolist()) == ([0, 0, 1, 1, 2], [5, 50, 100])


def test_from_stars_returns_only_level_of_constant_scale():
    scale = Scale.from_values([7, 7])
    assert scale.from_stars(scale.to_stars(np.array([7.0])) + 3).tolist() == [7]

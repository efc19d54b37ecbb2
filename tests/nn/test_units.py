"""The moments of each kind of unit's samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rbmrec.nn.units import BinaryUnits, GaussianUnits, SoftmaxUnits

MEANS = np.float32([0.1, 0.2, 0.3, 0.0, 0.4])


@pytest.mark.parametrize(
    ("units", "expected_variance"),
    [(BinaryUnits(), MEANS * (1 - MEANS)), (GaussianUnits(), 1), (SoftmaxUnits(5), MEANS * (1 - MEANS))],
    ids=["binary", "gaussian", "softmax"],
)
def test_sample_values_have_expected_mean_and_variance(units, expected_variance):
    samples = units.sample_values(np.tile(MEANS, (40_000, 1)), np.random.default_rng(0))
    assert_allclose(samples.mean(axis=0), MEANS, atol=0.02)
    assert_allclose(samples.var(axis=0), expected_variance, atol=0.03)

"""The activation functions against SciPy, on arrays large enough for three partitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from rbmrec.linalg.activations import apply_sigmoid, apply_softmax
from rbmrec.linalg.threads import limit_threads


@pytest.mark.parametrize("thread_count", [1, 3])
def test_sigmoid_matches_scipy(thread_count):
    logits = np.linspace(-200, 200, 50_000, dtype=np.float32)
    with limit_threads(thread_count):
        actual = apply_sigmoid(logits.copy())
    assert_allclose(actual, expit(logits), rtol=2e-6, atol=1e-16)


def test_sigmoid_propagates_nan():
    assert np.isnan(apply_sigmoid(np.float32([np.nan])))


@pytest.mark.parametrize("thread_count", [1, 3])
def test_softmax_matches_scipy(thread_count):
    logits = np.random.default_rng(0).normal(500, 20, (10_001, 5)).astype(np.float32)
    with limit_threads(thread_count):
        actual = apply_softmax(logits.copy())
    assert_allclose(actual, softmax(logits, axis=1), rtol=1e-5, atol=1e-16)

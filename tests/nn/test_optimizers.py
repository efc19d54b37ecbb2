"""The optimizers against their formulas, and against the closed form of ridge regression."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rbmbook.dense import apply_momentum_update
from rbmrec import InputError
from rbmrec.linalg.threads import limit_threads
from rbmrec.nn.optimizers import AdamOptimizer, MomentumOptimizer, MomentumSettings


@dataclass
class Parameters:
    weights: np.ndarray


def test_momentum_matches_dense_reference_across_partitions():
    rng = np.random.default_rng(0)
    expected = rng.normal(size=(1001, 50))
    actual = expected.astype(np.float32)
    velocity = np.zeros_like(expected)
    settings = {"learning_rate": 0.2, "momentum": 0.6, "weight_decay": 0.01}
    with limit_threads(3):
        optimizer = MomentumOptimizer(actual, MomentumSettings(**settings))
        for positive, negative in rng.normal(size=(3, 2, *expected.shape)):
            optimizer.step(positive, negative, example_count=4)
            apply_momentum_update([expected], [velocity], [(positive - negative) / 4], **settings)
    assert_allclose(actual, expected, atol=1e-5)


def test_adam_steps_and_average_match_formulas():
    rng = np.random.default_rng(0)
    expected = rng.normal(size=(4, 3))
    gradients = rng.normal(size=(6, 4, 3))
    weight_decay = rng.random(4)
    optimizer = AdamOptimizer(Parameters(expected.astype(np.float32)), learning_rate=0.1)
    optimizer.weight_decay.weights[:] = weight_decay

    first_moment = 0
    second_moment = 0
    iterates = []
    for step, gradient in enumerate(gradients, start=1):
        optimizer.step(Parameters(gradient))
        total = gradient + weight_decay[:, None] * expected
        first_moment = 0.9 * first_moment + 0.1 * total
        second_moment = 0.99 * second_moment + 0.01 * total**2
        expected = expected - 0.1 * first_moment / (1 - 0.9**step) / np.sqrt(second_moment / (1 - 0.99**step))
        iterates.append(expected)

    averaging_weights = [step * (step + 1) * (step + 2) for step in range(1, 7)]
    expected_average = np.average(iterates, axis=0, weights=averaging_weights)
    assert_allclose(optimizer.weights.weights, expected, atol=1e-5)
    assert_allclose(optimizer.average.weights, expected_average, atol=1e-5)


def test_adam_average_converges_to_ridge_solution():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3))
    y = rng.normal(size=40)
    weights = np.zeros(3, np.float32)
    optimizer = AdamOptimizer(Parameters(weights), learning_rate=0.05)
    optimizer.weight_decay.weights[:] = 30
    for _ in range(500):
        noisy_gradient = x.T @ (x @ weights - y) + rng.normal(0, 3, 3)
        optimizer.step(Parameters(noisy_gradient))
    expected = np.linalg.solve(x.T @ x + 30 * np.eye(3), x.T @ y)
    assert_allclose(optimizer.average.weights, expected, atol=0.01)


@pytest.mark.parametrize(("gradient", "learning_rate"), [(np.nan, 0.1), (1.0, 1e3)])
def test_adam_divergence_error_names_learning_rate(gradient, learning_rate):
    optimizer = AdamOptimizer(Parameters(np.zeros(2, np.float32)), learning_rate)
    with pytest.raises(InputError, match=f"learning rate {learning_rate:g}. Set a lower rate"):
        optimizer.step(Parameters(np.full(2, gradient)))

"""The dual-wing RBM against quadrature over x with enumeration of c and h, and against dense NumPy."""

from copy import deepcopy
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import expit

from rbmbook.oracles import convert_to_sparse, enumerate_states
from rbmrec.nn.dual_wing import DualWingRBM, DualWingTrainer, GaussianChoices
from rbmrec.nn.optimizers import MomentumSettings, iterate_arrays, map_arrays
from support.finite_differences import assert_gradient_matches_finite_differences

ITEM_COUNT = 2
COLLECTIVE_SIZE = 2
HIDDEN_SIZE = 2
UNCHOSEN_SIGMA = 1.3
X = np.array([[1.0, 0], [0, 0], [1, 1]])
SIGMA = np.array([[0.7, UNCHOSEN_SIGMA], [UNCHOSEN_SIGMA, UNCHOSEN_SIGMA], [0.5, 0.9]])
C = np.float32([[1, 0], [1, 1], [0, 1]])
C_STATES, H_STATES = np.hsplit(np.float32(enumerate_states(COLLECTIVE_SIZE + HIDDEN_SIZE)), [COLLECTIVE_SIZE])
X_GRID = np.array(list(product(np.linspace(-12, 12, 81), repeat=ITEM_COUNT)))


class GroupObservations(NamedTuple):
    x: np.ndarray  # (group_count, item_count)
    sigma: np.ndarray  # (group_count, item_count)
    c: np.ndarray  # (group_count, collective_size)


@pytest.fixture
def rbm():
    rng = np.random.default_rng(0)

    def sample_normal(*shape):
        return 0.6 * rng.normal(size=shape).astype(np.float32)

    return DualWingRBM(
        choice_weights=sample_normal(ITEM_COUNT, HIDDEN_SIZE),
        collective_weights=sample_normal(COLLECTIVE_SIZE, HIDDEN_SIZE),
        item_bias=sample_normal(ITEM_COUNT),
        hidden_bias=sample_normal(HIDDEN_SIZE),
        collective_bias=sample_normal(COLLECTIVE_SIZE),
    )


def build_choices(x, sigma):
    return GaussianChoices(*convert_to_sparse(sigma, mask=x), UNCHOSEN_SIGMA)


def compute_unnormalized_density(rbm, x, sigma):
    """Return exp(-E) of Eq. 14, with a row for each row of `x` and a column for each state of c and h."""
    quadratic_term = np.sum((x - rbm.item_bias) ** 2 / (2 * sigma**2), axis=1)
    energies = quadratic_term[:, None] - (x / sigma) @ rbm.choice_weights @ H_STATES.T
    energies -= C_STATES @ rbm.collective_bias + H_STATES @ rbm.hidden_bias
    energies -= np.sum(C_STATES @ rbm.collective_weights * H_STATES, axis=1)
    return np.exp(-energies)


def compute_log_likelihood(rbm):
    log_likelihood = 0
    for x, sigma, c in zip(X, SIGMA, C, strict=True):
        density = compute_unnormalized_density(rbm, x[None], sigma)[0] @ (c == C_STATES).all(axis=1)
        log_likelihood += np.log(density / compute_unnormalized_density(rbm, X_GRID, sigma).sum())
    return log_likelihood


def sample_observations(rng):
    """Return two clusters of groups, with one group that chose nothing and one item that none chose."""
    clusters = rng.integers(2, size=(40, 1))
    x = rng.random((40, 30)) < np.where(clusters == np.arange(30) % 2, 0.7, 0.1)
    x[3] = False
    x[:, 5] = False
    c = np.clip(clusters + rng.normal(0, 0.3, (40, 3)), 0.1, 0.9).astype(np.float32)
    sigma = np.where(x, rng.uniform(0.4, 0.8, x.shape), UNCHOSEN_SIGMA)
    return GroupObservations(x, sigma, c)


def test_conditionals_match_quadrature(rbm):
    choices = build_choices(X, SIGMA)
    h = np.float32([[1, 1], [0, 1], [1, 0]])
    actual_h = rbm.infer_hidden(choices.standardize(), C)
    actual_c = rbm.reconstruct_collective(h)
    actual_x = (rbm.reconstruct_choices(choices, h) @ np.eye(ITEM_COUNT, dtype=np.float32)) * SIGMA
    for group in range(len(X)):
        given_x = compute_unnormalized_density(rbm, X[[group]], SIGMA[group])[0]
        given_x_and_c = given_x * (C[group] == C_STATES).all(axis=1)
        given_h = compute_unnormalized_density(rbm, X_GRID, SIGMA[group]) * (h[group] == H_STATES).all(axis=1)
        expected_h = np.average(H_STATES, axis=0, weights=given_x_and_c)
        expected_c = np.average(C_STATES, axis=0, weights=given_h.sum(axis=0))
        expected_x = np.average(X_GRID, axis=0, weights=given_h.sum(axis=1))
        assert actual_h[group] == pytest.approx(expected_h, abs=1e-5)
        assert actual_c[group] == pytest.approx(expected_c, abs=1e-5)
        assert actual_x[group] == pytest.approx(expected_x, abs=1e-5)
    assert rbm.compute_scores(h, UNCHOSEN_SIGMA)[X == 0] == pytest.approx(actual_x[X == 0], abs=1e-5)


def test_statistics_give_likelihood_gradient(rbm):
    z = build_choices(X, SIGMA).standardize()
    gradient = map_arrays(np.float64, rbm.compute_statistics(z, C, rbm.infer_hidden(z, C)))
    # Given h, the statistics are linear in x and c, so their expectation is a sum over reconstructions.
    for x, sigma in zip(X, SIGMA, strict=True):
        choices = build_choices(x[None], sigma[None])
        densities = compute_unnormalized_density(rbm, X_GRID, sigma).sum(axis=0)
        for probability, h in zip(densities / densities.sum(), H_STATES[:, None], strict=True):
            negative_z = rbm.reconstruct_choices(choices, h)
            negative_statistics = rbm.compute_statistics(negative_z, rbm.reconstruct_collective(h), h)
            for array, negative in zip(iterate_arrays(gradient), iterate_arrays(negative_statistics)):
                array -= probability * negative
            gradient.item_bias += probability * rbm.compute_item_bias_gradient(choices, h)
    assert_gradient_matches_finite_differences(gradient, compute_log_likelihood, rbm)


def test_spectrum_matches_dense_eigenvalues():
    rng = np.random.default_rng(1)
    x, sigma, _ = sample_observations(rng)
    expected = np.linalg.eigvalsh(np.cov((x / sigma).T, bias=True))[-1]
    actual = build_choices(x, sigma).estimate_spectrum().max_eigenvalue
    assert actual == pytest.approx(expected, rel=1e-3)

    noise = rng.random((200, 600)) < 0.2
    expected = np.linalg.svd(noise - noise.mean(axis=0), compute_uv=False)[0] ** 2 / len(noise)
    actual = build_choices(noise, np.ones(noise.shape)).estimate_spectrum().noise_eigenvalue
    assert actual == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("learn_item_bias", [False, True])
def test_trainer_converges_to_fixed_point_of_dense_update(learn_item_bias):
    """Centering and preconditioning change the path of training, and not the paper's fixed point."""
    rng = np.random.default_rng(1)
    x, sigma, c = sample_observations(rng)
    choices = build_choices(x, sigma)
    trained_rbm = DualWingRBM.initialize_parameters(choices, c, 1, rng)
    initial_rbm = deepcopy(trained_rbm)
    choice_settings = MomentumSettings(learning_rate=0.5, momentum=0.9, weight_decay=0.5)
    collective_settings = MomentumSettings(learning_rate=1, momentum=0.9)
    trainer = DualWingTrainer(
        trained_rbm, choices, c, choice_settings, collective_settings, learn_item_bias=learn_item_bias
    )
    for _ in range(700):
        trainer.train_epoch()
    weight_decay = choice_settings.weight_decay * choices.estimate_spectrum().noise_eigenvalue

    def compute_max_gradient(rbm):
        h = expit(rbm.hidden_bias + (x / sigma) @ rbm.choice_weights + c @ rbm.collective_weights)
        x1 = rbm.item_bias + sigma * (h @ rbm.choice_weights.T)
        c1 = expit(rbm.collective_bias + h @ rbm.collective_weights.T)
        h1 = expit(rbm.hidden_bias + (x1 / sigma) @ rbm.choice_weights + c1 @ rbm.collective_weights)
        gradient = DualWingRBM(
            choice_weights=(x / sigma).T @ h
            - (x1 / sigma).T @ h1
            - len(x) * weight_decay * rbm.choice_weights,
            collective_weights=c.T @ h - c1.T @ h1,
            item_bias=learn_item_bias * ((x - x1) / sigma**2).sum(axis=0),
            hidden_bias=(h - h1).sum(axis=0),
            collective_bias=(c - c1).sum(axis=0),
        )
        return max(np.abs(array).max() for array in iterate_arrays(gradient)) / len(x)

    assert compute_max_gradient(initial_rbm) > 0.02
    assert compute_max_gradient(trained_rbm) < 1e-3
    assert np.abs(trained_rbm.choice_weights).max() > 0.1  # not the trivial fixed point
    assert np.array_equal(trained_rbm.item_bias, initial_rbm.item_bias) != learn_item_bias

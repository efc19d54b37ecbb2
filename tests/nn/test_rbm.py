"""The RBM against enumeration, quadrature, scikit-learn and the dense reference."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from sklearn.neural_network import BernoulliRBM

from rbmbook import dense
from rbmbook.oracles import compute_free_energy, convert_to_sparse, enumerate_states
from rbmrec.errors import InputError
from rbmrec.linalg.arrays import pad_columns
from rbmrec.nn.optimizers import MomentumSettings
from rbmrec.nn.rbm import RBM, RBMTrainer, Side, reconstruct
from rbmrec.nn.units import BinaryUnits, GaussianUnits, LinearUnits, SoftmaxUnits


def sample_parameters(visible_size, hidden_size, seed=0):
    rng = np.random.default_rng(seed)
    return dense.DenseRBM(
        weights=rng.normal(size=(visible_size, hidden_size)),
        visible_bias=rng.normal(size=visible_size),
        hidden_bias=rng.normal(size=hidden_size),
    )


def copy_parameters(rbm):
    return dense.DenseRBM(
        *(array.astype(float) for array in (rbm.weights, rbm.visible_bias, rbm.hidden_bias))
    )


def compute_energies(parameters, v, h):
    """Return E(v, h) of binary or softmax units, with a row for each v and a column for each h."""
    W, a, b = parameters
    return -(v @ W @ h.T + (v @ a)[:, None] + h @ b)


def reconstruct_all_units(rbm, h):
    """Return the mean of every visible unit and channel, for each row of `h`."""
    visible_count = len(rbm.weights) // rbm.units.channel_count
    pattern = convert_to_sparse(np.ones((len(h), visible_count))).pattern
    hidden_activations = pad_columns(np.column_stack([h, np.ones(len(h))]))
    return reconstruct([Side(rbm, pattern)], [hidden_activations]).reshape(len(h), -1)


@pytest.mark.parametrize(
    ("units", "visible_states"),
    [(BinaryUnits(), enumerate_states(3)), (SoftmaxUnits(5), np.eye(5)[list(product(range(5), repeat=3))])],
    ids=["binary", "softmax"],
)
def test_conditionals_and_free_energy_match_enumeration(units, visible_states):
    parameters = sample_parameters(3 * units.channel_count, 2)
    rbm = RBM.from_weights(*parameters, units)
    v = visible_states.reshape(len(visible_states), -1)
    h = enumerate_states(2)
    energies = compute_energies(parameters, v, h)
    pattern, values = convert_to_sparse(visible_states)
    assert_allclose(rbm.infer_hidden(pattern, values)[:, :2], softmax(-energies, axis=1) @ h, atol=1e-5)
    assert_allclose(reconstruct_all_units(rbm, h), softmax(-energies, axis=0).T @ v, atol=1e-5)
    assert_allclose(compute_free_energy(rbm, pattern, values), -logsumexp(-energies, axis=1), atol=1e-5)


def test_gaussian_rbm_matches_quadrature():
    W, a, b = sample_parameters(1, 2)
    rbm = RBM.from_weights(W, a, b, GaussianUnits())
    sigma = 1.7
    v = np.linspace(-25, 25, 2001)[:, None]
    h = enumerate_states(2)
    energies = (v - a * sigma) ** 2 / (2 * sigma**2) - h @ b - (v / sigma) @ W @ h.T  # Hu et al.'s Eq. 5
    pattern, values = convert_to_sparse(v / sigma)
    assert_allclose(rbm.infer_hidden(pattern, values)[:, :2], softmax(-energies, axis=1) @ h, atol=1e-5)
    assert_allclose(sigma * reconstruct_all_units(rbm, h), softmax(-energies, axis=0).T @ v, atol=1e-5)
    free_energy = compute_free_energy(rbm, pattern, values) + a**2 / 2
    assert_allclose(free_energy, -logsumexp(-energies, axis=1), atol=1e-4)


def test_binary_rbm_matches_scikit_learn():
    parameters = sample_parameters(5, 4)
    rbm = RBM.from_weights(*parameters, BinaryUnits())
    reference = BernoulliRBM(4)
    reference.components_ = parameters.weights.T
    reference.intercept_visible_ = parameters.visible_bias
    reference.intercept_hidden_ = parameters.hidden_bias
    v = enumerate_states(5)
    pattern, values = convert_to_sparse(v)
    assert_allclose(rbm.infer_hidden(pattern, values)[:, :4], reference.transform(v), atol=1e-5)
    assert_allclose(compute_free_energy(rbm, pattern, values), reference._free_energy(v), atol=1e-5)


@pytest.mark.parametrize("units", [LinearUnits(), SoftmaxUnits(5)], ids=["linear", "softmax"])
@pytest.mark.parametrize("architecture", ["user", "item", "hybrid"])
def test_trainer_matches_dense_reference(architecture, units):
    rng = np.random.default_rng(1)
    mask = rng.random((12, 9)) < 0.4
    mask[3] = False
    mask[:, 5] = False
    ratings = rng.integers(1, 6, mask.shape)
    v = ratings * mask * 1.0 if units.channel_count == 1 else np.eye(5)[ratings - 1] * mask[..., None]
    pattern, values = convert_to_sparse(v, mask)
    side_patterns = {"user": [pattern], "item": [pattern.T], "hybrid": [pattern, pattern.T]}[architecture]
    sides = [
        Side(RBM.initialize_parameters(side_pattern.shape[1], hidden_size, units, rng), side_pattern)
        for hidden_size, side_pattern in enumerate(side_patterns, start=3)
    ]
    expected_rbms = [copy_parameters(side.rbm) for side in sides]
    velocities = [[np.zeros_like(array) for array in rbm] for rbm in expected_rbms]
    settings = {"learning_rate": 0.2, "momentum": 0.6, "weight_decay": 0.01}
    trainer = RBMTrainer(sides, values, MomentumSettings(**settings))

    for _ in range(8):
        trainer.train_epoch()
        match architecture:
            case "user":
                gradients = [dense.compute_cd_gradients(v, mask, *expected_rbms)]
            case "item":
                gradients = [dense.compute_cd_gradients(v.swapaxes(0, 1), mask.T, *expected_rbms)]
            case "hybrid":
                gradients = dense.compute_hybrid_cd_gradients(v, mask, *expected_rbms)
        for rbm, velocity, gradient in zip(expected_rbms, velocities, gradients, strict=True):
            dense.apply_momentum_update(rbm, velocity, gradient, **settings)

    for side, expected_rbm in zip(sides, expected_rbms, strict=True):
        for actual, expected in zip(copy_parameters(side.rbm), expected_rbm, strict=True):
            assert_allclose(actual, expected, atol=1e-4)


def estimate_weight_gradient(parameters, data, epoch_count, **chain_options):
    """Return the last epoch's gradient with respect to W. The parameters are reset before every epoch."""
    rbm = RBM.from_weights(*parameters, BinaryUnits())
    pattern, values = convert_to_sparse(data)
    settings = MomentumSettings(learning_rate=1)
    trainer = RBMTrainer(
        [Side(rbm, pattern)], values, settings, rng=np.random.default_rng(0), **chain_options
    )
    for _ in range(epoch_count):
        rbm.weights[:] = parameters.weights
        rbm.visible_bias[:] = parameters.visible_bias
        rbm.hidden_bias[:] = parameters.hidden_bias
        trainer.train_epoch()
    return rbm.weights - parameters.weights


@pytest.mark.parametrize(
    ("chain_options", "epoch_count"),
    [({"gibbs_step_count": 30}, 1), ({"is_persistent": True}, 40)],
    ids=["long", "persistent"],
)
def test_mixed_chain_gives_exact_likelihood_gradient(chain_options, epoch_count):
    parameters = sample_parameters(3, 2, seed=4)
    v = enumerate_states(3)
    h = enumerate_states(2)
    data = np.ones((10_000, 3))
    joint = softmax(-compute_energies(parameters, v, h))
    expected = np.outer(data[0], dense.infer_hidden(data[:1], parameters)) - v.T @ joint @ h
    actual = estimate_weight_gradient(parameters, data, epoch_count, **chain_options)
    cd1_estimate = estimate_weight_gradient(parameters, data, epoch_count)
    assert np.abs(actual - expected).max() < 0.015
    assert np.abs(cd1_estimate - expected).max() > 0.03


def test_trainer_raises_on_divergence():
    rbm = RBM.from_weights(*sample_parameters(4, 3), LinearUnits())
    pattern, values = convert_to_sparse(np.full((5, 4), 5.0))
    trainer = RBMTrainer([Side(rbm, pattern)], values, MomentumSettings(learning_rate=100))
    with pytest.raises(InputError, match="diverged"):
        for _ in range(100):
            trainer.train_epoch()

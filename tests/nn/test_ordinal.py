"""The ordinal autoencoder against a dense float64 reference and its finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

from rbmbook.oracles import convert_to_sparse
from rbmrec.nn.optimizers import iterate_arrays, map_arrays
from rbmrec.nn.ordinal import OrdinalAutoencoder
from rbmrec.nn.ordinal_trainer import OrdinalTrainer

LEVELS = np.array([-1.9, -0.8, 0.1, 0.7, 1.5], np.float32)
HIDDEN_SIZE = 16
INTERACTION_SIZE = 16


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def autoencoder(rng):
    """Seven users by six items, the last of each without a rating."""
    is_rated = np.pad(rng.random((6, 5)) < 0.8, (0, 1))
    pattern = convert_to_sparse(is_rated, is_rated).pattern
    level_indices = rng.permutation(np.arange(len(pattern)) % len(LEVELS))
    return OrdinalAutoencoder(pattern, LEVELS[level_indices], level_indices, LEVELS)


@pytest.fixture
def weights(autoencoder, rng):
    """Weights of which none is zero."""
    initial_weights = autoencoder.initialize_parameters(HIDDEN_SIZE, INTERACTION_SIZE, rng)
    return map_arrays(lambda array: np.float32(rng.normal(0, 0.4, array.shape)), initial_weights)


@pytest.fixture
def target_mask(autoencoder, rng):
    return rng.random(len(autoencoder.pattern)) < 0.4


def compute_log_probabilities(autoencoder, weights, input_mask, dropout_masks=(1, 1)):
    """Return shape (user_count, item_count, level_count), from the ratings where `input_mask` is true."""
    pattern = autoencoder.pattern

    def convert_to_dense(values):
        matrix = np.zeros(pattern.shape)
        matrix[pattern.rows, pattern.columns] = values
        return matrix

    is_rated = convert_to_dense(1)
    is_input = convert_to_dense(input_mask)
    ratings = convert_to_dense(input_mask * autoencoder.values)
    user_means = ratings.sum(axis=1) / (is_input.sum(axis=1) + 3)
    item_means = ratings.sum(axis=0) / (is_input.sum(axis=0) + 3)
    residuals = is_input * (ratings - user_means[:, None] - item_means)
    fraction = input_mask.mean()

    scores = 0
    interaction_inputs = weights.interaction_bias
    coefficients = weights.level_bias_coefficients
    for row_axis, side in enumerate([weights.user, weights.item]):
        column_axis = 1 - row_axis
        axes = (row_axis, column_axis)
        gains = 1.4 / fraction * (is_input.sum(axis=column_axis)[:, None] / fraction + 3) ** -0.6
        inputs = is_input.transpose(axes) @ side.encoder_weights[::2]
        inputs = gains * (inputs + residuals.transpose(axes) @ side.encoder_weights[1::2])
        mean_input = np.average(inputs, axis=0, weights=is_rated.sum(axis=column_axis))
        activations = dropout_masks[row_axis] * np.tanh(side.hidden_bias + inputs - mean_input)
        scores = scores + (activations @ side.decoder_weights.T + side.score_bias).transpose(axes)
        projected_activations = activations @ side.projection_weights
        interaction_inputs = interaction_inputs + np.expand_dims(projected_activations, column_axis)
        coefficients = coefficients + np.expand_dims(side.level_bias_coefficients, column_axis)
    coefficients = coefficients + np.maximum(interaction_inputs, 0) @ weights.output_coefficients.T
    basis = np.vstack([LEVELS, (LEVELS**2 - 1) / 4, np.eye(len(LEVELS))])
    return log_softmax(scores[..., None] * LEVELS + coefficients @ basis, axis=-1)


def test_probabilities_match_dense_reference(autoencoder, weights):
    all_pairs = convert_to_sparse(np.ones(autoencoder.pattern.shape)).pattern
    input_mask = np.ones(len(autoencoder.pattern), bool)
    expected = np.exp(compute_log_probabilities(autoencoder, weights, input_mask))
    actual = autoencoder.build_predictor(weights).compute_probabilities(all_pairs)
    assert_allclose(actual, expected.reshape(-1, len(LEVELS)), atol=1e-5)


def test_gradient_matches_finite_differences(autoencoder, weights, target_mask, rng):
    pattern = autoencoder.pattern
    dropout_masks = [np.float32(2 * rng.integers(0, 2, (count, HIDDEN_SIZE))) for count in pattern.shape]

    def compute_loss(array_index, delta):
        perturbed = map_arrays(np.float64, weights)
        list(iterate_arrays(perturbed))[array_index] += delta
        log_probabilities = compute_log_probabilities(autoencoder, perturbed, ~target_mask, dropout_masks)
        log_likelihoods = log_probabilities[pattern.rows, pattern.columns, autoencoder.level_indices]
        return -log_likelihoods[target_mask].mean() * len(pattern)

    gradient = autoencoder.compute_gradient(weights, target_mask, dropout_masks)
    array_pairs = zip(iterate_arrays(weights), iterate_arrays(gradient), strict=True)
    for array_index, (array, array_gradient) in enumerate(array_pairs):
        for delta in 1e-6 * rng.normal(size=(3, *array.shape)):
            expected = (compute_loss(array_index, delta) - compute_loss(array_index, -delta)) / 2
            actual = np.vdot(array_gradient, delta)
            assert actual == pytest.approx(expected, rel=1e-3, abs=1e-10), f"array {array_index}"


def test_inputs_do_not_depend_on_masked_ratings(autoencoder, target_mask):
    altered = replace(autoencoder, values=autoencoder.values + target_mask)
    expected = autoencoder.build_inputs(~target_mask).values
    assert_array_equal(altered.build_inputs(~target_mask).values, expected)


def test_trainer_keeps_padding_zero(autoencoder, rng):
    trainer = OrdinalTrainer(
        autoencoder,
        hidden_size=5,
        interaction_size=3,
        epoch_count=30,
        learning_rate=0.05,
        decay_factor=0.1,
        mask_rate=0.4,
        dropout_rate=0.2,
        adapt_decay=True,
        rng=rng,
    )
    for _ in range(trainer.epoch_count):
        trainer.train_epoch()
    predictor = trainer.get_parameters()
    assert predictor.user.hidden_activations[:, :5].any()
    assert not predictor.user.hidden_activations[:, 5:].any()
    assert predictor.item.projected_activations[:, :3].any()
    assert not predictor.item.projected_activations[:, 3:].any()

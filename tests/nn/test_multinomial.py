"""The multinomial autoencoder's gradient against finite differences, and its sampled softmax."""

import numpy as np
import pytest
from scipy.special import log_softmax

from rbmbook.oracles import convert_to_sparse
from rbmrec.linalg.arrays import SIMD_WIDTH, pad_columns
from rbmrec.nn import multinomial
from rbmrec.nn.multinomial import MultinomialAutoencoder, TrainingBatch
from support.finite_differences import assert_gradient_matches_finite_differences

ROW_COUNT = 7
ITEM_COUNT = 12
INPUT_COUNT = 14
HIDDEN_SIZE = 3


def test_gradient_matches_finite_differences(monkeypatch):
    """The batch has inputs, targets and excluded choices in several blocks, and an empty row and column."""
    monkeypatch.setattr(multinomial, "BLOCK_SIZE", 3)
    rng = np.random.default_rng(0)
    mask = rng.random((ROW_COUNT, INPUT_COUNT)) < 0.4
    mask[2] = False
    mask[:, 5] = False
    inputs = rng.random(mask.shape) * mask * (rng.random(mask.shape) < 0.6)
    target_weights = rng.random(mask.shape) * mask * (np.arange(INPUT_COUNT) < ITEM_COUNT - 1)
    pattern, input_values = convert_to_sparse(inputs, mask)
    row_types = np.arange(ROW_COUNT) % 2
    batch = TrainingBatch(pattern, input_values, target_weights[mask], row_types, ITEM_COUNT)
    autoencoder = MultinomialAutoencoder(
        encoder_weights=pad_columns(rng.normal(size=(INPUT_COUNT, HIDDEN_SIZE))),
        decoder_weights=pad_columns(0.5 * rng.normal(size=(ITEM_COUNT, HIDDEN_SIZE))),
        hidden_bias=pad_columns(rng.normal(size=(1, HIDDEN_SIZE)))[0],
        item_bias=0.5 * rng.normal(size=(ITEM_COUNT, 2)).astype(np.float32),
    )
    dropout_mask = np.float32(2) * (rng.random((ROW_COUNT, SIMD_WIDTH)) < 0.7)
    is_excluded = ((inputs > 0) & (target_weights > 0))[:, :ITEM_COUNT]
    masked_weights = (target_weights * (inputs == 0))[:, :ITEM_COUNT]

    def compute_loss(parameters):
        activations = np.tanh(inputs @ parameters.encoder_weights + parameters.hidden_bias) * dropout_mask
        logits = activations @ parameters.decoder_weights.T + parameters.item_bias.T[row_types]
        return -np.sum(masked_weights * log_softmax(logits - 1e3 * is_excluded, axis=1))

    gradient = autoencoder.compute_gradient(batch, dropout_mask, ITEM_COUNT, rng)
    assert_gradient_matches_finite_differences(gradient, compute_loss, autoencoder)


def test_sampled_candidates_give_unbiased_sum():
    rng = np.random.default_rng(0)
    terms = rng.random(40)
    targets = np.array([7, 3, 7])
    estimates = []
    for _ in range(1000):
        candidates, log_weights = multinomial._sample_candidates(targets, len(terms), 8, rng)
        assert {3, 7} <= set(candidates)
        assert len(candidates) <= 10
        estimates.append(terms[candidates] @ np.exp(log_weights))
    assert np.mean(estimates) == pytest.approx(terms.sum(), rel=0.015)

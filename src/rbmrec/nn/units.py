"""The kinds of unit: how a unit's total input determines its value."""

from dataclasses import dataclass

import numpy as np

from rbmrec.linalg.activations import apply_sigmoid, apply_softmax
from rbmrec.linalg.arrays import FloatArray, IntArray


class LinearUnits:
    """Georgiev & Nakov's noise-free units, whose value is their input."""

    channel_count = 1

    def compute_means(self, inputs: FloatArray) -> FloatArray:
        """Return the expected values. In every kind of unit, this may overwrite `inputs`."""
        return inputs

    def sample_values(self, means: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Return random values with these means."""
        return means


class GaussianUnits:
    """Units with noise of variance 1. Hu et al.'s Eqs. 5 to 7 are these units on the values v / sigma."""

    channel_count = 1

    def compute_means(self, inputs: FloatArray) -> FloatArray:
        return inputs

    def sample_values(self, means: FloatArray, rng: np.random.Generator) -> FloatArray:
        return means + rng.standard_normal(means.shape, np.float32)


class BinaryUnits:
    """Bernoulli units, which are 0 or 1."""

    channel_count = 1

    def compute_means(self, inputs: FloatArray) -> FloatArray:
        return apply_sigmoid(inputs)

    def sample_values(self, means: FloatArray, rng: np.random.Generator) -> FloatArray:
        return (rng.random(means.shape, np.float32) < means).astype(np.float32)


@dataclass(frozen=True)
class SoftmaxUnits:
    """One binary unit for each of `channel_count` levels, of which exactly one is on."""

    channel_count: int

    def compute_means(self, inputs: FloatArray) -> FloatArray:
        return apply_softmax(inputs)

    def sample_values(self, means: FloatArray, rng: np.random.Generator) -> FloatArray:
        is_below = means[:, :-1].cumsum(axis=1) <= rng.random((len(means), 1))
        return self.encode_one_hot(is_below.sum(axis=1))

    def encode_one_hot(self, level_indices: IntArray) -> FloatArray:
        """Return the units' values for these levels, with shape (entry_count, channel_count)."""
        return np.eye(self.channel_count, dtype=np.float32)[level_indices]


type Units = LinearUnits | GaussianUnits | BinaryUnits | SoftmaxUnits


def sample_hidden(probabilities: FloatArray, rng: np.random.Generator | None) -> FloatArray:
    """Return binary states with these probabilities or, without `rng`, the probabilities (mean field)."""
    return probabilities if rng is None else BinaryUnits().sample_values(probabilities, rng)


def sample_dropout_mask(shape: tuple[int, int], dropout_rate: float, rng: np.random.Generator) -> FloatArray:
    """Return factors that are 0 with the probability `dropout_rate`, and have a mean of 1."""
    return (rng.random(shape, np.float32) >= dropout_rate) / np.float32(1 - dropout_rate)

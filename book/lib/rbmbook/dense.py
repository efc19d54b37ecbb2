"""Georgiev & Nakov's equations in plain dense NumPy.

This transcription shares no code with the kernels. It is the book's readable derivation, the tests' oracle
and the benchmark's baseline. `v` has shape (example_count, visible_count), and is 0 wherever `mask` is. With
softmax units, `v` has a third axis for the levels. The book prints these functions, so their lines are short.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

type Array = np.ndarray


class DenseRBM(NamedTuple):
    """The parameters W, a and b of an RBM, or their gradients."""

    weights: Array  # (visible_count * level_count, hidden_size)
    visible_bias: Array  # (visible_count * level_count,)
    hidden_bias: Array  # (hidden_size,)


class HybridGradients(NamedTuple):
    """The gradients of the hybrid's two RBMs."""

    user: DenseRBM
    item: DenseRBM


def infer_hidden(v: Array, rbm: DenseRBM) -> Array:
    """Return P(h = 1 | v). A missing unit is 0, so it adds no input."""
    W, _, b = rbm
    return expit(b + v.reshape(len(v), -1) @ W)


def compute_visible_inputs(h: Array, rbm: DenseRBM) -> Array:
    """Return a + W h, for every example and visible unit."""
    W, a, _ = rbm
    inputs = h @ W.T
    inputs += a
    return inputs


def compute_visible_means(inputs: Array, mask: Array) -> Array:
    """Return the means, 0 where `mask` is. This may overwrite `inputs`."""
    if inputs.ndim == 3:
        return softmax(inputs, axis=2) * mask[..., None]
    return np.multiply(inputs, mask, out=inputs)


def compute_gradients(v: Array, h: Array, v1: Array, h1: Array) -> DenseRBM:
    """Return Eqs. 1 and 2: the positive minus the negative statistics."""
    example_count = len(v)
    v = v.reshape(example_count, -1)
    v1 = v1.reshape(example_count, -1)
    return DenseRBM(
        weights=(v.T @ h - v1.T @ h1) / example_count,
        visible_bias=(v.sum(axis=0) - v1.sum(axis=0)) / example_count,
        hidden_bias=(h.sum(axis=0) - h1.sum(axis=0)) / example_count,
    )


def compute_cd_gradients(v: Array, mask: Array, rbm: DenseRBM) -> DenseRBM:
    """Return the CD-1 gradients. Each row of `v` is a training example."""
    h = infer_hidden(v, rbm)
    inputs = compute_visible_inputs(h, rbm).reshape(v.shape)
    v1 = compute_visible_means(inputs, mask)
    h1 = infer_hidden(v1, rbm)
    return compute_gradients(v, h, v1, h1)


def compute_hybrid_inputs(hU: Array, hI: Array, user: DenseRBM, item: DenseRBM) -> Array:
    """Return Eq. 3, the average of the two sides' inputs, by one matrix product for each level."""
    WU, aU, _ = user
    WI, aI, _ = item
    level_count = len(WU) // len(hI)
    inputs = []
    for level in range(level_count):
        rows = slice(level, None, level_count)
        user_factors = np.column_stack([hU, np.ones_like(hU[:, 0]), WI[rows], aI[rows]])
        item_factors = np.column_stack([WU[rows], aU[rows], hI, np.ones_like(hI[:, 0])])
        inputs.append(user_factors / 2 @ item_factors.T)
    return np.stack(inputs, axis=2) if level_count > 1 else inputs[0]


def compute_hybrid_cd_gradients(
    v: Array,
    mask: Array,
    user: DenseRBM,
    item: DenseRBM,
) -> HybridGradients:
    """Return the CD-1 gradients of two RBMs that share a reconstruction."""
    vT = v.swapaxes(0, 1)
    hU = infer_hidden(v, user)
    hI = infer_hidden(vT, item)
    inputs = compute_hybrid_inputs(hU, hI, user, item)
    v1 = compute_visible_means(inputs, mask)
    v1T = v1.swapaxes(0, 1)
    return HybridGradients(
        user=compute_gradients(v, hU, v1, infer_hidden(v1, user)),
        item=compute_gradients(vT, hI, v1T, infer_hidden(v1T, item)),
    )


def apply_momentum_update(
    parameters: Sequence[Array],
    velocities: Sequence[Array],
    gradients: Sequence[Array],
    learning_rate: float,
    momentum: float,
    weight_decay: float,
) -> None:
    """Take a gradient ascent step with momentum and decay, in place."""
    arrays = zip(parameters, velocities, gradients, strict=True)
    for parameter, velocity, gradient in arrays:
        velocity *= momentum
        velocity += learning_rate * (gradient - weight_decay * parameter)
        parameter += velocity

"""The centering trick: a gradient step taken as if every unit's mean had been subtracted from it.

With units that average one half, each weight also acts as a bias, and that direction of high curvature forces
a small learning rate on all others. Centering changes the path of training, not the model.
"""

from typing import NamedTuple

import numpy as np

from rbmrec.linalg.arrays import FloatArray
from rbmrec.nn.optimizers import MomentumOptimizer


class CenteredLayer(NamedTuple):
    """A layer's bias, its mean activation on the data, and the gradient with respect to that bias."""

    bias: FloatArray
    mean: FloatArray
    bias_gradient: FloatArray


def apply_centered_step(
    optimizer: MomentumOptimizer, gradient: FloatArray, lower: CenteredLayer, upper: CenteredLayer
) -> None:
    """Update the weights from `lower` to `upper`, and shift both biases so that no mean input changes."""
    previous_weights = optimizer.weights.copy()
    correction = np.outer(lower.mean, upper.bias_gradient) + np.outer(lower.bias_gradient, upper.mean)
    optimizer.step(gradient, correction)
    change = optimizer.weights - previous_weights
    lower.bias[:] -= change @ upper.mean
    upper.bias[:] -= lower.mean @ change

"""Helpers for checking the package against exact computations on small dense arrays.

The tests share them with the chapters, so this module needs only the package's own dependencies.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from rbmrec.linalg.products import multiply_sparse_dense
from rbmrec.linalg.sparsity import SparsityPattern
from rbmrec.nn.rbm import RBM
from rbmrec.nn.units import GaussianUnits, LinearUnits


class SparseEntries(NamedTuple):
    """The observed entries of a matrix, in the form that `rbmrec.nn` takes."""

    pattern: SparsityPattern
    values: np.ndarray  # (entry_count,) or (entry_count, channel_count)


def enumerate_states(unit_count: int) -> np.ndarray:
    """Return every binary vector, with shape (2 ** unit_count, unit_count). Row n is n in binary."""
    return np.array(list(product([0.0, 1.0], repeat=unit_count)))


def convert_to_sparse(matrix: np.ndarray, mask: np.ndarray | None = None) -> SparseEntries:
    """Return the entries of `matrix` where `mask` is nonzero, or all of them. A third axis holds channels."""
    shape = (matrix.shape[0], matrix.shape[1])
    rows, columns = np.nonzero(np.ones(shape) if mask is None else mask)
    return SparseEntries(SparsityPattern(rows, columns, shape), matrix[rows, columns].astype(np.float32))


def compute_free_energy(rbm: RBM, pattern: SparsityPattern, values: np.ndarray) -> np.ndarray:
    """Return F(v) = -log of the sum of exp(-E(v, h)) over h, for each row of `pattern`.

    F(v) = -a.v - sum of softplus(b + v W), plus v.v / 2 for real-valued units.
    """
    inputs = multiply_sparse_dense(pattern, values, rbm.packed_weights, rbm.hidden_bias)
    hidden_inputs = inputs[:, : rbm.hidden_size]
    visible_bias_term = inputs[:, rbm.hidden_size]
    quadratic_term = np.zeros(pattern.shape[0])
    if isinstance(rbm.units, LinearUnits | GaussianUnits):
        quadratic_term += np.bincount(pattern.rows, values**2 / 2, pattern.shape[0])
    return quadratic_term - visible_bias_term - np.logaddexp(0, hidden_inputs).sum(axis=1)

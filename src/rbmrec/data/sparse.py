"""Operations on `csr_array` that keep explicit zeros, because a rating of 0 is an observed value."""

import numpy as np
from scipy.sparse import csr_array

from rbmrec.linalg.arrays import IntArray


def build_csr(rows: IntArray, columns: IntArray, values: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Return a matrix with int32 indices from distinct coordinates, sorted by row and then by column."""
    row_offsets = np.zeros(shape[0] + 1, np.int32)
    np.cumsum(np.bincount(rows, minlength=shape[0]), out=row_offsets[1:])
    return csr_array((values, columns.astype(np.int32, copy=False), row_offsets), shape)


def replace_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """Return a matrix that shares the index arrays of `matrix` and stores `values`, of shape (nnz,)."""
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def binarize(matrix: csr_array) -> csr_array:
    """Return a matrix with float32 ones at the stored entries of `matrix`."""
    return replace_values(matrix, np.ones(matrix.nnz, np.float32))


def flatten_indices(rows: IntArray, columns: IntArray, column_count: int) -> IntArray:
    """Return the int64 row-major index of each coordinate pair."""
    return rows.astype(np.int64) * column_count + columns

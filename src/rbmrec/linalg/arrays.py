"""Array types, and the memory layout that the kernels expect.

A *padded* matrix is C-ordered float32, and its column count is a multiple of `SIMD_WIDTH`.
"""

import ctypes
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

type FloatArray = NDArray[np.floating]
type IntArray = NDArray[np.integer]
type BoolArray = NDArray[np.bool]

SIMD_WIDTH = 16  # float32 values in a cache line
_CACHE_LINE_BYTES = 64


def allocate_aligned(
    row_count: int, column_count: int, allocator: Callable[..., FloatArray] = np.zeros
) -> FloatArray:
    """Return a padded matrix of at least `column_count` columns that starts on a cache line."""
    padded_count = -(-column_count // SIMD_WIDTH) * SIMD_WIDTH
    buffer = allocator(row_count * padded_count + SIMD_WIDTH, np.float32)
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer.data))  # faster than buffer.ctypes.data
    start = -address % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + row_count * padded_count].reshape(row_count, padded_count)


def pad_columns(matrix: FloatArray) -> FloatArray:
    """Return a padded copy of `matrix`, with zeros in the added columns."""
    padded = allocate_aligned(*matrix.shape)
    padded[:, : matrix.shape[1]] = matrix
    return padded


def split_into_blocks(indices: IntArray, block_size: int) -> list[IntArray]:
    """Return consecutive blocks of `indices`, each but the last of `block_size`."""
    return np.split(indices, range(block_size, len(indices), block_size))


def get_row_indices(matrix: csr_array) -> IntArray:
    """Return the int32 row index of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))

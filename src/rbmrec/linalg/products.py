"""Sparse-dense products: SpMM and SDDMM.

Dense operands and results are padded matrices. An entry of the sparse operand has one value, or one for each
of several *channels*; the dense matrix on the channels' side then has that many consecutive rows for each
index. One thread computes each output row in a fixed order, so no result depends on the number of threads.
"""

import numpy as np

from rbmrec.linalg.arrays import SIMD_WIDTH, FloatArray, allocate_aligned
from rbmrec.linalg.compilation import Kernel, specialize_kernel
from rbmrec.linalg.simd import compute_dot_product, load_row, multiply_add, prefetch, store_row
from rbmrec.linalg.sparsity import PREFETCH_DISTANCE, SparsityPattern, TileSchedule
from rbmrec.linalg.threads import Task, claim_partition, get_partition, run_parallel


def multiply_sparse_dense(
    pattern: SparsityPattern, values: FloatArray, dense: FloatArray, bias: FloatArray | None = None
) -> FloatArray:
    """Return `out[r] = bias + sum of values[e, k] * dense[column of e, k]` over row r's entries (SpMM).

    `values` has shape (entry_count,) or (entry_count, channel_count), and `dense` has shape
    (column_count * channel_count, width). The result has shape (row_count, width).
    """
    values, channel_count = _flatten_values(values, pattern)
    dense = _check_dense(dense, pattern.shape[1] * channel_count)
    width = dense.shape[1]
    initial_row = np.zeros(width, np.float32)
    if bias is not None:
        initial_row[: len(bias)] = bias
    out = allocate_aligned(pattern.shape[0], width, np.empty)
    _run_kernel(
        build_spmm_kernel(width, width * channel_count, channel_count),
        pattern,
        values,
        dense,
        initial_row,
        out,
    )
    return out


def multiply_sparse_dense_by_channel(
    pattern: SparsityPattern, values: FloatArray, dense: FloatArray
) -> FloatArray:
    """Return `out[r, k] = sum of values[e, k] * dense[column of e]`: SpMM with the channels kept separate.

    `dense` has shape (column_count, width), and the result (row_count * channel_count, width).
    """
    values, channel_count = _flatten_values(values, pattern)
    dense = _check_dense(dense, pattern.shape[1])
    width = dense.shape[1]
    initial_row = np.zeros(width * channel_count, np.float32)
    out = allocate_aligned(pattern.shape[0] * channel_count, width, np.empty)
    _run_kernel(
        build_spmm_kernel(width * channel_count, width, channel_count),
        pattern,
        values,
        dense,
        initial_row,
        out,
    )
    return out


def multiply_sampled_dense(
    pattern: SparsityPattern,
    left: FloatArray,
    right: FloatArray,
    channel_count: int = 1,
    *,
    scale: float = 1,
    accumulator: FloatArray | None = None,
) -> FloatArray:
    """Return `out[e, k] = scale * left[row of e, k] @ right[column of e]` for each entry e (SDDMM).

    `left` has shape (row_count * channel_count, width), and `right` (column_count, width). The products are
    added to `accumulator` if it is given, which may be overwritten.
    """
    out = np.empty((len(pattern), channel_count), np.float32) if accumulator is None else accumulator
    out, actual_channel_count = _flatten_values(out, pattern)
    if left.shape[1] != right.shape[1] or actual_channel_count != channel_count:
        raise ValueError(
            "left and right must have one width, and accumulator must have channel_count values."
        )
    left = _check_dense(left, pattern.shape[0] * channel_count)
    right = _check_dense(right, pattern.shape[1])
    kernel = build_sddmm_kernel(left.shape[1], channel_count)
    _run_kernel(kernel, pattern, left, right, np.float32(scale), accumulator is not None, out)
    return out.reshape(-1, channel_count) if channel_count > 1 else out


@specialize_kernel
def build_spmm_kernel(out_width: int, dense_width: int, channel_count: int) -> Kernel:
    """Return the SpMM kernel for rows of these widths, which include their channels."""

    def spmm(
        task: Task,
        schedule: TileSchedule,
        values: FloatArray,
        dense: FloatArray,
        initial_row: FloatArray,
        out: FloatArray,
    ) -> None:
        _, segment_rows, is_first_segment, segment_offsets, columns, value_indices = schedule
        while claim_partition(task):
            for segment in get_partition(task):
                if is_first_segment[segment]:
                    total = load_row(initial_row, 0, out_width)
                else:
                    total = load_row(out, segment_rows[segment], out_width)
                for entry in range(segment_offsets[segment], segment_offsets[segment + 1]):
                    prefetch(values, value_indices[entry + PREFETCH_DISTANCE] * channel_count)
                    dense_row = load_row(dense, columns[entry], dense_width)
                    total = multiply_add(values, value_indices[entry], dense_row, total)
                store_row(out, segment_rows[segment], total)

    return spmm


@specialize_kernel
def build_sddmm_kernel(width: int, channel_count: int) -> Kernel:
    """Return the SDDMM kernel for rows of this width."""

    def sddmm(
        task: Task,
        schedule: TileSchedule,
        left: FloatArray,
        right: FloatArray,
        scale: float,
        accumulates: bool,
        out: FloatArray,
    ) -> None:
        _, segment_rows, _, segment_offsets, columns, value_indices = schedule
        while claim_partition(task):
            for segment in get_partition(task):
                first_row = segment_rows[segment] * channel_count
                first_left_row = load_row(left, first_row, width)  # stays in registers
                for entry in range(segment_offsets[segment], segment_offsets[segment + 1]):
                    prefetch(out, value_indices[entry + PREFETCH_DISTANCE] * channel_count)
                    right_row = load_row(right, columns[entry], width)
                    value_index = value_indices[entry]
                    for channel in range(channel_count):
                        left_row = load_row(left, first_row + channel, width) if channel else first_left_row
                        product = scale * compute_dot_product(left_row, right_row)
                        index = np.uint64(value_index * channel_count + channel)
                        out[index] = out[index] + product if accumulates else product

    return sddmm


def _run_kernel(kernel: Kernel, pattern: SparsityPattern, *arguments: object) -> None:
    schedule = pattern.schedule
    run_parallel(kernel, schedule.partition_offsets, schedule, *arguments)


def _check_dense(matrix: FloatArray, row_count: int) -> FloatArray:
    """Check the shape of a dense operand, since the kernels check no bounds."""
    if matrix.shape[0] != row_count or matrix.shape[1] % SIMD_WIDTH:
        raise ValueError(f"Expected a padded matrix of {row_count} rows, not the shape {matrix.shape}.")
    return np.ascontiguousarray(matrix, np.float32)


def _flatten_values(values: FloatArray, pattern: SparsityPattern) -> tuple[FloatArray, int]:
    """Return the entries' values as one contiguous vector, and the number of channels."""
    if len(values) != len(pattern):
        raise ValueError(f"Expected {len(pattern)} values, not {len(values)}.")
    channel_count = values.shape[1] if values.ndim > 1 else 1
    return np.ascontiguousarray(values, np.float32).ravel(), channel_count

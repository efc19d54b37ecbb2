"""Activation functions that overwrite their argument if it is a C-ordered float32 array."""

from typing import Any

import numpy as np
from numpy import float32

from rbmrec.linalg.arrays import FloatArray
from rbmrec.linalg.compilation import Kernel, compile_kernel, specialize_kernel
from rbmrec.linalg.threads import Task, claim_partition, get_partition, partition_range, run_parallel

_CHUNK_SIZE = 4096  # floats: a chunk fits the L1 cache, and its bounds do not depend on the thread count
_MIN_CHUNKS_PER_THREAD = 4


def apply_sigmoid(logits: FloatArray) -> FloatArray:
    """Return `1 / (1 + exp(-logits))`, the logistic function."""
    return _run_in_chunks(_apply_sigmoid, logits, _CHUNK_SIZE)


def apply_softmax(logits: FloatArray) -> FloatArray:
    """Return the softmax over a short last axis."""
    channel_count = logits.shape[-1]
    chunk_size = _CHUNK_SIZE // channel_count * channel_count
    return _run_in_chunks(_build_softmax_kernel(channel_count), logits, chunk_size)


def _run_in_chunks(kernel: Kernel, logits: FloatArray, chunk_size: int) -> FloatArray:
    logits = np.ascontiguousarray(logits, float32)
    chunk_count = -(-logits.size // chunk_size)
    offsets = partition_range(chunk_count, chunk_count // _MIN_CHUNKS_PER_THREAD)
    run_parallel(kernel, offsets, logits.ravel(), chunk_size)
    return logits


@compile_kernel
def _compute_exp(x: Any) -> Any:
    """Return e^x to float32 precision, with x clipped to ±40. Unlike the C library's, it vectorizes."""
    x = float32(-40) if x < -40 else float32(40) if x > 40 else x
    exponent = np.floor(x * float32(1 / np.log(2)) + float32(0.5))
    remainder = x - exponent * float32(np.log(2))
    series = float32(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * remainder + float32(coefficient)
    return series * np.int32((np.int32(exponent) + 127) << 23).view(float32)


@compile_kernel
def _apply_sigmoid(task: Task, values: FloatArray, chunk_size: int) -> None:
    while claim_partition(task):
        for chunk_index in get_partition(task):
            chunk = values[chunk_index * chunk_size : (chunk_index + 1) * chunk_size]
            for index in range(len(chunk)):
                chunk[index] = float32(1) / (float32(1) + _compute_exp(-chunk[index]))


@specialize_kernel
def _build_softmax_kernel(channel_count: int) -> Kernel:
    def softmax(task: Task, values: FloatArray, chunk_size: int) -> None:
        while claim_partition(task):
            for chunk_index in get_partition(task):
                chunk = values[chunk_index * chunk_size : (chunk_index + 1) * chunk_size]
                for entry in range(len(chunk) // channel_count):
                    maximum = chunk[entry * channel_count]
                    for channel in range(1, channel_count):
                        maximum = max(maximum, chunk[entry * channel_count + channel])
                    for channel in range(channel_count):
                        chunk[entry * channel_count + channel] -= maximum
                for index in range(len(chunk)):
                    chunk[index] = _compute_exp(chunk[index])
                for entry in range(len(chunk) // channel_count):
                    total = float32(0)
                    for channel in range(channel_count):
                        total += chunk[entry * channel_count + channel]
                    for channel in range(channel_count):
                        chunk[entry * channel_count + channel] /= total

    return softmax

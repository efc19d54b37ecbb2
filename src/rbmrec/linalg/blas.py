"""Dense matrix products on the package's own threads.

BLAS threads spin for milliseconds after each product and take the cores from the kernels. So models run BLAS
on one thread while they compute, and `multiply_parallel` partitions their large products.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import OpenBLASController, ThreadpoolController

from rbmrec.linalg.arrays import FloatArray
from rbmrec.linalg.threads import (
    Task,
    claim_partition,
    get_partition,
    get_thread_count,
    partition_range,
    run_parallel,
)

_MIN_MULTIPLICATIONS_PER_THREAD = 10_000_000


class _BlasLimit:
    """A limit of one thread on some BLAS libraries, which the first holder sets and the last one removes."""

    def __init__(self, is_thread_local: bool) -> None:
        self.holders: set[int] = set()  # thread identifiers
        self._is_thread_local = is_thread_local
        self._lock = threading.Lock()
        self._original_counts: dict[Any, int] = {}

    def set_held(self, is_held: bool) -> None:
        with self._lock:
            (self.holders.add if is_held else self.holders.discard)(threading.get_ident())
            if not self.holders:
                _set_thread_counts(self._original_counts)
                self._original_counts = {}
            elif not self._original_counts:
                libraries = _find_blas_libraries(self._is_thread_local)
                self._original_counts = {library: library.num_threads for library in libraries}
                _set_thread_counts(dict.fromkeys(libraries, 1))

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()
        self.holders &= {threading.get_ident()}
        self.set_held(bool(self.holders))


class _ThreadLocalBlasLimit(_BlasLimit, threading.local):
    """MKL, and libraries built on OpenMP, have a setting for each thread rather than for the process."""


_process_limit = _BlasLimit(is_thread_local=False)
_thread_local_limit = _ThreadLocalBlasLimit(is_thread_local=True)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process_limit.reset_after_fork)


@cache
def _find_blas_libraries(is_thread_local: bool) -> list[Any]:
    def has_thread_local_setting(library: Any) -> bool:
        return library.internal_api == "mkl" or library.info().get("threading_layer") == "openmp"

    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in libraries if has_thread_local_setting(library) == is_thread_local]


def _set_thread_counts(thread_counts: dict[Any, int]) -> None:
    for library, thread_count in thread_counts.items():
        library.set_num_threads(thread_count)
        OpenBLASController.clear_controlling_thread()  # otherwise threadpoolctl ignores all other threads


@contextmanager
def limit_blas_threads(is_limited: bool = True) -> Iterator[None]:
    """Run BLAS on one thread, and restore its setting afterwards. This also serves as a decorator.

    Inside such a block, `is_limited=False` gives BLAS its own setting again, for the user's code.
    """
    was_limited = bool(_thread_local_limit.holders)
    try:
        _process_limit.set_held(is_limited)
        _thread_local_limit.set_held(is_limited)
        yield
    finally:
        _process_limit.set_held(was_limited)
        _thread_local_limit.set_held(was_limited)


def multiply_parallel(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return `left @ right` for two matrices, computed on several threads if it is large."""
    max_thread_count = left.size * right.shape[1] // _MIN_MULTIPLICATIONS_PER_THREAD
    if max_thread_count < 2 or get_thread_count() == 1:
        return left @ right
    product = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    operands = (left, right, product) if len(left) >= right.shape[1] else (right.T, left.T, product.T)
    run_parallel(_multiply_rows, partition_range(len(operands[0]), max_thread_count), *operands)
    return product


def _multiply_rows(task: Task, left: FloatArray, right: FloatArray, product: FloatArray) -> None:
    if not task.is_caller:
        _thread_local_limit.set_held(True)  # permanently, since a worker runs nothing but kernels
    while claim_partition(task):
        partition = get_partition(task)
        rows = slice(partition.start, partition.stop)
        np.matmul(left[rows], right, product[rows])

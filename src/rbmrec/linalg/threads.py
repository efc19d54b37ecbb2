"""A thread pool for kernels that is fork-safe and thread-safe, and does not stall on a busy host.

The calling thread and the workers claim partitions from a shared counter, so the caller never waits for a
worker that has not started. A thread that waits spins for about 0.3 ms, the usual interval between two
kernel calls, and then sleeps. Numba's own threading layers are not used.
"""

import itertools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from numba import config, extending, types

from rbmrec.linalg.arrays import IntArray
from rbmrec.linalg.compilation import Kernel, compile_kernel

_SPIN_COUNT = 1_500_000
_NEXT_PARTITION, _COMPLETED_COUNT, _HAS_TIMED_OUT = range(3)  # indices of Task.shared_counters
_PARTITION, _CLAIM_COUNT = range(3, 5)  # indices of Task.own_counters
_COUNTER_COUNT = 5  # the two ranges are disjoint, so the caller needs a single array
_DEFAULT_THREAD_COUNT: int = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_thread_limit = ContextVar("thread_limit", default=_DEFAULT_THREAD_COUNT)


class Task(NamedTuple):
    """One thread's view of a call of `run_parallel`. Partition p is `range(offsets[p], offsets[p + 1])`."""

    offsets: IntArray
    shared_counters: IntArray
    own_counters: IntArray
    is_caller: bool
    call_number: int  # 0 if no worker takes part
    latest_call_number: IntArray  # one element, shared by the whole pool


class _ThreadPool:
    def __init__(self) -> None:
        self.queue: SimpleQueue[Any] = SimpleQueue()
        self.workers: list[threading.Thread] = []
        self.call_numbers = itertools.count(1)
        self.latest_call_number = np.zeros(1, np.int64)

    def start_workers(self, worker_count: int) -> None:
        while len(self.workers) < worker_count:
            worker = threading.Thread(target=self._run_tasks, name="rbmrec", daemon=True)
            worker.start()
            self.workers.append(worker)

    def _run_tasks(self) -> None:
        while True:
            _run_task(*self.queue.get())


_pool = _ThreadPool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _ThreadPool.__init__(_pool))  # a child has no workers


def get_thread_count() -> int:
    """Return the most threads that a kernel may use: `NUMBA_NUM_THREADS`, by default the available CPUs."""
    return _thread_limit.get()


@contextmanager
def limit_threads(thread_count: int) -> Iterator[None]:
    """Run the calling thread's kernels on at most `thread_count` threads."""
    with _thread_limit.set(thread_count):
        yield


def partition_range(length: int, max_partition_count: int) -> IntArray:
    """Return the offsets of nearly equal partitions of `range(length)`, at most one for each thread."""
    return _compute_offsets(length, min(max_partition_count, get_thread_count()) or 1)


@lru_cache
def _compute_offsets(length: int, partition_count: int) -> IntArray:
    size, remainder = divmod(length, partition_count)
    return np.array([index * size + min(index, remainder) for index in range(partition_count + 1)])


def run_parallel(kernel: Kernel, offsets: IntArray, *arguments: object) -> None:
    """Call `kernel(task, *arguments)` on several threads, and return when all partitions are complete.

    The kernel must loop `while claim_partition(task)`, and process the indices in `get_partition(task)`.
    """
    partition_count = len(offsets) - 1
    thread_count = min(partition_count, get_thread_count())
    counters = np.zeros(_COUNTER_COUNT, np.int64)
    # The first call compiles, and a worker must not hold the compiler's lock when the process forks.
    if thread_count == 1 or not getattr(kernel, "overloads", True):
        kernel(Task(offsets, counters, counters, True, 0, _pool.latest_call_number), *arguments)
        return
    _pool.start_workers(thread_count - 1)
    call_number = next(_pool.call_numbers)
    pending_call = [kernel, *arguments]
    results: SimpleQueue[int | Exception] = SimpleQueue()
    for _ in range(thread_count - 1):
        own_counters = np.zeros(_COUNTER_COUNT, np.int64)
        task = Task(offsets, counters, own_counters, False, call_number, _pool.latest_call_number)
        _pool.queue.put((task, pending_call, results))
    try:
        kernel(Task(offsets, counters, counters, True, call_number, _pool.latest_call_number), *arguments)
    finally:
        pending_call.clear()  # a task that is still queued must not keep the arrays alive
    remaining_count = partition_count - counters[_CLAIM_COUNT] if counters[_HAS_TIMED_OUT] else 0
    while remaining_count:
        result = results.get()
        if isinstance(result, Exception):
            raise result
        remaining_count -= result


def _run_task(task: Task, pending_call: list[Any], results: SimpleQueue[int | Exception]) -> None:
    if call := pending_call.copy():
        kernel, *arguments = call
        try:
            kernel(task, *arguments)
            results.put(task.own_counters[_CLAIM_COUNT])
        except Exception as error:
            results.put(error)


@compile_kernel
def claim_partition(task: Task) -> bool:
    """Mark this thread's last partition complete, and claim its next. Return False if none is left."""
    partition_count = len(task.offsets) - 1
    if task.own_counters[_CLAIM_COUNT]:
        _update_atomically(task.shared_counters, _COMPLETED_COUNT, "add", 1)
    elif task.is_caller:  # the caller has released the GIL, so spinning workers can take it at once
        _update_atomically(task.latest_call_number, 0, "max", task.call_number)
    partition = _update_atomically(task.shared_counters, _NEXT_PARTITION, "add", 1)
    if partition < partition_count:
        task.own_counters[_CLAIM_COUNT] += 1
        task.own_counters[_PARTITION] = partition
        return True
    if not task.is_caller:
        _spin_until(task.latest_call_number, 0, task.call_number + 1)
    elif not _spin_until(task.shared_counters, _COMPLETED_COUNT, partition_count):
        task.shared_counters[_HAS_TIMED_OUT] = 1
        _update_atomically(task.latest_call_number, 0, "max", task.call_number + 1)  # stops the spinning
    return False


@extending.register_jitable
def get_partition(task: Task) -> range:
    """Return the indices of the partition that this thread has claimed. Unsigned ones need no wraparound."""
    partition = task.own_counters[_PARTITION]
    return range(np.uint64(task.offsets[partition]), np.uint64(task.offsets[partition + 1]))


@extending.register_jitable
def _spin_until(counters: IntArray, index: int, minimum: int) -> bool:
    for _ in range(_SPIN_COUNT):  # noqa: SIM110 (Numba compiles no generator expression)
        if _update_atomically(counters, index, "load", 0) >= minimum:
            return True
    return False


def _define_atomic_update(_: Any, counters: Any, index: Any, operation: Any, operand: Any) -> Any:
    """Return `counters[index]`, and atomically apply the LLVM operation "add" or "max" to it, or "load"."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counters)(context, builder, arguments[0]).data
        address = builder.gep(data, [arguments[1]])
        if operation.literal_value == "load":
            return builder.load_atomic(address, "acquire", 8)
        return builder.atomic_rmw(operation.literal_value, address, arguments[3], "acq_rel")

    return types.int64(counters, types.intp, operation, types.int64), generate


_update_atomically: Any = extending.intrinsic(prefer_literal=True)(_define_atomic_update)

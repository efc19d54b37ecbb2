import threading
import time

import numpy as np
import pytest

from rbmrec.linalg.threads import (
    claim_partition,
    get_partition,
    get_thread_count,
    limit_threads,
    partition_range,
    run_parallel,
)


def increment(task, counts):
    while claim_partition(task):
        for index in get_partition(task):
            counts[index] += 1


@pytest.mark.parametrize("thread_count", [1, 2, 5])
@pytest.mark.parametrize("length", [0, 1, 3, 101])
def test_run_parallel_visits_each_index_once(length, thread_count):
    counts = np.zeros(length, int)
    with limit_threads(thread_count):
        for _ in range(50):
            run_parallel(increment, partition_range(length, 4), counts)
    assert (counts == 50).all()


@pytest.mark.parametrize("error", [None, MemoryError("in a worker")])
def test_run_parallel_waits_for_slow_worker_and_raises_its_error(error):
    has_worker_claimed = threading.Event()
    completed = []

    def kernel(task):
        while claim_partition(task):
            if task.is_caller:
                assert has_worker_claimed.wait(60)
            else:
                has_worker_claimed.set()
                time.sleep(0.05)  # far longer than the caller spins
                if error:
                    raise error
            completed.extend(get_partition(task))

    with limit_threads(2):
        if error:
            with pytest.raises(MemoryError, match="in a worker"):
                run_parallel(kernel, partition_range(2, 2))
        else:
            run_parallel(kernel, partition_range(2, 2))
            assert sorted(completed) == [0, 1]


def test_run_parallel_does_not_wait_for_worker_that_has_not_claimed():
    has_returned = threading.Event()
    counts = np.zeros(4, int)

    def kernel(task):
        if not task.is_caller:
            has_returned.wait(60)
        increment(task, counts)
        callers.append(task.is_caller)

    callers = []
    with limit_threads(2):
        run_parallel(kernel, partition_range(4, 2))
    actual_callers = callers.copy()
    has_returned.set()
    assert counts.tolist() == [1, 1, 1, 1]
    assert actual_callers == [True]


def test_limit_threads_is_restored():
    expected = get_thread_count()
    with limit_threads(expected + 3):
        assert len(partition_range(100, 1000)) == expected + 4
    assert get_thread_count() == expected

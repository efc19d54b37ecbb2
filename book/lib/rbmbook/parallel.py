"""Run independent tasks on this machine's cores or on a Dask cluster, and cache each as it finishes."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from threadpoolctl import threadpool_limits

from rbmbook.provenance import compute_code_digest
from rbmrec.errors import InputError

type Task = Mapping[str, Any]

WORKER_TIMEOUT_SECONDS = 60


class TaskResults(NamedTuple):
    values: list[Any]  # in the order of the tasks
    reused_count: int  # the number of values that were loaded from the cache


class _CompletedTask(NamedTuple):
    task_index: int
    value: Any


def run_tasks(
    function: Callable[..., Any],
    tasks: Sequence[Task],
    cache_directory: Path | None = None,
    sequential: bool = False,
) -> TaskResults:
    """Call `function(**task)` for each task that has no value in `cache_directory`.

    The caller must pass another `cache_directory` whenever the function, or what it depends on, has changed.
    With `sequential`, the tasks run one at a time in this process, as time measurements must.
    """
    cache_paths = []
    if cache_directory:
        cache_paths = [cache_directory / f"{joblib.hash(dict(task))}.pkl" for task in tasks]
    values = {index: joblib.load(path) for index, path in enumerate(cache_paths) if path.exists()}
    reused_count = len(values)
    pending_indices = [index for index in range(len(tasks)) if index not in values]
    with _configure_backend(len(pending_indices), sequential) as thread_count:
        calls = (
            joblib.delayed(_run_task)(function, index, tasks[index], thread_count)
            for index in pending_indices
        )
        for completed in joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls):
            values[completed.task_index] = completed.value
            if cache_paths:
                _write_cache_entry(completed.value, cache_paths[completed.task_index])
    return TaskResults([values[index] for index in range(len(tasks))], reused_count)


def _write_cache_entry(value: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(".partial")
    joblib.dump(value, temporary_path)
    temporary_path.replace(path)


@contextmanager
def _configure_backend(task_count: int, sequential: bool) -> Iterator[int | None]:
    """Select joblib's backend, and yield the number of threads for each task, or None for no limit."""
    scheduler_address = os.environ.get("RBMREC_SCHEDULER")
    core_count = joblib.cpu_count()
    worker_count = min(task_count, core_count)
    if scheduler_address and not sequential:
        with _connect_to_cluster(scheduler_address):
            yield 1
    elif sequential or worker_count < 2:
        with joblib.parallel_config("sequential"):
            yield None
    else:
        thread_count = core_count // worker_count
        with joblib.parallel_config("loky", n_jobs=worker_count, inner_max_num_threads=thread_count):
            yield thread_count


@contextmanager
def _connect_to_cluster(scheduler_address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A Dask scheduler needs its extra: pip install -e ".[dask]"') from None

    with Client(scheduler_address) as client, joblib.parallel_config("dask", n_jobs=-1):
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        if set(client.run(compute_code_digest).values()) != {compute_code_digest()}:
            raise InputError(
                f"The rbmrec or rbmbook code of a worker at {scheduler_address} differs from this machine's."
            )
        yield


def _run_task(
    function: Callable[..., Any], task_index: int, task: Task, thread_count: int | None
) -> _CompletedTask:
    if thread_count is None:
        return _CompletedTask(task_index, function(**task))

    from rbmrec.linalg.threads import get_thread_count, limit_threads

    with limit_threads(min(thread_count, get_thread_count())), threadpool_limits(thread_count):
        return _CompletedTask(task_index, function(**task))

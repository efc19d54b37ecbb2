"""Warnings and progress bars. Warnings, such as counts of fallbacks, go to the logger `rbmrec`."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_warnings_enabled = ContextVar("warnings_enabled", default=True)
logger = logging.getLogger("rbmrec")
logger.addFilter(lambda _: _warnings_enabled.get())


class _ProgressBar(tqdm):
    """tqdm's default lock is a multiprocessing semaphore, which an interrupted process reports as leaked."""

    _lock = threading.RLock()
    monitor_interval = 0


def track_progress[T](steps: Iterable[T], description: str, unit: str, total: int) -> Iterable[T]:
    """Iterate over `steps`, with a progress bar if standard error is a terminal."""
    return _ProgressBar(steps, description, total, leave=False, disable=None, unit=unit, delay=0.5)


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 user" or "6,040 users"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


@contextmanager
def suppress_warnings() -> Iterator[None]:
    """Drop the warnings that the calling thread logs."""
    with _warnings_enabled.set(False):
        yield

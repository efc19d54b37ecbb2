"""The timers, the memory measurement and the CPU load of the speed experiments."""

import os

import numpy as np
import pytest

from rbmbook.benchmark import (
    get_peak_megabytes,
    measure_interleaved,
    run_busy_loops,
    run_in_new_process,
    unset_environment_variables,
)


def test_measure_interleaved_alternates_actions_after_warmup():
    calls = []
    actions = {"a": lambda: calls.append("a"), "b": lambda: calls.append("b")}
    timings = measure_interleaved(actions, round_count=2, call_count=2, warmup_seconds=0)
    assert "".join(calls) == "aaabbbaaabbb"
    actual = [(timing.name, timing.round_index) for timing in timings]
    assert actual == [("a", 0), ("b", 0), ("a", 1), ("b", 1)]


def test_peak_megabytes_in_new_process_counts_freed_allocation():
    def measure_peak_growth():
        initial_peak = get_peak_megabytes()
        np.ones(100_000_000, np.uint8)
        return get_peak_megabytes() - initial_peak

    assert run_in_new_process(measure_peak_growth) == pytest.approx(100, abs=20)


def test_unset_environment_variables_restores_values(monkeypatch):
    monkeypatch.setenv("RBMBOOK_TEST_SET", "1")
    with unset_environment_variables(["RBMBOOK_TEST_SET", "RBMBOOK_TEST_UNSET"]):
        assert "RBMBOOK_TEST_SET" not in os.environ
    assert os.environ["RBMBOOK_TEST_SET"] == "1"
    assert "RBMBOOK_TEST_UNSET" not in os.environ


def test_run_busy_loops_terminates_processes_after_error():
    with pytest.raises(ZeroDivisionError), run_busy_loops(2, timeout=30) as processes:
        assert [process.poll() for process in processes] == [None, None]
        raise ZeroDivisionError
    assert all(process.returncode < 0 for process in processes)


def test_run_busy_loops_raises_if_block_outlasts_timeout():
    with pytest.raises(TimeoutError, match="timeout=0"), run_busy_loops(1, timeout=0) as processes:
        processes[0].wait(timeout=30)

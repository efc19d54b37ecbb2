"""A toy experiment in a real kernel, run by `rbmrec reproduce` and by plain papermill."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest

import rbmbook
from rbmbook.notebooks import load_notebook
from rbmbook.reproduce import MissingRequirementError, run_experiment
from rbmrec import InputError
from rbmrec.companion import results

pytestmark = pytest.mark.book

BLOCKING_CELL = """
import os
import time
from pathlib import Path

def block_worker(index):
    Path(output, f"{os.getpid()}.pid").touch()
    time.sleep(600)

experiment.run_tasks(block_worker, [{"index": 0}, {"index": 1}])
"""


@pytest.fixture
def append_cell(source, tmp_path, monkeypatch):
    """A function that appends a cell to `toy`. Child processes use the repository at `tmp_path`."""
    library_directory = tmp_path / "book" / "lib"
    shutil.copytree(Path(rbmbook.__file__).parent, library_directory / "rbmbook")
    monkeypatch.setenv("PYTHONPATH", str(library_directory))
    return lambda code: source.write_text(f"{source.read_text()}\n# %%\n{code}\n")


def wait_until(condition, timeout):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"The condition was not met in {timeout} s."
        time.sleep(0.05)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_reproduce_exits_quietly_on_interrupt(append_cell, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    worker_count = min(2, os.process_cpu_count())
    append_cell(BLOCKING_CELL)
    command = [Path(sys.executable).with_name("rbmrec"), "reproduce", "toy"]
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        # A shell starts its background jobs with SIGINT ignored, which children inherit.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def have_workers_started():
        assert process.poll() is None, process.stderr.read()
        return len(list(tmp_path.glob("_build/results/*.pid"))) == worker_count

    try:
        wait_until(have_workers_started, timeout=120)
        descendants = psutil.Process(process.pid).children(recursive=True)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
    stdout, stderr = process.communicate(timeout=30)

    assert process.returncode == 130
    assert stdout == "toy: quick profile\n"
    assert stderr == ""
    wait_until(lambda: not any(map(is_running, descendants)), timeout=5)
    for descendant in descendants:
        assert list(Path("/dev/shm").glob(f"sem.loky-{descendant.pid}-*")) == []


@pytest.mark.parametrize(
    ("code", "error_type", "message"),
    [
        ("1 / 0", InputError, "toy stopped with ZeroDivisionError: division by zero\nSee .*toy.ipynb"),
        ("import os\nos._exit(1)", InputError, "toy stopped with .*Kernel died"),
        (
            "from rbmrec.data import public\nraise public.DataUnavailable('Download it.')",
            MissingRequirementError,
            "^Download it.$",
        ),
    ],
)
def test_run_experiment_reports_kernel_failure(append_cell, code, error_type, message):
    append_cell(code)
    with pytest.raises(error_type, match=message):
        run_experiment("toy", "smoke")


def test_plain_papermill_accepts_only_known_parameters(append_cell, source, tmp_path):
    append_cell("result = experiment.save_result({})")
    directory = tmp_path / "downloads"
    directory.mkdir()
    nbformat.write(load_notebook(source), directory / "toy.ipynb")

    def run_papermill(*arguments):
        command = [sys.executable, "-m", "papermill", "toy.ipynb", "run.ipynb", *arguments]
        return subprocess.run(command, cwd=directory, capture_output=True, text=True)

    assert run_papermill("-p", "epochs", "3", "-p", "output", "custom").returncode == 0
    assert results.read("toy", directory / "custom").settings == {"folds": [0], "epochs": 3}
    mistyped = run_papermill("-p", "epoch", "3")
    assert mistyped.returncode != 0
    assert "There is no parameter 'epoch'" in mistyped.stderr

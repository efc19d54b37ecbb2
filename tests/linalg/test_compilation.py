"""A kernel runs whatever the state of its cache. Each test uses a copy of the package in a new process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rbmrec

PROGRAM = """
import numpy as np
from rbmrec.linalg.top_k import select_top_k
assert select_top_k(np.array([[1.0, 3.0, 2.0]]), 2).tolist() == [[1, 2]]
"""
COMPILATION_MESSAGE = "Compiling kernels for this CPU.\n"


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(rbmrec.__file__).parent, tmp_path / "rbmrec", ignore=ignored)


def run_kernel(package):
    """Return standard error. No user, root included, can create the home directory or its cache."""
    environment = os.environ | {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", PROGRAM]
    process = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stderr


def test_kernel_runs_without_writable_cache_directory(package):
    (package / "linalg/__pycache__").touch()
    assert run_kernel(package) == COMPILATION_MESSAGE


@pytest.mark.slow
def test_kernel_is_recompiled_when_cache_is_damaged_outdated_or_unwritable(package):
    assert run_kernel(package) == COMPILATION_MESSAGE
    assert run_kernel(package) == ""
    flipped_path, truncated_path = (package / "linalg/__pycache__").iterdir()

    content = bytearray(flipped_path.read_bytes())
    content[len(content) // 2] ^= 1
    flipped_path.write_bytes(content)
    truncated_path.write_bytes(b"")
    assert run_kernel(package) == COMPILATION_MESSAGE
    assert run_kernel(package) == ""

    with (package / "linalg/simd.py").open("a") as file:
        file.write("# Kernels in other modules inline this one.\n")
    assert run_kernel(package) == COMPILATION_MESSAGE

    for path in (flipped_path, truncated_path):
        path.unlink()
        path.mkdir()
    assert run_kernel(package) == COMPILATION_MESSAGE

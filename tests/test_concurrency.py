"""Models in a program that forks, uses threads, has its own thread settings, or is interrupted."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

#: The data is large enough for the kernels to use the thread pool.
PRELUDE = """
import logging, multiprocessing, os, threading, warnings
from concurrent.futures import ThreadPoolExecutor
import numba, numpy as np, scipy.linalg
from threadpoolctl import threadpool_info

def get_thread_settings():
    return dict(os.environ), threadpool_info(), numba.config.THREADING_LAYER

initial_settings = get_thread_settings()
from rbmrec import HybridRBM, OrdinalRBM, Ratings

logging.disable()
rng = np.random.default_rng(0)
ratings = Ratings.from_arrays(*rng.integers(400, size=(2, 30_000)), rng.integers(1, 6, 30_000))

def fit_and_query(seed):
    model = [HybridRBM, OrdinalRBM][seed % 2](hidden=6, epochs=4, seed=seed).fit(ratings)
    return model.recommend(n=3).to_csv(), model.predict(ratings.users.labels, 0).tolist()

expected = [fit_and_query(seed) for seed in range(4)]
assert any(thread.name == "rbmrec" for thread in threading.enumerate())
"""


def run_program(program):
    environment = os.environ | {"NUMBA_NUM_THREADS": "2", "NUMBA_THREADING_LAYER": "workqueue"}
    environment["OPENBLAS_NUM_THREADS"] = "2"
    command = [sys.executable, "-c", PRELUDE + program]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This platform has no fork.")
def test_fit_after_fork_matches_parent():
    run_program("""
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(fit_and_query, range(4)).get(200) == expected
assert fit_and_query(0) == expected[0]
""")


def test_fit_in_concurrent_threads_matches_sequential_and_keeps_thread_settings():
    run_program("""
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(fit_and_query, list(range(4)) * 3)) == expected * 3
callback_settings = []
model = HybridRBM(hidden=6, epochs=10)
model.fit(ratings, watch=lambda *_: callback_settings.append(get_thread_settings()))
assert callback_settings == [initial_settings] == [get_thread_settings()]
assert not numba.np.ufunc.parallel._is_initialized
""")


def test_interrupt_during_training_exits_quietly(tmp_path):
    program = """
import sys
from rbmrec import cli
from rbmrec.nn.rbm import RBMTrainer

def train_epoch(self, original=RBMTrainer.train_epoch):
    original(self)
    print(flush=True)

RBMTrainer.train_epoch = train_epoch
cli.main()
"""
    ratings_path = Path(__file__).parents[1] / "examples/ratings.csv"
    arguments = [
        "fit",
        ratings_path,
        "-o",
        "model.npz",
        "--model=user",
        "--set=hidden=6",
        "--set=epochs=100000000",
    ]
    with subprocess.Popen(
        [sys.executable, "-c", program, *arguments],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert stderr.replace("Compiling kernels for this CPU.\n", "") == ""
    assert list(tmp_path.iterdir()) == []

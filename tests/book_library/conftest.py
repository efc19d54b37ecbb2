import pytest

from rbmbook import paths

EXPERIMENT_SOURCE = """\
# %% tags=["parameters"]
folds = [0]
epochs = 1
output = "_build/results"

# %%
import pandas as pd

from rbmbook.experiment import Experiment

experiment = Experiment("toy", globals())
"""
EXPERIMENT_TABLE = """\
[experiments.toy]
run_by_default = true
full.folds = [0, 1, 2]
full.epochs = 10
quick.folds = [1]
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    """The source of the only experiment, `toy`, in an otherwise empty repository at `tmp_path`."""
    monkeypatch.setattr(paths, "_REPOSITORY_ROOT", tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    path = paths.get_book_path("experiments", "toy.py")
    path.parent.mkdir(parents=True)
    path.write_text(EXPERIMENT_SOURCE)
    paths.get_book_path("notebooks.toml").write_text(EXPERIMENT_TABLE)
    return path


@pytest.fixture
def append_to_spec(source):
    """A function that appends a line to the table of `toy` in `notebooks.toml`."""

    def append_line(line):
        with paths.get_book_path("notebooks.toml").open("a") as file:
            print(line, file=file)

    return append_line

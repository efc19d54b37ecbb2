"""The decisions of `rbmrec reproduce`, with a fake kernel. test_execution.py uses a real one."""

import os
from types import SimpleNamespace

import pandas as pd
import pytest

from rbmbook import ledger, reproduce
from rbmbook.experiment import Experiment
from rbmbook.paths import get_book_path
from rbmbook.results import read_stored_result
from rbmrec import InputError


def run_reproduce(*names, full=False, scheduler=None, **parameters):
    return reproduce.reproduce_experiments(list(names), full, parameters, scheduler)


@pytest.fixture
def kernel(source, monkeypatch):
    """A fake kernel that saves `kernel.mae` for each fold, and records its environment and result."""
    state = SimpleNamespace(mae=0.7, has_total=False)

    def execute_notebook(source, output_path, parameters, environment):
        state.environment = environment
        tables = {"scores": pd.DataFrame({"fold": parameters["folds"], "mae": state.mae})}
        if state.has_total:
            tables["total"] = pd.DataFrame({"fold": ["all"], "mae": tables["scores"]["mae"].sum()})
        state.result = Experiment("toy", parameters).save_result(tables, ["fold"], {"mae": 0.002})

    def store_result():
        parameters = {"folds": [0, 1, 2], "epochs": 10, "output": get_book_path("results")}
        execute_notebook(source, None, parameters, {})

    monkeypatch.setattr(reproduce, "execute_notebook", execute_notebook)
    monkeypatch.setattr(ledger, "PAPERS", {})
    state.store_result = store_result
    store_result()
    return state


def test_reproduce_fails_on_difference_and_keeps_stored_result(kernel, capsys):
    assert run_reproduce()
    kernel.mae = 0.71
    assert not run_reproduce()
    assert "DIFFERS" in capsys.readouterr().out
    assert read_stored_result("toy")["scores"]["mae"].tolist() == [0.7] * 3


def test_reproduce_compares_aggregate_tables_only_in_full_profile(kernel, append_to_spec):
    kernel.has_total = True
    kernel.store_result()
    assert not run_reproduce()
    append_to_spec('aggregate_tables = ["total"]')
    assert run_reproduce()
    kernel.mae = 0.701  # within the tolerance for each fold, but not for their total
    assert run_reproduce()
    assert not run_reproduce(full=True)


def test_reproduce_fails_if_no_row_is_compared(kernel, append_to_spec):
    append_to_spec('aggregate_tables = ["scores"]')
    assert not run_reproduce()


def test_reproduce_without_names_runs_only_default_experiments(kernel, append_to_spec, capsys):
    append_to_spec("[experiments.other]\nquick = {}")
    assert run_reproduce()
    assert "other:" not in capsys.readouterr().out


def test_reproduce_reuses_tasks_only_in_full_profile(kernel, monkeypatch):
    monkeypatch.setenv("RBMREC_TASKS", "somewhere")
    run_reproduce()
    assert "RBMREC_TASKS" not in kernel.environment
    run_reproduce(full=True)
    assert kernel.environment["RBMREC_TASKS"] == "somewhere"


def test_reproduce_passes_scheduler_only_to_kernel(kernel, monkeypatch):
    monkeypatch.delenv("RBMREC_SCHEDULER", raising=False)
    run_reproduce(scheduler="address")
    assert kernel.environment["RBMREC_SCHEDULER"] == "address"
    assert "RBMREC_SCHEDULER" not in os.environ


@pytest.mark.parametrize(("text", "expected"), [("[3, 4]", [3, 4]), ("3,4", [3, 4]), ("3", [3])])
def test_reproduce_parses_parameter_as_type_of_default(kernel, text, expected):
    assert run_reproduce("toy", folds=text)
    assert kernel.result.settings == {"folds": expected, "epochs": 10}


def test_reproduce_names_invalid_argument(kernel):
    with pytest.raises(InputError, match="no experiment 'tyo'.*toy"):
        run_reproduce("tyo")
    with pytest.raises(InputError, match="no parameter 'epoch'"):
        run_reproduce("toy", epoch="3")
    with pytest.raises(InputError, match="epochs.*'many'"):
        run_reproduce("toy", epochs="many")
    with pytest.raises(InputError, match="Only `make reproduce`"):
        run_reproduce("toy", output=str(get_book_path("results")))


def test_reproduce_skips_experiment_with_missing_data(kernel, append_to_spec, monkeypatch, capsys):
    append_to_spec('requires = ["ml-1m"]')
    monkeypatch.setattr(reproduce, "find_missing_requirement", lambda names: f"Download {names[0]}.")
    assert run_reproduce()
    expected = "toy: quick profile\n  SKIPPED, so its stored result stands. Download ml-1m."
    assert expected in capsys.readouterr().out
    assert not run_reproduce("toy")

"""The quick and slow profiles recompute parts of the full runs, and must match the stored results."""

import subprocess
import sys

import pytest

from rbmbook.paths import get_book_path
from rbmbook.reproduce import MissingRequirementError, compare_with_stored_result, run_experiment
from rbmbook.results import read_stored_result
from rbmbook.specs import load_experiment_specs
from rbmrec.companion import results

SPECS = load_experiment_specs()
PROFILE_MARKS = {"quick": pytest.mark.book, "slow": pytest.mark.slow}
PARTIAL_RUNS = [
    pytest.param(name, profile, marks=mark)
    for profile, mark in PROFILE_MARKS.items()
    for name, spec in SPECS.items()
    if getattr(spec, profile) is not None
]


@pytest.mark.parametrize(("name", "profile"), PARTIAL_RUNS)
def test_profile_matches_stored_result(name, profile, tmp_path):
    try:
        run = run_experiment(name, profile, {"output": tmp_path})
    except MissingRequirementError as error:
        pytest.skip(f"{name} keeps its stored result. {error}")
    comparison = compare_with_stored_result(run)
    assert run.result.reused == 0
    assert not comparison.empty
    assert comparison["agrees"].all(), comparison.to_string()


@pytest.mark.parametrize("name", SPECS)
def test_accuracy_result_has_quick_or_slow_profile(name):
    spec = SPECS[name]
    if read_stored_result(name).tolerance:
        assert spec.quick is not None or spec.slow is not None, "add a profile to book/notebooks.toml"
    else:
        assert spec.measures_time, "only an experiment that measures time may have no tolerance"


@pytest.mark.parametrize("name", SPECS)
def test_aggregate_tables_exist_in_stored_result(name):
    assert set(SPECS[name].aggregate_tables) <= read_stored_result(name).values.keys()


def test_default_experiments_are_one_quick_profile_of_each_paper():
    default_specs = {name: spec for name, spec in SPECS.items() if spec.run_by_default}
    assert default_specs.keys() == {"georgiev-table-1", "hu-table-2"}
    assert all(spec.quick is not None for spec in default_specs.values())


def test_slow_profile_exists():
    assert any(spec.slow is not None for spec in SPECS.values())


@pytest.mark.slow
def test_plain_papermill_runs_experiment_from_any_directory(tmp_path):
    def run_papermill(*arguments):
        notebook_path = get_book_path("experiments", "georgiev-table-1.ipynb")
        command = [sys.executable, "-m", "papermill", notebook_path, "run.ipynb", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert run_papermill("-p", "seed", "3", "-p", "output", "custom").returncode == 0
    assert results.read("georgiev-table-1", tmp_path / "custom").settings["seed"] == 3
    mistyped = run_papermill("-p", "sede", "3")
    assert mistyped.returncode != 0
    assert "There is no parameter 'sede'" in mistyped.stderr

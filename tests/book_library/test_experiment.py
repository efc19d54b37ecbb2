import pytest

from rbmbook import provenance
from rbmbook.experiment import Experiment, build_task_grid
from rbmrec import InputError


def create_experiment(**variables):
    return Experiment("toy", {"folds": [0], "epochs": 1, "output": "unused"} | variables)


def list_computed_folds(experiment, interrupted_fold=None):
    """Run three tasks, and return the folds that were not loaded from the cache."""
    computed_folds = []

    def run_fold(fold):
        if fold == interrupted_fold:
            raise KeyboardInterrupt
        computed_folds.append(fold)
        return fold * 10

    assert experiment.run_tasks(run_fold, build_task_grid(fold=[0, 1, 2])) == [0, 10, 20]
    return computed_folds


@pytest.fixture
def library_file(source, tmp_path, monkeypatch):
    """Enable the task cache, and return the only source file of the libraries."""
    monkeypatch.setenv("RBMREC_TASKS", str(tmp_path / "cache"))
    path = tmp_path / "src" / "model.py"
    path.parent.mkdir()
    path.write_text("learning_rate = 1")
    monkeypatch.setattr(provenance, "CODE_DIRECTORIES", [path.parent])
    return path


def test_run_tasks_reuses_tasks_finished_before_interrupt(library_file):
    with pytest.raises(KeyboardInterrupt):
        list_computed_folds(create_experiment(), interrupted_fold=2)
    resumed = create_experiment()
    assert list_computed_folds(resumed) == [2]
    assert resumed.reused_count == 2
    assert list_computed_folds(resumed) == [0, 1, 2]  # each call has its own cache


def test_run_tasks_recomputes_after_any_change(library_file, source):
    list_computed_folds(create_experiment())
    assert list_computed_folds(create_experiment()) == []
    assert list_computed_folds(create_experiment(epochs=2)) == [0, 1, 2]
    assert create_experiment().run_tasks(lambda fold: -fold, build_task_grid(fold=[1])) == [-1]
    for path in (source, library_file):
        path.write_text(path.read_text() + "\nlearning_rate = 2\n")
        assert list_computed_folds(create_experiment()) == [0, 1, 2]


def test_code_digest_covers_both_libraries():
    assert [directory.name for directory in provenance.CODE_DIRECTORIES] == ["rbmrec", "rbmbook"]


def test_run_tasks_never_reuses_time_measurements(library_file, append_to_spec):
    append_to_spec("measures_time = true")
    assert list_computed_folds(create_experiment()) == [0, 1, 2]
    assert list_computed_folds(create_experiment()) == [0, 1, 2]


def test_experiment_rejects_unknown_injected_parameter(source):
    with pytest.raises(InputError, match="no parameter 'epoch'.*folds, epochs"):
        create_experiment(_i2="IPython's history", epoch=3, pytest=pytest)


def test_experiment_accepts_variables_assigned_after_first_import(source):
    experiment = create_experiment(pytest=pytest, keys=["fold"])
    assert experiment.settings == {"folds": [0], "epochs": 1}

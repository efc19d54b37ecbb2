import pytest

from rbmbook.specs import load_experiment_spec, load_experiment_specs
from rbmrec import InputError


def test_get_parameters_applies_quick_profile_on_top_of_full(source):
    actual = load_experiment_spec("toy").get_parameters("quick")
    assert actual == {"folds": [1], "epochs": 10, "output": "_build/results"}


def test_get_parameters_rejects_undeclared_profile(source):
    with pytest.raises(InputError, match="toy has no slow profile"):
        load_experiment_spec("toy").get_parameters("slow")


def test_get_parameters_rejects_unknown_name_in_profile(append_to_spec):
    append_to_spec("slow.fold = [0]")
    with pytest.raises(InputError, match="no parameter 'fold'"):
        load_experiment_spec("toy").get_parameters("slow")


def test_load_experiment_specs_orders_dependencies_first(append_to_spec):
    append_to_spec('depends_on = ["upstream"]')
    append_to_spec("[experiments.upstream]")
    assert list(load_experiment_specs()) == ["upstream", "toy"]

"""How nbval compares a notebook's outputs, and when it skips a notebook."""

from functools import partial

import pytest
from nbval.plugin import IPyNbCell

from rbmbook.outputs import are_outputs_equivalent
from rbmbook.requirements import find_missing_requirement
from rbmbook.specs import load_notebook_specs

collect_ignore = ["lib"]


def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, IPyNbCell):
            item.compare_outputs = partial(compare_cell_outputs, item)


def compare_cell_outputs(cell, actual, expected):
    # An experiment's page shows the smoke profile. Its other profiles are compared with the stored result.
    if cell.path.parent.name == "experiments" or are_outputs_equivalent(actual, expected):
        return True
    # nbval's own comparison writes the failure report.
    IPyNbCell.compare_outputs(cell, actual, expected, (*cell.parent.skip_compare, "text/html"))
    return False


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Skip a notebook with a missing requirement, before its kernel starts."""
    if isinstance(item, IPyNbCell):
        spec = load_notebook_specs()[item.path.resolve().with_suffix(".py")]
        if reason := find_missing_requirement(spec.requires):
            pytest.skip(f"{item.path.parent.name}/{item.path.name} keeps its stored outputs. {reason}")

"""Each notebook is its executed source, and each stored result is its experiment's unmodified full run."""

import json
import re

import nbformat
import pytest
import yaml

from rbmbook.ledger import NOT_TESTABLE, PAPERS, compute_verdicts
from rbmbook.notebooks import load_notebook
from rbmbook.paths import get_book_path, get_repository_path
from rbmbook.results import convert_to_json, read_stored_result
from rbmbook.specs import load_experiment_specs, load_notebook_specs

EXPERIMENT_SPECS = load_experiment_specs()
SOURCES = list(load_notebook_specs())


def get_page_name(path):
    return path.relative_to(get_repository_path()).with_suffix("").as_posix()


def list_page_names(*suffixes):
    names = {get_page_name(path) for path in get_book_path().rglob("*") if path.suffix in suffixes}
    return {name for name in names if not re.search(r"/[._]", name)}


def extract_cell_inputs(notebook):
    return [{key: cell[key] for key in ("cell_type", "source", "metadata")} for cell in notebook.cells]


@pytest.mark.parametrize("source", SOURCES, ids=get_page_name)
def test_notebook_is_executed_source(source):
    path = source.with_suffix(".ipynb")
    notebook = nbformat.read(path, as_version=4)
    hint = f"run: python -m rbmbook execute {get_page_name(source)}.py"
    assert extract_cell_inputs(notebook) == extract_cell_inputs(load_notebook(source)), hint
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code_cells] == list(range(1, len(code_cells) + 1)), hint
    assert "error" not in {output.output_type for cell in code_cells for output in cell.outputs}
    assert path.stat().st_size < 1_000_000


def test_every_notebook_is_declared():
    expected = set(map(get_page_name, SOURCES))
    assert list_page_names(".ipynb") == expected
    python_files = list_page_names(".py")
    assert {name for name in python_files if not re.match("book/(lib/|claims/|conftest)", name)} == expected


def test_every_page_is_in_table_of_contents():
    contents = json.dumps(yaml.safe_load(get_repository_path("_toc.yml").read_text()))
    actual = {page.removesuffix(".ipynb") for page in re.findall(r'"(?:file|root)": "(.*?)"', contents)}
    assert actual == list_page_names(".ipynb", ".md")


@pytest.mark.parametrize("name", EXPERIMENT_SPECS)
def test_stored_settings_equal_full_profile(name):
    expected = EXPERIMENT_SPECS[name].get_parameters("full")
    del expected["output"]
    assert read_stored_result(name).settings == convert_to_json(expected)


def test_every_stored_result_has_experiment():
    assert {path.stem for path in get_book_path("results").iterdir()} == EXPERIMENT_SPECS.keys()


@pytest.mark.parametrize("paper", PAPERS)
def test_every_claim_has_rule_and_testable_claim_has_value(paper):
    verdicts = compute_verdicts(paper)
    assert verdicts["rule"].ne("").all()
    assert verdicts["measured_value"].ne("").equals(verdicts["verdict"].ne(NOT_TESTABLE))


def test_readme_contains_front_page_table():
    cells = nbformat.read(get_book_path("index.ipynb"), as_version=4).cells
    (cell,) = [cell for cell in cells if "readme-table" in cell.metadata.get("tags", [])]
    table = cell.outputs[0].data["text/markdown"]
    readme = get_repository_path("README.md").read_text("utf-8")
    assert f"<!-- headline -->\n{table}\n<!-- /headline -->" in readme, "run: python -m rbmbook readme"

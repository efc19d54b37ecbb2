"""The static types that mypy infers in a user's project, although the public names are imported lazily."""

import json
import re
import subprocess
import sys
from dataclasses import fields

import pytest

import rbmrec
from rbmrec.models.registry import MODEL_REGISTRY
from support.example_models import GROUP_MODELS, parametrize_all_models

pytestmark = pytest.mark.slow

HEADER = ["import rbmrec", "ratings: rbmrec.Ratings", "groups: rbmrec.Groups"]
RESULT_TYPES = {
    "rbmrec.Ratings.read('ratings.csv')": "Ratings",
    "rbmrec.Groups.read('members.csv')": "Groups",
    "rbmrec.InputError('message')": "InputError",
    "rbmrec.evaluate(rbmrec.UserRBM(), ratings)": "DataFrame",
    "rbmrec.load('model.npz').recommend()": "DataFrame",
    "rbmrec.load('model.npz').score_items()": "DataFrame",
    "rbmrec.OrdinalRBM().fit(ratings).predict(['ann'], [101])": "ndarray",
}
ERROR_CODES = {
    "rbmrec.OrdinalRBM(hiden=3)": "call-arg",
    "rbmrec.OrdinalRBM(held='half')": "arg-type",
    "rbmrec.HybridRBM(visible='gaussian')": "arg-type",
    "rbmrec.DLGR().fit('ratings.csv', groups)": "arg-type",
    "rbmrec.UnknownModel": "attr-defined",
}


def build_fit_expression(name):
    arguments = "ratings, groups" if name in GROUP_MODELS else "ratings"
    return f"rbmrec.{MODEL_REGISTRY[name]}().fit({arguments})"


@pytest.fixture(scope="module")
def diagnostics(tmp_path_factory):
    """Run mypy once, without the repository's configuration. Return each expression's diagnostics."""
    expressions = [
        *(f"rbmrec.{name}" for name in rbmrec.__all__),
        *map(build_fit_expression, MODEL_REGISTRY),
        *RESULT_TYPES,
        *ERROR_CODES,
    ]
    directory = tmp_path_factory.mktemp("types")
    lines = [*HEADER, *(f"reveal_type({expression})" for expression in expressions)]
    (directory / "client.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--config-file=", "--strict", "--output=json", "client.py"]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert result.stdout, result.stderr
    by_expression = {expression: [] for expression in expressions}
    for diagnostic in map(json.loads, result.stdout.splitlines()):
        assert diagnostic["file"] == "client.py", diagnostic
        assert diagnostic["line"] > len(HEADER), diagnostic
        by_expression[expressions[diagnostic["line"] - len(HEADER) - 1]].append(diagnostic)
    return by_expression


def get_revealed_type(diagnostics, expression):
    """Return the type of `expression`, which must have no error, without module prefixes."""
    [diagnostic] = diagnostics[expression]
    revealed_type = re.fullmatch(r'Revealed type is "(.*)"', diagnostic["message"])[1]
    return re.sub(r"(?:\w+\.)+(?=\w)", "", revealed_type)


@pytest.mark.parametrize("name", rbmrec.__all__)
def test_public_name_has_signature_without_any(name, diagnostics):
    signature = get_revealed_type(diagnostics, f"rbmrec.{name}")
    assert signature.startswith("def (")
    # A type argument may be Any, as in Model[Any, Any].
    assert not re.search(r"(?::|->|\|) Any\b", signature)


@parametrize_all_models
def test_constructor_has_typed_keyword_for_every_setting(name, diagnostics):
    class_name = MODEL_REGISTRY[name]
    signature = get_revealed_type(diagnostics, f"rbmrec.{class_name}")
    assert signature.startswith("def (*, ")
    assert signature.endswith(f") -> {class_name}")
    assert re.findall(r"(\w+): ", signature) == [field.name for field in fields(getattr(rbmrec, class_name))]
    assert "Any" not in signature


@parametrize_all_models
def test_fit_returns_type_of_model(name, diagnostics):
    assert get_revealed_type(diagnostics, build_fit_expression(name)) == MODEL_REGISTRY[name]


@pytest.mark.parametrize(("expression", "expected"), RESULT_TYPES.items())
def test_call_returns_documented_type(expression, expected, diagnostics):
    assert get_revealed_type(diagnostics, expression).partition("[")[0] == expected


@pytest.mark.parametrize(("expression", "expected"), ERROR_CODES.items())
def test_invalid_expression_is_type_error(expression, expected, diagnostics):
    errors = [diagnostic for diagnostic in diagnostics[expression] if diagnostic["severity"] == "error"]
    assert [error["code"] for error in errors] == [expected]

"""Rules about the repository as a whole. import-linter checks the layers."""

import ast
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from rbmrec.cli import cli

ROOT = Path(__file__).parents[1]
PACKAGE_DIRECTORY = ROOT / "src" / "rbmrec"


def parse_modules(directory):
    """Return the syntax tree of each Python file under `directory`, by its path from the repository root."""
    paths = sorted(directory.rglob("*.py"))
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_text("utf-8")) for path in paths}


def iterate_identifiers(tree):
    """Yield the name of every variable, attribute, function and class that `tree` defines or uses."""
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name):
                yield name
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name


@cache
def collect_private_names():
    """Return rbmrec's identifiers with one leading underscore, except the API of a named tuple."""
    trees = parse_modules(PACKAGE_DIRECTORY).values()
    names = {name for tree in trees for name in iterate_identifiers(tree) if re.match(r"_[^_]", name)}
    return names - {"_asdict", "_fields", "_make", "_replace"}


def find_private_name_uses(tree):
    """Return rbmrec's private names that `tree` imports, accesses on an object, or uses in a subclass."""
    package_names = {"rbmrec"}  # the module's names that refer to rbmrec, or to subclasses of its classes
    used_names = set()
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(module=str(module), names=aliases) if module.split(".")[0] == "rbmrec":
                used_names.update(alias.name for alias in aliases)
                package_names.update(alias.asname or alias.name for alias in aliases)
            case ast.ClassDef(name=name, bases=bases):
                if any(package_names.intersection(iterate_identifiers(base)) for base in bases):
                    used_names.update(*map(iterate_identifiers, node.body))
                    package_names.add(name)
            case ast.Attribute(value=ast.Name(id="self" | "cls")):
                pass
            case ast.Attribute(attr=name) | ast.Call(args=[_, ast.Constant(value=str(name)), *_]):
                used_names.add(name)  # the call may be getattr, setattr or patch.object
    return used_names & collect_private_names()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from rbmrec.models.base import _build_state", {"_build_state"}),
        ("model._train(data)", {"_train"}),
        ("setattr(model, '_state', None)", {"_state"}),
        (
            "from rbmrec import DLGR\nclass Variant(DLGR):\n def _train(self): self._state",
            {"_train", "_state"},
        ),
        ("class Baseline:\n def _train(self): self._state", set()),
        ("row._replace(score=0)", set()),
    ],
)
def test_find_private_name_uses_detects_import_access_and_override(source, expected):
    assert find_private_name_uses(ast.parse(source)) == expected


def test_book_uses_no_private_name_of_package():
    uses = {path: find_private_name_uses(tree) for path, tree in parse_modules(ROOT / "book").items()}
    assert uses
    assert {path: names for path, names in uses.items() if names} == {}


def test_library_strings_contain_no_command_line_flag():
    names = {name for command in cli.commands.values() for option in command.params for name in option.opts}
    flag_pattern = re.compile("|".join(rf"{name}\b" for name in names if name.startswith("--")))
    modules = parse_modules(PACKAGE_DIRECTORY)
    del modules["src/rbmrec/cli.py"]
    violations = []
    for path, tree in modules.items():
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and node not in docstrings:
                violations += [
                    f"{path}:{node.lineno}: {flag}" for flag in flag_pattern.findall(str(node.value))
                ]
    assert violations == []


def test_tracked_files_contain_no_absolute_local_path():
    if not (ROOT / ".git").exists():
        pytest.skip("This copy is not a git clone, so it has no tracked files.")
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]
    path_pattern = re.compile(rb"/(?:home|Users|root|work|tmp|opt|var/folders)/[\w.-]+|[A-Z]:\\+Users")
    violations = {}
    for name in names:
        if not name.endswith(".png") and (ROOT / name).exists():
            contents = re.sub(rb"base64,[\w+/=]*|https?://\S*", b"", (ROOT / name).read_bytes())
            if match := path_pattern.search(contents):
                violations[name] = match[0]
    assert violations == {}

"""The wheel has the right files, and the package works outside the repository with its core dependencies."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip"]

pytestmark = pytest.mark.install


def run_process(*command, exit_code=0):
    """Run `command` without PYTHONPATH. Return its stdout if `exit_code` is 0, and otherwise its stderr."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == exit_code, result.stdout + result.stderr
    return result.stderr if exit_code else result.stdout


@pytest.fixture(scope="module")
def wheel_path(tmp_path_factory):
    """Build from the repository itself, where `book/lib` and the kernel caches could leak into the wheel."""
    output_directory = tmp_path_factory.mktemp("wheel")
    run_process(*PIP, "wheel", "--no-deps", "--only-binary", ":all:", "--wheel-dir", output_directory, ROOT)
    [path] = output_directory.glob("*.whl")
    return path


def test_wheel_contains_typed_package_and_no_book_library(wheel_path):
    with zipfile.ZipFile(wheel_path) as wheel:
        actual = {name for name in wheel.namelist() if ".dist-info/" not in name}
    modules = {path.relative_to(ROOT / "src").as_posix() for path in (ROOT / "src/rbmrec").rglob("*.py")}
    assert actual == modules | {"rbmrec/py.typed", "rbmrec/__init__.pyi"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_fits_and_recommends(source, wheel_path, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    rbmrec = tmp_path / "venv/bin/rbmrec"
    requirement = wheel_path if source == "wheel" else f"git+{ROOT.as_uri()}"
    run_process(*PIP, "--python", python, "install", "--no-compile", "--only-binary", ":all:", requirement)

    group_options = ["--members", "members.csv", "--choices", "choices.csv"]
    run_process(rbmrec, "fit", "ratings.csv", "-o", "users.npz")
    run_process(rbmrec, "fit", "ratings.csv", "-o", "groups.npz", *group_options)
    Path("ratings.csv").unlink()
    for model_path, option, query_id in [("users.npz", "--user", "ann"), ("groups.npz", "--group", "smiths")]:
        output = run_process(rbmrec, "recommend", model_path, option, query_id, "--titles", "films.csv")
        header, *rows = output.splitlines()
        assert header == "who,rank,item,score,title"
        assert [row.split(",")[:2] for row in rows] == [[query_id, str(rank)] for rank in range(1, 11)]
    run_process(python, "-c", "from rbmrec import *")
    assert "No module named 'rbmbook'" in run_process(python, "-c", "import rbmbook", exit_code=1)
    assert 'pip install -e ".[book]"' in run_process(rbmrec, "reproduce", exit_code=1)

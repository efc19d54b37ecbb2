"""How make treats existing environments. A stub takes the place of uv, and links the running interpreter."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

UV_STUB = f"""#!/bin/sh
for directory; do :; done
mkdir -p "$directory/bin" && cd "$directory" && ln -s "{sys.executable}" bin/python
pwd -P > bin/activate && touch bin/pip && chmod +x bin/pip
"""


@pytest.fixture
def project(tmp_path):
    directory = tmp_path / "a clone"
    (directory / ".uv/bin").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "Makefile", directory)
    (directory / ".python-version").write_text("{}.{}\n".format(*sys.version_info))
    (directory / ".uv/bin/uv").write_text(UV_STUB)
    (directory / ".uv/bin/uv").chmod(0o755)
    return directory


def make_environment(project, *arguments, **variables):
    environment = {"PATH": os.environ["PATH"]} | variables
    command = ["make", "environment", *arguments]
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)


def create_foreign_environment(directory):
    (directory / "bin").mkdir(parents=True)
    (directory / "bin/python").symlink_to(shutil.which("false"))
    (directory / "marker").touch()


def test_make_keeps_current_venv_and_replaces_moved_one(project):
    assert make_environment(project).returncode == 0
    (project / ".venv/marker").touch()
    assert make_environment(project).returncode == 0
    assert (project / ".venv/marker").exists()
    project = project.rename(project.with_name("moved"))
    assert make_environment(project).returncode == 0
    assert not (project / ".venv/marker").exists()


def test_make_replaces_venv_of_another_python(project):
    create_foreign_environment(project / ".venv")
    assert make_environment(project).returncode == 0
    assert not (project / ".venv/marker").exists()


@pytest.mark.parametrize("name", ["mine", ".venv"])
def test_make_never_clears_named_environment(project, name):
    create_foreign_environment(project / name)
    for process in (make_environment(project, f"VENV={name}"), make_environment(project, VENV=name)):
        assert process.returncode != 0
        assert "was left unchanged" in process.stderr
    assert (project / name / "marker").exists()

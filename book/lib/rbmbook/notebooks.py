"""Load a notebook from its `.py` source, and execute it with papermill."""

import ast
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
import psutil
from nbformat import NotebookNode

KERNEL_SPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
SOLUTION_PROMPTS = {"code_prompt_show": "Show the solution", "code_prompt_hide": "Hide the solution"}
TERMINATION_TIMEOUT_SECONDS = 3


class NotebookError(Exception):
    """A cell raised an exception, or the kernel died."""

    def __init__(self, exception_name: str, message: str, traceback: str) -> None:
        super().__init__(f"{exception_name}: {message}")
        self.exception_name = exception_name
        self.message = message
        self.traceback = traceback


def load_notebook(source: Path) -> NotebookNode:
    """Convert the `.py` file `source` to a notebook without outputs."""
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = {"kernelspec": KERNEL_SPEC, "language_info": {"name": "python"}}
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata.pop("lines_to_next_cell", None)
        if "solution" in cell.metadata.get("tags", []):
            cell.metadata.update(tags=[*cell.metadata.tags, "hide-cell"], mystnb=SOLUTION_PROMPTS)
    return notebook


def read_parameter_defaults(source: Path) -> dict[str, Any]:
    """Return the parameters that papermill finds in `source`, with their default values."""
    parameters = papermill.inspect_notebook(load_notebook(source))
    return {name: ast.literal_eval(parameter["default"]) for name, parameter in parameters.items()}


def execute_notebook(
    source: Path, output_path: Path, parameters: Mapping[str, Any], environment: Mapping[str, str]
) -> NotebookNode:
    """Execute `source` in the directory of `output_path`, and write the executed notebook to that path.

    papermill runs in a child process, so that the kernel gets exactly the variables in `environment`, and
    so that an interrupt can stop the kernel and its workers without their messages reaching the terminal.
    """
    notebook = papermill.execute_notebook(load_notebook(source), None, dict(parameters), prepare_only=True)
    output_path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, output_path)
    command = [sys.executable, "-m", "papermill", "--no-progress-bar", output_path.name, output_path.name]
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log_file:
        process = psutil.Popen(
            command,
            cwd=output_path.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
        )
        try:
            exit_status = process.wait()
        except BaseException:
            _terminate_process_tree(process)
            raise
        log_file.seek(0)
        log = log_file.read()
    notebook = nbformat.read(output_path, as_version=4)
    if exit_status != 0:
        raise _build_notebook_error(notebook, log)
    return notebook


def _build_notebook_error(notebook: NotebookNode, log: str) -> NotebookError:
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.output_type == "error":
                return NotebookError(output.ename, output.evalue, "\n".join(output.traceback))
    last_line = log.strip().rpartition("\n")[-1]
    return NotebookError("a papermill error", last_line, log)


def _terminate_process_tree(root: psutil.Process) -> None:
    """Stop `root` and its descendants. The kernel has its own process group, which Ctrl-C does not reach."""
    processes = [root]
    with suppress(psutil.NoSuchProcess):
        processes += root.children(recursive=True)
    # joblib's resource tracker ignores SIGTERM, and removes the workers' semaphores before it exits.
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    _, running_processes = psutil.wait_procs(processes, timeout=TERMINATION_TIMEOUT_SECONDS)
    for process in running_processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()

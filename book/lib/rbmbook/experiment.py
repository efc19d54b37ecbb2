"""What an experiment's notebook calls to validate its parameters, run its tasks and write its result."""

import inspect
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from rbmbook.parallel import Task, run_tasks
from rbmbook.provenance import compute_code_digest, describe_hardware, get_versions
from rbmbook.results import convert_to_json, index_compared_tables, read_stored_result, write_result
from rbmbook.specs import load_experiment_spec
from rbmrec.companion.results import Result, compute_digest


def build_task_grid(**choices: Iterable[Any]) -> list[dict[str, Any]]:
    """Return one task for each combination: `build_task_grid(fold=[0, 1], hidden=[20, 40])` has four."""
    return [dict(zip(choices, values)) for values in product(*choices.values())]


class Experiment:
    """One run of `book/experiments/NAME.py`, whose parameter values are in `namespace`, its `globals()`.

    The cell after the parameters cell must start by importing a module, function or class.
    """

    def __init__(self, name: str, namespace: Mapping[str, Any]) -> None:
        self.name = name
        self.spec = load_experiment_spec(name)
        self.spec.check_parameter_names(_find_injected_names(namespace, self.spec.defaults))
        self.settings = convert_to_json(
            {key: namespace[key] for key in self.spec.defaults if key != "output"}
        )
        self.output_directory = Path(namespace["output"])
        self.reused_count = 0
        self._call_count = 0
        self._start_time = time.perf_counter()

    def run_tasks(self, function: Callable[..., Any], tasks: Iterable[Task]) -> list[Any]:
        """Return `function(**task)` for each task, computed in parallel unless the experiment measures time.

        If the variable `RBMREC_TASKS` names a directory, finished tasks are cached there.
        """
        self._call_count += 1
        cache_directory = self._get_cache_directory(function)
        task_results = run_tasks(function, list(tasks), cache_directory, sequential=self.spec.measures_time)
        self.reused_count += task_results.reused_count
        return task_results.values

    def save_result(
        self,
        values: dict[str, Any],
        keys: Sequence[str] = (),
        tolerance: dict[str, float] | None = None,
        libraries: Sequence[str] = (),
    ) -> Result:
        """Write `output/NAME.json` (see `Result`), with the versions of any further `libraries`."""
        result = Result(
            name=self.name,
            settings=self.settings,
            keys=list(keys),
            tolerance=tolerance or {},
            seconds=round(time.perf_counter() - self._start_time, 1),
            reused=self.reused_count,
            hardware=describe_hardware(),
            versions=get_versions(libraries),
            values=convert_to_json(values),
        )
        write_result(result, self.output_directory)
        index_compared_tables(result)  # raises if the keys are not unique, after the values are on disk
        return result

    def _get_cache_directory(self, function: Callable[..., Any]) -> Path | None:
        cache_root = os.environ.get("RBMREC_TASKS")
        if not cache_root or self.spec.measures_time:
            return None
        cache_key = {
            "libraries": compute_code_digest(),
            "versions": get_versions(),
            "notebook": self.spec.source.read_text("utf-8"),
            # In JupyterLab, the running function can differ from the one in the notebook's source file.
            "function": inspect.getsource(function) if inspect.isfunction(function) else None,
            "settings": self.settings,
            "dependencies": [read_stored_result(name).values for name in self.spec.depends_on],
            "call": self._call_count,
        }
        return Path(cache_root, self.name, compute_digest(cache_key)[:16])


def _find_injected_names(namespace: Mapping[str, Any], parameter_names: Collection[str]) -> list[str]:
    """Return the names that papermill assigned although the parameters cell does not have them.

    papermill only warns about such a name. A namespace is ordered by first assignment, so they are the
    literal values between the last parameter and the notebook's first import.
    """
    names = [name for name in namespace if not name.startswith("_")]
    last_parameter_index = max(index for index, name in enumerate(names) if name in parameter_names)
    injected_names = []
    for name in names[last_parameter_index + 1 :]:
        if not isinstance(namespace[name], str | int | float | list | dict | None):
            break
        injected_names.append(name)
    return injected_names

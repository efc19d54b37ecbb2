"""Run experiments, and report how they compare with the stored results and with the papers."""

import ast
import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rbmbook.ledger import format_verdict_report
from rbmbook.notebooks import NotebookError, execute_notebook
from rbmbook.paths import get_book_path, get_repository_path
from rbmbook.requirements import find_missing_requirement
from rbmbook.results import compare_results, drop_values, merge_results, read_stored_result
from rbmbook.specs import (
    ExperimentSpec,
    Profile,
    load_experiment_spec,
    load_experiment_specs,
    select_experiment_specs,
)
from rbmrec.companion.results import Result, read
from rbmrec.errors import InputError


class MissingRequirementError(InputError):
    """A data set or extra that an experiment requires is unavailable. The message says how to obtain it."""


class ExperimentRun(NamedTuple):
    result: Result
    profile: Profile
    notebook_path: Path  # the executed notebook, beside the result file


def reproduce_experiments(
    names: list[str], full: bool, parameters: dict[str, str], scheduler: str | None
) -> bool:
    """Implement `rbmrec reproduce`. Return False if a run differs or a named experiment is skipped.

    Without `names`, it runs the experiments marked `run_by_default`, or with `full` all of them. The values
    of `parameters` are command-line text. On Ctrl-C it stops its child processes and re-raises.
    """
    default_names = [name for name, spec in load_experiment_specs().items() if full or spec.run_by_default]
    specs = select_experiment_specs(names or default_names)
    # Parsed first, so that an invalid parameter fails before any experiment runs.
    overrides = {name: _parse_parameters(spec, parameters) for name, spec in specs.items()}
    recomputed_results = {}
    succeeded = True
    for name, spec in specs.items():
        profile = _select_profile(spec, full)
        print(f"{name}: {profile} profile", flush=True)
        try:
            run = run_experiment(name, profile, overrides[name], scheduler)
        except MissingRequirementError as error:
            print(f"  SKIPPED, so its stored result stands. {error}")
            if names:
                succeeded = False
            continue
        print(f"  {run.result.seconds:.0f} s, {run.result.reused} tasks reused.", end=" ")
        print(f"See {run.notebook_path} and .json")
        if profile == "smoke" or parameters.keys() - {"output"}:
            print("  These are not the stored settings, so nothing is compared. --full alone uses those.")
        elif not report_comparison(run):
            succeeded = False
        elif full:
            recomputed_results[name] = run.result
        else:
            recomputed_results[name] = merge_results(read_stored_result(name), _get_comparable_result(run))
    if succeeded and (recomputed_results or not names):
        print(format_verdict_report(list(specs), recomputed_results))
    return succeeded


def run_experiment(
    name: str, profile: Profile, overrides: Mapping[str, Any] | None = None, scheduler: str | None = None
) -> ExperimentRun:
    """Run one profile of an experiment. It writes to `_build/results`, unless `overrides` has "output"."""
    spec = load_experiment_spec(name)
    default_output = {"output": get_repository_path("_build", "results")}
    parameters = spec.get_parameters(profile, {**default_output, **(overrides or {})})
    output_directory = Path(parameters["output"]).resolve()
    if output_directory == get_book_path("results"):
        raise InputError("Only `make reproduce` writes the stored results. Choose another output directory.")
    if reason := find_missing_requirement(spec.requires):
        raise MissingRequirementError(reason)
    parameters["output"] = str(output_directory)
    notebook_path = output_directory / f"{name}.ipynb"
    try:
        execute_notebook(spec.source, notebook_path, parameters, _build_environment(spec, profile, scheduler))
    except NotebookError as error:
        if error.exception_name == "DataUnavailable":
            raise MissingRequirementError(error.message) from None
        raise InputError(f"{name} stopped with {error}\nSee {notebook_path}") from None
    return ExperimentRun(read(name, output_directory), profile, notebook_path)


def compare_with_stored_result(run: ExperimentRun) -> pd.DataFrame:
    """Compare the rows that `run` computed with the stored ones. See `compare_results`."""
    return compare_results(_get_comparable_result(run), read_stored_result(run.result.name))


def report_comparison(run: ExperimentRun) -> bool:
    """Print the comparison of `run` with the stored result, and return whether it meets every tolerance."""
    comparison = compare_with_stored_result(run)
    if not run.result.tolerance:
        print("  It states no tolerance, so nothing is compared with the stored result.")
        return True
    if comparison.empty:
        print("  It computed no row that can be compared with the stored result.")
        return False
    print(textwrap.indent(comparison.to_string(index=False, float_format="{:.2g}".format), "  "))
    agrees = bool(comparison["agrees"].all())
    print("  Agrees with the stored result." if agrees else "  DIFFERS from the stored result.")
    return agrees


def _select_profile(spec: ExperimentSpec, full: bool) -> Profile:
    if full:
        return "full"
    return "smoke" if spec.quick is None else "quick"


def _get_comparable_result(run: ExperimentRun) -> Result:
    """Return the result of `run`, without the aggregate tables unless it ran the full profile."""
    if run.profile == "full":
        return run.result
    return drop_values(run.result, load_experiment_spec(run.result.name).aggregate_tables)


def _build_environment(spec: ExperimentSpec, profile: Profile, scheduler: str | None) -> dict[str, str]:
    environment = dict(os.environ)
    if scheduler:
        environment["RBMREC_SCHEDULER"] = scheduler
    if profile != "full":  # the other profiles are checks, so they never reuse tasks
        environment.pop("RBMREC_TASKS", None)
        return environment
    environment.setdefault("RBMREC_TASKS", str(get_repository_path("_build", "tasks")))
    if spec.measures_time:  # let OpenBLAS select its kernel, so that the baselines run at full speed
        environment.pop("OPENBLAS_CORETYPE", None)
        environment.pop("OPENBLAS_L2_SIZE", None)
    return environment


def _parse_parameters(spec: ExperimentSpec, parameters: Mapping[str, str]) -> dict[str, Any]:
    spec.check_parameter_names(parameters)
    return {name: _parse_parameter(name, text, spec.defaults[name]) for name, text in parameters.items()}


def _parse_parameter(name: str, text: str, default: Any) -> Any:
    """Convert `text` to the type of `default`. A list may be written `[0, 1]`, `0,1` or `0`."""
    if isinstance(default, str):
        return text
    is_list = isinstance(default, list)
    literal = f"[{text}]" if is_list and not text.startswith("[") else text
    try:
        value = ast.literal_eval(literal)
    except ValueError, SyntaxError:
        value = text.split(",") if is_list else text
    if isinstance(default, int | float) and not isinstance(value, int | float):
        raise InputError(f"The parameter {name} takes a value like {default!r}, not {text!r}.")
    return value

"""The declarations in `book/notebooks.toml`: each notebook's requirements, and each experiment's profiles."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Literal

from rbmbook.notebooks import read_parameter_defaults
from rbmbook.paths import get_book_path
from rbmrec.errors import InputError

type Profile = Literal["smoke", "quick", "slow", "full"]


@dataclass(frozen=True, kw_only=True)
class NotebookSpec:
    """A chapter's table in `notebooks.toml`, and the path of its `.py` source."""

    source: Path
    requires: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ExperimentSpec(NotebookSpec):
    """An experiment's table in `notebooks.toml`. That file's header describes the fields."""

    depends_on: list[str] = field(default_factory=list)
    measures_time: bool = False
    run_by_default: bool = False
    aggregate_tables: list[str] = field(default_factory=list)
    full: dict[str, Any] = field(default_factory=dict)
    quick: dict[str, Any] | None = None
    slow: dict[str, Any] | None = None

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The values in the notebook's parameters cell, which are the smoke profile."""
        return read_parameter_defaults(self.source)

    def check_parameter_names(self, names: Iterable[str]) -> None:
        """Raise `InputError` if one of `names` is not a parameter of the notebook."""
        for name in names:
            if name not in self.defaults:
                raise InputError(
                    f"There is no parameter {name!r}. The parameters are: {', '.join(self.defaults)}."
                )

    def get_parameters(self, profile: Profile, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Return the value of every parameter in `profile`, with `overrides` applied last."""
        profile_overrides = {"smoke": {}, "full": {}, "quick": self.quick, "slow": self.slow}[profile]
        if profile_overrides is None:
            raise InputError(f"The experiment {self.source.stem} has no {profile} profile.")
        full_overrides = {} if profile == "smoke" else self.full
        parameters = {**self.defaults, **full_overrides, **profile_overrides, **(overrides or {})}
        self.check_parameter_names(parameters)
        return parameters


def load_experiment_specs() -> dict[str, ExperimentSpec]:
    """Return every experiment by name, each after the experiments that it depends on."""
    specs = {
        name: ExperimentSpec(source=get_book_path("experiments", f"{name}.py"), **table)
        for name, table in _read_tables("experiments").items()
    }
    sorter = TopologicalSorter({name: spec.depends_on for name, spec in specs.items()})
    return {name: specs[name] for name in sorter.static_order()}


def select_experiment_specs(names: Iterable[str]) -> dict[str, ExperimentSpec]:
    """Return the named experiments in dependency order. Raise `InputError` for an unknown name."""
    specs = load_experiment_specs()
    selected_names = set(names)
    if unknown_names := selected_names - specs.keys():
        raise InputError(
            f"There is no experiment {min(unknown_names)!r}. The experiments are: {', '.join(sorted(specs))}."
        )
    return {name: spec for name, spec in specs.items() if name in selected_names}


def load_experiment_spec(name: str) -> ExperimentSpec:
    """Return the experiment called `name`."""
    return select_experiment_specs([name])[name]


def load_notebook_specs() -> dict[Path, NotebookSpec]:
    """Return every chapter and experiment, by the path of its `.py` source."""
    chapters = [
        NotebookSpec(source=get_book_path(f"{name}.py"), **table)
        for name, table in _read_tables("chapters").items()
    ]
    return {spec.source: spec for spec in [*chapters, *load_experiment_specs().values()]}


def _read_tables(section: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads(get_book_path("notebooks.toml").read_text("utf-8")).get(section, {})

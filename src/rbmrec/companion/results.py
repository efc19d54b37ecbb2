"""Read the result file of an experiment: its values, settings, hardware and library versions."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rbmrec.errors import InputError


@dataclass(frozen=True)
class Result:
    """One run of an experiment. `result[name]` is one of `values`, as a data frame if it was saved as one."""

    name: str
    settings: dict[str, Any]
    keys: list[str]  # the columns that identify a row, in each table that has them
    tolerance: dict[str, float]  # for each compared column, the largest absolute difference of a re-run
    seconds: float
    reused: int  # the number of tasks that were loaded from an earlier run
    hardware: str
    versions: dict[str, str]
    values: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        value = self.values[name]
        if isinstance(value, dict) and value.keys() == {"columns", "rows"}:
            return pd.DataFrame(value["rows"], columns=value["columns"])
        return value


def compute_digest(content: Any) -> str:
    """Return the SHA-256 digest of `content` as JSON with sorted keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def read(name: str, directory: Path | str) -> Result:
    """Read `directory/name.json`. Raise `InputError` if it is missing, or does not match its digest."""
    path = Path(directory, f"{name}.json")
    try:
        content = json.loads(path.read_text("utf-8"))
    except FileNotFoundError:
        raise InputError(f"There is no result file {path}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict) or content.pop("digest", None) != compute_digest(content):
        raise InputError(f"{path} was changed after its experiment wrote it: the digest does not match.")
    return Result(**content)

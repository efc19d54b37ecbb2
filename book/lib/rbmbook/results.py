"""Write result files, read the stored ones, and compare a re-run with them."""

import json
import math
import re
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbmbook.paths import get_book_path
from rbmrec.companion.results import Result, compute_digest, read
from rbmrec.errors import InputError

COMPARISON_COLUMNS = ["table", "column", "rows", "largest difference", "tolerance", "agrees"]


def read_stored_result(name: str) -> Result:
    """Read the result of the experiment's full profile from `book/results`."""
    path = get_book_path("results", f"{name}.json")
    if not path.exists():
        raise InputError(f"There is no {path}. `make reproduce ONLY={name}` stores that experiment's result.")
    return read(name, path.parent)


def convert_to_json(value: Any) -> Any:
    """Convert `value` to JSON types: data frames to columns and rows, and floats to seven digits."""
    if isinstance(value, pd.DataFrame):
        table = value.reset_index() if any(value.index.names) else value
        return convert_to_json({"columns": list(table), "rows": list(table.itertuples(index=False))})
    if isinstance(value, dict):
        return {str(key): convert_to_json(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return convert_to_json(value.tolist())
    if isinstance(value, list | tuple | range):
        return [convert_to_json(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value


def write_result(result: Result, directory: Path) -> None:
    """Write `directory/NAME.json` atomically, with a digest of its content."""
    content = convert_to_json(asdict(result))
    text = json.dumps({"digest": compute_digest(content), **content}, indent=1)
    # One line for each innermost list, so that a row of a table is a line of a diff.
    text = re.sub(r"\[\n[^][{}]*\n *\]", lambda row: re.sub(r"\n *", " ", row[0]), text)
    directory.mkdir(parents=True, exist_ok=True)
    temporary_path = directory / f"{result.name}.partial"
    temporary_path.write_text(text + "\n", "utf-8")
    temporary_path.replace(directory / f"{result.name}.json")


def index_compared_tables(result: Result) -> dict[str, pd.DataFrame]:
    """Return each non-empty table that has a column with a tolerance, indexed by its key columns."""
    tables = {}
    for name in result.values:
        table = result[name]
        if not isinstance(table, pd.DataFrame) or table.empty or set(table).isdisjoint(result.tolerance):
            continue
        keys = [key for key in result.keys if key in table]
        if not keys or table.duplicated(keys).any():
            raise InputError(f"The keys {keys} are not unique in the table {name!r} of {result.name}.")
        tables[name] = table.set_index(pd.MultiIndex.from_frame(table[keys]))
    return tables


def drop_values(result: Result, names: Collection[str]) -> Result:
    """Return a copy of `result` without the named values."""
    return replace(result, values={name: value for name, value in result.values.items() if name not in names})


def compare_results(actual: Result, expected: Result) -> pd.DataFrame:
    """Compare the rows of `actual` with the rows of `expected` that have the same keys.

    Returns one row of `COMPARISON_COLUMNS` for each table and column with a tolerance. The difference is
    infinite where `expected` lacks the table, the column or a row.
    """
    expected_tables = index_compared_tables(expected)
    rows = []
    for name, table in index_compared_tables(actual).items():
        for column in sorted(actual.tolerance.keys() & set(table)):
            difference = _compute_largest_difference(table, expected_tables.get(name), column)
            tolerance = actual.tolerance[column]
            rows.append(
                {
                    "table": name,
                    "column": column,
                    "rows": len(table),
                    "largest difference": difference,
                    "tolerance": tolerance,
                    "agrees": difference <= tolerance,
                }
            )
    return pd.DataFrame(rows, columns=COMPARISON_COLUMNS)


def merge_results(stored: Result, partial: Result) -> Result:
    """Return `stored`, with the rows that `partial` recomputed in place of their stored copies."""
    values = dict(stored.values)
    stored_tables = index_compared_tables(stored)
    for name, table in index_compared_tables(partial).items():
        stored_table = stored_tables[name]
        remaining_rows = stored_table[~stored_table.index.isin(table.index)]
        merged_table = pd.concat([remaining_rows, table]).loc[stored_table.index]
        values[name] = convert_to_json(merged_table.reset_index(drop=True))
    return replace(stored, values=values)


def _compute_largest_difference(actual: pd.DataFrame, expected: pd.DataFrame | None, column: str) -> float:
    if expected is None or column not in expected or not actual.index.isin(expected.index).all():
        return math.inf
    actual_values = actual[column].astype(float)
    expected_values = expected[column].astype(float)[actual.index]
    are_both_missing = actual_values.isna() & expected_values.isna()
    differences = (actual_values - expected_values).abs().mask(are_both_missing, 0)
    return float(differences.fillna(math.inf).max())

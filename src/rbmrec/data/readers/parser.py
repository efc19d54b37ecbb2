"""Parsing a file or a frame into a `Table`, which has one column for each field of a schema."""

import csv
import io
import os
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbmrec.data.readers.files import load_file
from rbmrec.data.readers.layout import DOUBLE_COLON, Layout, create_csv_reader, detect_layout
from rbmrec.data.schemas import COLUMN_HINT, SCHEMAS, ColumnNames, TableSchema
from rbmrec.errors import InputError
from rbmrec.linalg.arrays import BoolArray, IntArray
from rbmrec.log import logger

type Source = str | os.PathLike[str] | pd.DataFrame
_DOUBLE_COLON_PATTERN = re.compile(r"[^,;\t]*::([^,;\t]*$|.*::[^,;\t]*$|.*, )")  # but not "shop::12,Alien,5"


@dataclass
class Table:
    name: str
    rows: pd.DataFrame  # one column for each field, indexed by the row index in the source
    locate_row: Callable[[int], str]  # row index -> location for a message, such as "line 7"
    header: dict[str, str]  # field -> column name in a text file's header, if it has one
    separator: str | None  # None unless the source is text

    def check_rows(self, is_invalid: BoolArray, field: str, reason: str) -> None:
        """Raise an error that names the source, the line and the value of the first invalid row, if any."""
        if not is_invalid.any():
            return
        index = int(np.argmax(is_invalid))
        if index == 0 and self.separator and not self.header:
            reason += f" If this line is a header, its names are not recognized. {COLUMN_HINT.format(field)}"
        value = self.rows[field].iloc[index]
        quoted = "" if pd.isna(value) or not str(value).strip() else f" {str(value)[:60]!r}"
        location = self.locate_row(self.rows.index[index])
        raise InputError(f"{self.name}, {location}: the {field}{quoted} {reason}")

    def find_blanks(self, field: str) -> BoolArray:
        """Return whether each value of `field` is missing or only whitespace."""
        if self.rows[field].dtype.kind in "iufbM":
            return self.rows[field].isna().to_numpy()
        codes, texts = self.factorize_text(field)
        return (texts == "").to_numpy()[codes]

    def factorize_text(self, field: str) -> tuple[IntArray, pd.Series]:
        """Return the codes and the unique values of `field`, the latter as stripped text."""
        codes, uniques = pd.factorize(self.rows[field], use_na_sentinel=False)
        values = pd.Series(np.asarray(uniques, dtype=object))
        return codes, values.astype(str).where(values.notna(), "").str.strip()


def parse_table(source: Source, schema_name: str, names: ColumnNames) -> Table:
    """Parse `source` with the schema `SCHEMAS[schema_name]`, and drop its blank rows."""
    name = f"The {schema_name} frame" if isinstance(source, pd.DataFrame) else os.fspath(source)
    content = source if isinstance(source, pd.DataFrame) else load_file(name)
    if isinstance(content, pd.DataFrame):
        table = _parse_frame(content, SCHEMAS[schema_name], names, name)
    else:
        table = _parse_text(content, SCHEMAS[schema_name], names, name)
    if table.find_blanks(table.rows.columns[0]).any():
        table.rows = table.rows[~np.all([table.find_blanks(field) for field in table.rows.columns], axis=0)]
    return table


def _parse_frame(frame: pd.DataFrame, schema: TableSchema, names: ColumnNames, name: str) -> Table:
    index_is_data = any(frame.index.names) and not any(level in frame for level in frame.index.names)
    frame = frame.reset_index(drop=not index_is_data)
    header = [str(column) for column in frame.columns]
    if header == [str(index) for index in range(len(header))] and not names:
        column_indices = schema.map_by_position(len(header), names, name)
    else:
        column_indices = schema.map_by_name(header, names, name)
        _warn_missing_rating(header, column_indices, schema, name)
    rows = pd.DataFrame({field: frame.iloc[:, index] for field, index in column_indices.items()})
    return Table(name, rows, lambda row_index: f"row {row_index + 1}", header={}, separator=None)


def _parse_text(text: bytes, schema: TableSchema, names: ColumnNames, path: str) -> Table:
    if b"\0" in text:
        raise InputError(
            f"{path} is not plain text: it contains NUL bytes. Extract an archive, or save a workbook as CSV."
        )
    lines = text[:1_000_000].decode(errors="ignore").split("\n")[:200]
    if 2 * sum(map(bool, map(_DOUBLE_COLON_PATTERN.match, lines))) > sum(map(bool, lines)):
        text = text.replace(b"::", DOUBLE_COLON.encode())
        lines = [line.replace("::", DOUBLE_COLON) for line in lines]
    layout = detect_layout(lines, schema, names, path)

    def open_body() -> io.BytesIO:
        stream = io.BytesIO(text)
        stream.seek(sum(len(line.encode()) + 1 for line in lines[: layout.skipped_line_count]))
        return stream

    def locate_row(row_index: int) -> str:
        """Parse the text again to count its lines, since a quoted value may span several."""
        reader = create_csv_reader(io.TextIOWrapper(open_body(), "utf-8"), layout.separator)
        try:
            for _ in range(row_index):
                next(reader)
        except csv.Error, StopIteration:
            return f"line {layout.skipped_line_count + row_index + 1}"
        return f"line {layout.skipped_line_count + reader.line_num + 1}"

    rows = _parse_rows(open_body(), layout, schema, locate_row, path)
    _warn_missing_rating(layout.header, layout.column_indices, schema, path)
    header = {field: layout.header[index] for field, index in layout.column_indices.items() if layout.header}
    return Table(path, rows, locate_row, header, layout.separator)


def _parse_rows(
    body: io.BytesIO, layout: Layout, schema: TableSchema, locate_row: Callable[[int], str], path: str
) -> pd.DataFrame:
    """Parse ids and ratings as text, which preserves `007` and `NA`. Overflow columns detect extra values."""
    is_ragged = schema.allows_extra_columns and not layout.header
    text_columns = [index for field, index in layout.column_indices.items() if field != "timestamp"]
    overflow_columns = [] if is_ragged else [layout.column_count, layout.column_count + 1]
    too_long = "has more values than the table has columns. Quote any value that contains the separator."
    try:
        with warnings.catch_warnings(action="ignore"):  # mixed types in unused columns
            frame = pd.read_csv(
                body,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                names=range(max(text_columns + overflow_columns) + 1),
                usecols=text_columns if is_ragged else None,
                dtype=dict.fromkeys(text_columns + overflow_columns, str),
                quoting=csv.QUOTE_NONE if layout.separator == DOUBLE_COLON else csv.QUOTE_MINIMAL,
                index_col=False,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        if match := re.search(r"in line (\d+), saw", str(error)):
            raise InputError(f"{path}, {locate_row(int(match[1]) - 1)} {too_long}") from None
        if match := re.search(r"string starting at row (\d+)", str(error)):
            raise InputError(f"{path}, {locate_row(int(match[1]))} has an unclosed quote.") from None
        raise InputError(f"{path} cannot be parsed as a table: {error}") from None
    for index in overflow_columns:
        if (frame[index] != "").any() and (has_value := frame[index].str.strip() != "").any():
            raise InputError(f"{path}, {locate_row(int(np.argmax(has_value)))} {too_long}")
    for index in text_columns:
        frame[index] = pd.Categorical.from_codes(*pd.factorize(frame[index]))
    return pd.DataFrame({field: frame[index] for field, index in layout.column_indices.items()})


def _warn_missing_rating(header: list[str], indices: dict[str, int], schema: TableSchema, name: str) -> None:
    unused = [repr(column) for index, column in enumerate(header) if column and index not in indices.values()]
    if unused and "rating" in schema.fields and "rating" not in indices:
        hint = COLUMN_HINT.format("rating")
        logger.warning(f"{name} has no rating column among {', '.join(unused[:8])}. {hint}")

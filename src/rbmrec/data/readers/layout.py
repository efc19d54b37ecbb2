"""Detecting the separator and the header of a text table from its first lines."""

import csv
import re
from _csv import Reader
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from rbmrec.data.schemas import SCHEMAS, ColumnNames, TableSchema
from rbmrec.errors import InputError

DOUBLE_COLON = "\x1f"  # replaces MovieLens' "::", since the C parser takes a one-character separator
_DELIMITERS = DOUBLE_COLON + "\t;,|"  # every separator except the space
_NUMBER_PATTERN = re.compile(r"[-+]?\d+([.,]\d*)?")
_MEMBER_LIST_PATTERN = re.compile(r"[^\s,;|]+[ \t]+[^\s,;|]+(,[^\s,]+)*,?")  # CAMRa's "group user,user,..."


@dataclass(frozen=True)
class Layout:
    separator: str
    skipped_line_count: int  # lines above the first data row
    header: list[str]  # empty if there is none
    column_count: int
    column_indices: dict[str, int]  # by field


def detect_layout(lines: list[str], schema: TableSchema, names: ColumnNames, path: str) -> Layout:
    """Return the layout of `lines`. A line is the header only if it names every required field."""
    for line_index, line in enumerate(lines[:30]):
        above = lines[:line_index]
        below = lines[line_index + 1 : line_index + 4]
        for separator in _DELIMITERS if set(line) & set(_DELIMITERS) else _DELIMITERS + " ":
            header = _split_line(line, separator)
            if not _is_header(header, schema, names, is_first_line=not any(above)):
                continue
            # A title such as "Member film ratings" differs from the next rows in its word count.
            if separator == " " and any(len(_split_line(row, " ")) not in (0, len(header)) for row in below):
                continue
            column_indices = schema.map_by_name(header, names, path)
            layout = Layout(separator, line_index + 1, header, len(header), column_indices)
            _check_preamble(above, layout, path)
            return layout
    return _detect_headerless_layout([line.strip(" ") for line in lines], schema, names, path)


def create_csv_reader(lines: Iterable[str], separator: str) -> Reader:
    """Return a `csv.reader` of `lines`. Files separated by "::" have no quoting."""
    quote = None if separator == DOUBLE_COLON else '"'
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quotechar=quote)


def _split_line(line: str, separator: str) -> list[str]:
    return [value.strip() for value in next(create_csv_reader([line.strip(" ")[:100_000]], separator), [])]


def _is_header(row: list[str], schema: TableSchema, names: ColumnNames, is_first_line: bool) -> bool:
    """A single match may be an item called "Game", so it counts only in a first line without numbers."""
    matches = schema.match_columns(row, names)
    is_certain = len(matches) > 1 or (is_first_line and not any(map(_NUMBER_PATTERN.fullmatch, row)))
    return is_certain and set(schema.required_fields) <= set(matches)


def _check_preamble(lines: list[str], layout: Layout, path: str) -> None:
    """Raise if one of the `lines` above the header looks like a data row."""
    for line_number, line in enumerate(lines, 1):
        row = _split_line(line, layout.separator)
        if len(row) == layout.column_count > 1 and not row[0].endswith(":"):
            values = {field: row[index] for field, index in layout.column_indices.items()}
            if all(values.values()) and _NUMBER_PATTERN.fullmatch(values.get("rating", "0")):
                raise InputError(
                    f"{path}, line {line_number}: {','.join(row)!r} looks like data, but is above the header "
                    f"on line {layout.skipped_line_count}. Move or delete it."
                )


def _detect_headerless_layout(lines: list[str], schema: TableSchema, names: ColumnNames, path: str) -> Layout:
    data_lines = [line for line in lines if line.strip(_DELIMITERS + " ")]
    if not data_lines:
        raise InputError(f"{path} is empty.")
    separator = _detect_separator(data_lines, schema)
    rows = [_split_line(line, separator) for line in data_lines]
    modal_length = Counter(map(len, rows)).most_common(1)[0][0]
    first_row = next(row for row in rows if len(row) >= modal_length)
    if schema.match_columns(first_row, names) and not any(map(_NUMBER_PATTERN.fullmatch, first_row)):
        schema.map_by_name(first_row, names, path)  # raises for a header that lacks a required field
    column_count = max((index + 1 for row in rows for index, value in enumerate(row) if value), default=0)
    has_short_row = any(schema.required_count < len(row) < column_count for row in rows)
    if "rating" in schema.fields and separator == "," and has_short_row:
        long_line = next(line for line, row in zip(data_lines, rows) if len(row) >= column_count)
        raise InputError(
            f"{path}, line {lines.index(long_line) + 1}: {long_line[:60]!r} has more values than other rows. "
            "Quote any value that contains a comma."
        )
    column_indices = schema.map_by_position(column_count, names, path)
    return Layout(separator, lines.index(data_lines[0]), [], column_count, column_indices)


def _detect_separator(lines: list[str], schema: TableSchema) -> str:
    """Return the delimiter that splits the most `lines` into equally many values, or else the space."""
    is_member_list = schema is SCHEMAS["members"] and all(map(_MEMBER_LIST_PATTERN.fullmatch, lines))
    # "Smith family,ann" matches too, but in that format a group has several lines.
    if is_member_list and len({line.split()[0] for line in lines}) == len(lines):
        return "\t" if "\t" in lines[0] else " "

    def count_consistent_lines(separator: str) -> int:
        lengths = Counter(len(_split_line(line, separator)) for line in lines)
        return max((count for length, count in lengths.items() if length > 1), default=0)

    best = max(_DELIMITERS, key=count_consistent_lines)
    has_titles = schema.required_count == 1 and re.search(r"[^\W\d]", "".join(lines))  # such as "Apollo 13"
    return best if has_titles or 2 * count_consistent_lines(best) >= count_consistent_lines(" ") else " "

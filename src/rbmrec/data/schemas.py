"""The schemas of the input tables, and the mapping of their fields to a table's columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rbmrec.errors import InputError

type ColumnNames = Mapping[str, str | int]  # field -> the column name or number that the caller passed
COLUMN_HINT = "To select a column, pass {}='NAME'."

# Conventional column names, in order of precedence.
_USER = "user uid member customer person reviewer rater viewer reader who name"
_ITEM = "item iid movie film product book isbn asin song track game anime place business"
_GROUP = "group gid household family team party club"
_SUFFIXES = ["id", "", "s", "ids", "name", "title"]
_RATING_FIELDS = {
    "rating": "rating score stars star rate grade vote mark overall value",
    "timestamp": "timestamp time datetime date ts ratedat createdat updatedat daterated watcheddate when",
}


@dataclass(frozen=True)
class TableSchema:
    """The fields of one kind of table, in the column order of a file without a header."""

    fields: dict[str, str]  # field -> its conventional column names, separated by spaces
    required_count: int = 2  # the number of leading fields that are required
    allows_extra_columns: bool = False  # whether a file without a header may have more columns than fields
    is_primary: bool = True  # whether a column that the caller names must be in this table, not in another

    @property
    def required_fields(self) -> list[str]:
        return list(self.fields)[: self.required_count]

    def match_columns(self, header: list[str], names: ColumnNames) -> dict[str, list[int]]:
        """Return the indices of each field's best-matching columns: one, unless `header` repeats a name."""
        if unknown := set(names) - set(FIELDS):
            raise InputError(f"There is no field {min(unknown)!r}. The fields are: {', '.join(FIELDS)}.")
        unassigned = dict(enumerate(map(_normalize_name, header)))
        matches = {}
        for field in sorted(self.fields, key=lambda field: field not in names):
            candidates = [_normalize_name(str(names[field]))] if field in names else []
            if not (candidates and self.is_primary):
                stems = self.fields[field].split()
                suffixes = ["", "title", "name"] if field == "title" else _SUFFIXES
                candidates += [stem + suffix for stem in stems for suffix in suffixes]
                candidates += [prefix + stem for prefix in ("user", "my", "your", "book") for stem in stems]
            if best := next(filter(set(unassigned.values()).__contains__, candidates), None):
                matches[field] = [index for index, name in unassigned.items() if name == best]
                unassigned = {index: name for index, name in unassigned.items() if name != best}
        return matches

    def map_by_name(self, header: list[str], names: ColumnNames, source: str) -> dict[str, int]:
        """Return each field's column index in `header`. Raise if a column is missing or duplicated."""
        matches = self.match_columns(header, names)
        for field in self.fields:
            is_required = field in self.required_fields or (self.is_primary and field in names)
            if is_required and field not in matches:
                called = f" called {names[field]!r}" if field in names else ""
                raise InputError(
                    f"{source} has no {field} column{called} among {', '.join(map(repr, header[:12]))}. "
                    f"The expected columns are {','.join(self.fields)}. {COLUMN_HINT.format(field)}"
                )
            if len(matches.get(field, ())) > 1:
                raise InputError(f"{source} has two columns called {header[matches[field][0]]!r}.")
        return {field: matches[field][0] for field in self.fields if field in matches}

    def map_by_position(self, column_count: int, names: ColumnNames, source: str) -> dict[str, int]:
        """Return each field's column index without a header: by its number in `names`, else in order."""
        numbers = {field: str(names[field]) for field in self.fields if field in names and self.is_primary}
        for field, number in numbers.items():
            if not (number.isdecimal() and 1 <= int(number) <= column_count):
                raise InputError(f"{source} has no column {number!r} for the {field}.")
        has_too_many = column_count > len(self.fields) and not self.allows_extra_columns and not numbers
        if column_count < self.required_count or has_too_many:
            raise InputError(
                f"{source} has {column_count} column(s) and no known header, but the expected columns are "
                f"{','.join(self.fields)}. Add a header with those names."
            )
        indices = {field: int(number) - 1 for field, number in numbers.items()}
        unassigned = [index for index in range(column_count) if index not in indices.values()]
        indices.update(zip([field for field in self.fields if field not in indices], unassigned))
        return {field: indices[field] for field in self.fields if field in indices}


SCHEMAS = {
    "ratings": TableSchema({"user": _USER, "item": f"{_ITEM} title name", **_RATING_FIELDS}),
    "pairs": TableSchema({"user": _USER, "item": f"{_ITEM} title name"}, allows_extra_columns=True),
    "history": TableSchema({"item": f"{_ITEM} title name", **_RATING_FIELDS}, required_count=1),
    "members": TableSchema({"group": _GROUP, "user": _USER}, is_primary=False),
    "choices": TableSchema({"group": _GROUP, "item": f"{_ITEM} title", **_RATING_FIELDS}, is_primary=False),
    "titles": TableSchema(
        {"item": f"itemid movieid filmid id {_ITEM}", "title": f"title name {_ITEM}"},
        allows_extra_columns=True,
        is_primary=False,
    ),
}
FIELDS = list(dict.fromkeys(field for schema in SCHEMAS.values() for field in schema.fields))


def _normalize_name(name: str) -> str:
    """Map `User ID`, `user_id:token` and `userId` to one name, and `Rating (1-5)` to `rating`."""
    return re.sub(r"\(.*\)|\[.*\]|:(token|float)$|[\W_]", "", name.casefold())

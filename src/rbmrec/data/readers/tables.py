"""One reader for each schema. `columns` maps a field to its column's name or number, as in `Ratings.read`."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbmrec.data.readers.parser import Source, parse_table
from rbmrec.data.readers.values import IdColumn, argsort_by_time, check_header_rows, parse_ids, parse_ratings
from rbmrec.data.schemas import ColumnNames
from rbmrec.data.vocabulary import Id, Vocabulary
from rbmrec.errors import InputError
from rbmrec.linalg.arrays import FloatArray, IntArray
from rbmrec.log import logger


class RatingColumns(NamedTuple):
    users: IdColumn
    items: IdColumn
    values: FloatArray | None


def read_rating_columns(source: Source, schema_name: str, columns: ColumnNames) -> RatingColumns:
    """Return the rows whose rating is not blank, with the latest row of each repeated pair last."""
    table = parse_table(source, schema_name, columns)
    check_header_rows(table)
    values = parse_ratings(table)
    if values is not None and (is_blank := np.isnan(values)).any():
        table.rows = table.rows[~is_blank]
        values = values[~is_blank]
    if not len(table.rows):
        raise InputError(f"{table.name} holds no ratings.")
    users = parse_ids(table, "user") if "user" in table.rows else np.zeros(len(table.rows), int)
    items = parse_ids(table, "item")
    order = argsort_by_time(table, users, items)
    return RatingColumns(users[order], items[order], None if values is None else values[order])


def read_pairs(source: Source, schema_name: str = "pairs", /, **columns: str | int) -> pd.DataFrame:
    """Return the two id columns of a table of "pairs" or "choices", with every row in its original order."""
    table = parse_table(source, schema_name, columns)
    return pd.DataFrame({field: parse_ids(table, field) for field in table.rows.columns[:2]})


def read_history(source: Source, /, **columns: str | int) -> dict[Id, float] | list[Id]:
    """Return one user's ratings by item id, or the item ids if `source` has no rating column."""
    history = read_rating_columns(source, "history", columns)
    items, indices = Vocabulary.encode(history.items)
    if duplicate_count := len(indices) - len(items):
        logger.warning(f"Repeated items in the history: {duplicate_count:,}. The latest of each counts.")
    if history.values is None:
        return items.labels.tolist()
    return dict(zip(items.labels[indices].tolist(), history.values))


def read_members(source: Source, columns: ColumnNames) -> tuple[IdColumn, IdColumn]:
    """Return (groups, users), one entry for each membership. Lists of users in one value are expanded."""
    table = parse_table(source, "members", columns)
    check_header_rows(table)
    if not len(table.rows):
        raise InputError(f"{table.name} holds no members.")
    has_lists = table.header["user"].lower().endswith("s") if table.header else table.separator in (" ", "\t")
    if table.separator and has_lists:
        table.rows = table.rows.assign(user=table.rows["user"].astype(str).str.strip(", ").str.split(","))
    if table.rows["user"].dtype == object:
        table.rows = table.rows.explode("user")
    return parse_ids(table, "group"), parse_ids(table, "user")


def read_choices(source: Source, groups: Vocabulary, sizes: IntArray, columns: ColumnNames) -> pd.DataFrame:
    """Return a sorted frame of `group,item[,rating]`, with at most `sizes[group]` rows for each pair."""
    table = parse_table(source, "choices", columns)
    check_header_rows(table)
    values = parse_ratings(table)
    group_indices = groups.get_indices(parse_ids(table, "group"))
    table.check_rows(group_indices < 0, "group", "is not among the groups whose members were given.")
    items, item_indices = Vocabulary.encode(parse_ids(table, "item"))
    occurrences = pd.Series(item_indices).groupby([group_indices, item_indices]).cumcount().to_numpy()
    if (is_excess := occurrences >= sizes[group_indices]).any():
        item = str(items.labels[item_indices[np.argmax(is_excess)]])
        reason = f"chose {item!r} in more rows than it has members. Give one row per participating member."
        table.check_rows(is_excess, "group", reason)
    frame = pd.DataFrame({"group": groups.labels[group_indices], "item": items.labels[item_indices]})
    if values is not None and not np.isnan(values).all():
        frame["rating"] = values
    order = np.lexsort((frame.get("rating", item_indices), item_indices, group_indices))
    return frame.iloc[order].reset_index(drop=True)


def read_titles(source: Source, items: Collection[Id], /, **columns: str | int) -> np.ndarray:
    """Return the title of each of `items` as an object array, with "" where `source` has none."""
    table = parse_table(source, "titles", columns)
    vocabulary, indices = Vocabulary.encode(parse_ids(table, "item"))
    codes, texts = table.factorize_text("title")
    row_titles = texts.str.normalize("NFC").to_numpy(object)[codes]
    has_title = row_titles != ""
    titles = np.full(len(vocabulary) + 1, "", dtype=object)  # the last element serves unknown items (-1)
    titles[indices[has_title]] = row_titles[has_title]
    table.check_rows(has_title & (titles[indices] != row_titles), "item", "has another title in a later row.")
    item_titles = titles[vocabulary.get_indices(items)]
    if untitled_count := len({item for item, title in zip(items, item_titles) if not title}):
        logger.warning(f"{table.name}: recommended items without a title: {untitled_count:,}.")
    return item_titles

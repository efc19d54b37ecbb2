"""The sparse user-item matrix. A missing rating is an absent entry, never 0."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from rbmrec.data.readers.tables import Source, read_rating_columns
from rbmrec.data.sparse import build_csr, flatten_indices
from rbmrec.data.vocabulary import Ids, Vocabulary
from rbmrec.errors import InputError
from rbmrec.linalg.arrays import BoolArray, FloatArray, IntArray, get_row_indices
from rbmrec.log import format_count, logger


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """The ratings that users gave to items, or for implicit feedback only the user-item pairs."""

    users: Vocabulary
    items: Vocabulary
    matrix: csr_array  # (user_count, item_count), float64, with sorted indices and explicit zeros
    has_values: bool  # False for implicit feedback, where `matrix` holds ones

    @classmethod
    def from_arrays(cls, users: Ids, items: Ids, values: ArrayLike | None = None) -> Self:
        """Build ratings from columns of equal length. Of a repeated pair, the last entry is kept.

        Args:
            users: User ids, of shape (entry_count,).
            items: Item ids, of shape (entry_count,).
            values: Finite ratings, of shape (entry_count,), or None for implicit feedback.
        """
        user_vocabulary, rows = Vocabulary.encode(users)
        item_vocabulary, columns = Vocabulary.encode(items)
        try:
            data = np.ones(len(rows)) if values is None else np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"values must be numbers: {error}.") from error
        if not rows.shape == columns.shape == data.shape:
            raise InputError("users, items and values must be columns of the same length.")
        if not np.isfinite(data).all():
            raise InputError("values must be finite numbers. Omit the rows that have no rating.")
        flat_indices = flatten_indices(rows, columns, len(item_vocabulary))
        order = np.argsort(flat_indices, kind="stable")
        kept = order[np.diff(flat_indices[order], append=-1) != 0]
        if duplicate_count := len(order) - len(kept):
            logger.warning(f"Repeated pairs: {duplicate_count:,}. The latest of each counts.")
        shape = (len(user_vocabulary), len(item_vocabulary))
        matrix = build_csr(rows[kept], columns[kept], data[kept], shape)
        return cls(user_vocabulary, item_vocabulary, matrix, has_values=values is not None)

    @classmethod
    def read(cls, source: Source, /, **columns: str | int) -> Self:
        """Read ratings. Empty ratings are skipped, and of a repeated pair the latest is kept.

        Args:
            source: The path of a table with the columns `user,item[,rating[,timestamp]]`.
            **columns: A field's column name, such as `user="Kunde"`, or without a header its number from 1.
        """
        return cls.from_arrays(*read_rating_columns(source, "ratings", columns))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **columns: str | int) -> Self:
        """Build ratings from the data frame `frame`, with the same rules and `columns` as `read`."""
        return cls.read(frame, **columns)

    def to_frame(self) -> pd.DataFrame:
        """Return a sorted frame with the columns `user`, `item` and, if `has_values`, `rating`."""
        users = self.users.labels[self.user_indices]
        frame = pd.DataFrame({"user": users, "item": self.items.labels[self.item_indices]})
        return frame.assign(rating=self.matrix.data) if self.has_values else frame

    def select(self, mask: BoolArray) -> Ratings:
        """Return the entries where `mask`, of shape (entry_count,), is true. Unused ids are dropped."""
        users, rows = _drop_unused_ids(self.users, self.user_indices[mask])
        items, columns = _drop_unused_ids(self.items, self.item_indices[mask])
        matrix = build_csr(rows, columns, self.matrix.data[mask], (len(users), len(items)))
        return Ratings(users, items, matrix, self.has_values)

    @cached_property
    def user_indices(self) -> IntArray:
        """The int32 user index of each entry, in CSR order."""
        return get_row_indices(self.matrix)

    @property
    def item_indices(self) -> IntArray:
        """The int32 item index of each entry, in CSR order."""
        return self.matrix.indices

    @property
    def values(self) -> FloatArray | None:
        """The float64 rating of each entry, in CSR order, or None for implicit feedback."""
        return self.matrix.data if self.has_values else None

    @property
    def shape(self) -> tuple[int, int]:
        """The pair (user_count, item_count)."""
        return len(self.users), len(self.items)

    def __len__(self) -> int:
        return self.matrix.nnz

    def __repr__(self) -> str:
        items = format_count(len(self.items), "item")
        return f"<{format_count(len(self), 'rating')} of {items} by {format_count(len(self.users), 'user')}>"


def _drop_unused_ids(vocabulary: Vocabulary, indices: IntArray) -> tuple[Vocabulary, IntArray]:
    is_used = np.bincount(indices, minlength=len(vocabulary)) > 0
    new_indices = np.cumsum(is_used, dtype=np.int32) - 1
    return Vocabulary(vocabulary.labels[is_used]), new_indices[indices]

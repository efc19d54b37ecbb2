"""The positions of a sparse matrix's entries, and the order in which a kernel visits them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rbmrec.linalg.arrays import BoolArray, IntArray, get_row_indices
from rbmrec.linalg.compilation import compile_kernel
from rbmrec.linalg.threads import get_thread_count

PREFETCH_DISTANCE = np.uint64(64)  # entries
_TILE_WIDTH = 1024  # columns
_MIN_SEGMENT_LENGTH = 24  # entries, on average: shorter segments cost more to start than their tiles save
_MIN_ENTRIES_PER_THREAD = 4096


class TileSchedule(NamedTuple):
    """The order in which a kernel visits the entries.

    The rows are split into one partition for each thread, and the columns into tiles whose rows of the dense
    operand fit the cache. A segment is one row's entries in one tile. A partition proceeds tile by tile.
    """

    partition_offsets: IntArray  # each partition's first segment
    segment_rows: IntArray
    is_first_segment: BoolArray  # of its row
    segment_offsets: IntArray  # each segment's first entry
    columns: IntArray
    value_indices: IntArray  # each entry's index among the values, followed by PREFETCH_DISTANCE zeros


@dataclass(eq=False)
class SparsityPattern:
    """The row and the column of each entry of a matrix, without the values.

    Values are passed beside a pattern in the order of its entries. The transpose `T` keeps that order, so one
    array of values serves both.
    """

    rows: IntArray
    columns: IntArray
    shape: tuple[int, int]

    def __post_init__(self) -> None:
        self.rows = np.ascontiguousarray(self.rows, np.int32)
        self.columns = np.ascontiguousarray(self.columns, np.int32)
        self._schedules: dict[bool, TileSchedule] = {}  # shared with the transpose, without a reference cycle
        self._is_transposed = False
        for indices, size in zip((self.rows, self.columns), self.shape, strict=True):
            is_in_range = not len(indices) or 0 <= indices.min() <= indices.max() < size
            if len(indices) != len(self) or not is_in_range:
                raise ValueError(f"The entries do not fit a matrix of shape {self.shape}.")

    @classmethod
    def from_csr(cls, matrix: csr_array) -> SparsityPattern:
        """Return the pattern of the stored entries of `matrix`, in the order of `matrix.data`."""
        return cls(get_row_indices(matrix), matrix.indices, matrix.shape)

    @classmethod
    def from_row(cls, columns: IntArray, column_count: int) -> SparsityPattern:
        """Return the pattern of a single row."""
        return cls(np.zeros_like(columns), columns, (1, column_count))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def T(self) -> SparsityPattern:
        """The same entries with rows and columns exchanged."""
        transposed = SparsityPattern(self.columns, self.rows, self.shape[::-1])
        transposed._schedules = self._schedules
        transposed._is_transposed = not self._is_transposed
        return transposed

    @cached_property
    def row_counts(self) -> IntArray:
        """The number of entries in each row."""
        return np.bincount(self.rows, minlength=self.shape[0])

    @property
    def schedule(self) -> TileSchedule:
        """The kernels' schedule, built on first use."""
        if self._is_transposed not in self._schedules:
            self._schedules[self._is_transposed] = self._build_schedule()
        return self._schedules[self._is_transposed]

    def sort_by_tile(self) -> tuple[SparsityPattern, IntArray]:
        """Return the entries in tile order, which suits both schedules, and each one's previous index."""
        _, column_tiles = self._assign_tiles()
        order = np.argsort(column_tiles[self.columns], kind="stable")
        return SparsityPattern(self.rows[order], self.columns[order], self.shape), order

    def select_rows(self, rows: IntArray) -> tuple[SparsityPattern, IntArray]:
        """Return the pattern of `rows` alone, and the indices of its entries among the values."""
        counts = self.row_counts[rows]
        shifts = np.cumsum(self.row_counts)[rows] - np.cumsum(counts)
        value_indices: IntArray = np.arange(counts.sum()) + np.repeat(shifts, counts)
        if self._row_order is not None:
            value_indices = self._row_order[value_indices]
        new_rows = np.repeat(np.arange(len(rows)), counts)
        pattern = SparsityPattern(new_rows, self.columns[value_indices], (len(rows), self.shape[1]))
        return pattern, value_indices

    @cached_property
    def _row_order(self) -> IntArray | None:
        is_sorted = (self.rows[:-1] <= self.rows[1:]).all()
        return None if is_sorted else np.argsort(self.rows, kind="stable")

    def _assign_tiles(self) -> tuple[int, IntArray]:
        """Return the number of tiles, and each column's tile."""
        row_count, column_count = self.shape
        max_tile_count = min(len(self) // (_MIN_SEGMENT_LENGTH * row_count + 1), 2**16)
        tile_count = max(1, min(round(column_count / _TILE_WIDTH), max_tile_count))
        return tile_count, (np.arange(column_count) * tile_count // max(column_count, 1)).astype(np.uint16)

    def _build_schedule(self) -> TileSchedule:
        tile_count, column_tiles = self._assign_tiles()
        partition_count = max(1, min(len(self) // _MIN_ENTRIES_PER_THREAD, get_thread_count()))
        work = np.cumsum(self.row_counts + 4 * tile_count)
        row_offsets = np.searchsorted(work, np.linspace(0, work[-1:].sum() + 1, partition_count + 1))
        partitions = [np.arange(start, stop, dtype=np.uint32) for start, stop in pairwise(row_offsets)]
        segment_rows = np.concatenate([np.tile(rows, tile_count) for rows in partitions])
        segments = np.argsort(segment_rows, kind="stable").astype(np.int32)  # at row * tile_count + tile
        is_first_segment = np.zeros(len(segment_rows), bool)
        is_first_segment[segments[::tile_count]] = True
        entry_segments = self.rows
        if tile_count > 1:
            entry_segments = segments[self.rows * tile_count + column_tiles[self.columns]]
        segment_offsets, value_indices = _argsort_by_counting(entry_segments, len(segment_rows))
        columns = self.columns[value_indices[: len(self)]].view(np.uint32)
        return TileSchedule(
            row_offsets * tile_count, segment_rows, is_first_segment, segment_offsets, columns, value_indices
        )


@compile_kernel
def _argsort_by_counting(keys: IntArray, key_count: int) -> tuple[IntArray, IntArray]:
    """Return each key's first offset, and the stable order followed by PREFETCH_DISTANCE zeros."""
    offsets = np.zeros(key_count + 2, np.uint64)
    order = np.zeros(len(keys) + np.int64(PREFETCH_DISTANCE), np.uint32)
    for key in keys:
        offsets[key + 2] += 1
    for key in range(key_count):
        offsets[key + 2] += offsets[key + 1]
    for index, key in enumerate(keys):
        order[offsets[key + 1]] = index
        offsets[key + 1] += 1
    return offsets[:-1], order

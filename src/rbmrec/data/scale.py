"""The rating scale of a data set."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike

from rbmrec.linalg.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Scale:
    """The levels of a rating scale: its distinct ratings, in increasing order."""

    levels: Annotated[FloatArray, "scale_size"]

    @classmethod
    def from_values(cls, values: ArrayLike) -> Self:
        """Return the scale whose levels are the distinct `values`."""
        return cls(np.unique(np.asarray(values, np.float64)))

    @property
    def low(self) -> float:
        return float(self.levels[0])

    @property
    def high(self) -> float:
        return float(self.levels[-1])

    def to_stars(self, values: FloatArray) -> FloatArray:
        """Map `values` linearly from [low, high] to [1, 5], the range that the default settings assume."""
        return 1 + (values - self.low) * (4 / (self.high - self.low or 1))

    def from_stars(self, stars: FloatArray) -> FloatArray:
        """Map `stars` linearly from [1, 5] to [low, high], in float64."""
        return self.low + (np.asarray(stars, np.float64) - 1) * ((self.high - self.low) / 4)

    def clip(self, values: FloatArray) -> FloatArray:
        """Clip `values` to [low, high]."""
        return np.clip(values, self.low, self.high)

    def round_to_level(self, values: FloatArray) -> FloatArray:
        """Round each of `values` to the nearest level. Ties round up."""
        midpoints = (self.levels[1:] + self.levels[:-1]) / 2
        return self.levels[np.searchsorted(midpoints, values, side="right")]

    def quantize_ratings(self, values: FloatArray, max_level_count: int) -> tuple[IntArray, FloatArray]:
        """Return the level index of each of `values`, and the value of each level.

        A scale with over `max_level_count` levels gets that many uniform bins, valued at their mean rating.
        """
        if len(self.levels) <= max_level_count:
            return np.searchsorted(self.levels, values), self.levels
        bins = np.rint((self.to_stars(values) - 1) / 4 * (max_level_count - 1))
        _, level_indices = np.unique(bins, return_inverse=True)
        return level_indices, np.bincount(level_indices, values) / np.bincount(level_indices)

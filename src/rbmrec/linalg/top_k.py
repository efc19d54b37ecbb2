"""Selection of each row's highest scores."""

import numpy as np

from rbmrec.linalg.arrays import FloatArray, IntArray
from rbmrec.linalg.compilation import compile_kernel

_BLOCK_SIZE = 64  # a block with no score above the threshold is skipped after one vectorized comparison


@compile_kernel
def select_top_k(scores: FloatArray, k: int) -> IntArray:
    """Return the columns of each row's `k` highest scores, in descending order, with shape (row_count, k).

    Ties go to the lower column. A score of -infinity is never selected, and -1 fills the rest of its row.
    """
    top_columns = np.empty((len(scores), k), np.int32)
    for row in range(len(scores)):
        _select_in_row(scores[row], top_columns[row])
    return top_columns


@compile_kernel
def _select_in_row(scores: FloatArray, top_columns: IntArray) -> None:
    for rank in range(len(top_columns)):
        top_columns[rank] = -1
    inserted_count = 0
    threshold = scores.dtype.type(-np.inf)
    for start in range(0, len(scores), _BLOCK_SIZE):
        block = scores[start : start + _BLOCK_SIZE]
        candidate_count = np.int32(0)
        for index in range(len(block)):
            candidate_count = np.int32(candidate_count + (block[index] > threshold))
        for index in range(len(block) if candidate_count else 0):
            if block[index] > threshold:
                rank = min(inserted_count, len(top_columns) - 1)
                while rank and scores[top_columns[rank - 1]] < block[index]:
                    top_columns[rank] = top_columns[rank - 1]
                    rank -= 1
                top_columns[rank] = start + index
                inserted_count += 1
                if inserted_count >= len(top_columns):
                    threshold = scores[top_columns[-1]]

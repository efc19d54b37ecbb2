"""EASE, a baseline that regresses each item on all the others, in closed form (Steck 2019)."""

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array

from rbmrec.linalg.arrays import FloatArray


def compute_ease_scores(train: csr_array, queries: csr_array, penalty: float) -> FloatArray:
    """Return every item's score for each row of `queries`, with shape (query_count, item_count).

    With X = `train` and P = (XᵀX + penalty I)⁻¹, the item-to-item weights are I - P / diag(P). If X has fewer
    rows than columns, Woodbury's identity gives penalty P = I - Xᵀ(XXᵀ + penalty I)⁻¹X from the smaller Gram
    matrix.
    """
    x = train.astype(np.float64)
    queries = queries.astype(np.float64)
    row_count, item_count = x.shape
    if item_count <= row_count:
        p = linalg.inv((x.T @ x).toarray() + penalty * np.eye(item_count))
        return np.asarray(queries.toarray() - queries @ p / np.diag(p))
    ridge_inverse = x.T @ linalg.inv((x @ x.T).toarray() + penalty * np.eye(row_count))
    diagonal = x.T.multiply(ridge_inverse).sum(axis=1)  # of ridge_inverse @ x
    return np.asarray(((queries @ ridge_inverse) @ x - queries.toarray() * diagonal) / (1 - diagonal))

"""Georgiev & Nakov's Eqs. 4 and 5: item correlations on the filled rating matrix, and their predictions.

The filled matrix, centered on each item's mean rating, is of low rank plus a sparse correction at the known
ratings. So is its Gram matrix, any block of which can therefore be computed alone.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from rbmrec.linalg.arrays import FloatArray, IntArray, allocate_aligned, pad_columns, split_into_blocks
from rbmrec.linalg.blas import multiply_parallel
from rbmrec.linalg.products import multiply_sampled_dense, multiply_sparse_dense
from rbmrec.linalg.sparsity import SparsityPattern
from rbmrec.linalg.top_k import select_top_k

ITEM_BLOCK_SIZE = 128  # target items that are processed at once


class ItemNeighborhood:
    """Item-based collaborative filtering on known ratings, filled in with `user_factors @ item_factors.T`.

    `pattern` and `values` are the known ratings, of shape (user_count, item_count). The factors have a row
    for each user and each item. `neighbor_count` keeps that many of an item's most correlated items, or all.
    """

    def __init__(
        self,
        pattern: SparsityPattern,
        values: FloatArray,
        user_factors: FloatArray,
        item_factors: FloatArray,
        neighbor_count: int | None = None,
    ) -> None:
        self.neighbor_count = neighbor_count
        item_sums = np.bincount(pattern.columns, values, len(item_factors))
        self.item_means = item_sums / np.maximum(pattern.T.row_counts, 1)
        user_factors = pad_columns(user_factors)
        item_factors = pad_columns(item_factors)
        residuals = values - multiply_sampled_dense(pattern, user_factors, item_factors)
        correction = sparse.csr_array((residuals, (pattern.columns, pattern.rows)), pattern.T.shape)
        # Separating each column's own mean first keeps the float32 products free of cancellation.
        mean_user = user_factors.mean(axis=0, dtype=np.float64)
        user_factors = np.column_stack([user_factors - mean_user, np.ones(len(user_factors))])
        item_factors = np.column_stack([item_factors, item_factors @ mean_user - self.item_means])
        # The Gram matrix is F G' + G F' + C C', for the item factors F, the correction C, and this G.
        cross_factors = item_factors @ (user_factors.T @ user_factors / 2) + correction @ user_factors
        squared_norms = 2 * np.einsum("ij,ij->i", cross_factors, item_factors) + correction.power(2).sum(
            axis=1
        )
        inverse_norms = np.zeros(len(item_factors), np.float32)
        np.divide(1, np.sqrt(squared_norms.clip(1e-12)), out=inverse_norms, where=squared_norms > 1e-9)
        self._low_rank_factors = (
            np.hstack([item_factors, cross_factors], dtype=np.float32) * inverse_norms[:, None]
        )
        self._correction = sparse.diags_array(inverse_norms) @ correction

    def compute_correlations(
        self, sources: IntArray, item_blocks: Iterable[IntArray]
    ) -> Iterator[FloatArray]:
        """Yield Eq. 4 for each block of target items, with shape (source_count, target_count)."""
        source_factors = self._low_rank_factors[sources]
        source_correction = self._correction[sources].T.tocsr()
        for targets in item_blocks:
            target_factors = np.roll(self._low_rank_factors[targets], source_factors.shape[1] // 2, axis=1)
            correlations = multiply_parallel(source_factors, target_factors.T)
            correlations += (self._correction[targets] @ source_correction).toarray().T
            yield correlations

    def predict(self, pattern: SparsityPattern, values: FloatArray, targets: IntArray) -> FloatArray:
        """Return Eq. 5 for the users who gave these ratings, with shape (row_count, target_count)."""
        deviations = (values - self.item_means[pattern.columns]).astype(np.float32)
        ones = np.ones(len(pattern), np.float32)
        sources = np.arange(len(self.item_means))
        if self.neighbor_count is None and not pattern.T.row_counts.all():
            is_rated = pattern.T.row_counts > 0
            sources = np.flatnonzero(is_rated)
            columns = (np.cumsum(is_rated) - 1)[pattern.columns]
            pattern = SparsityPattern(pattern.rows, columns, (pattern.shape[0], len(sources)))
        blocks = split_into_blocks(targets, ITEM_BLOCK_SIZE)
        predictions = []
        for block, correlations in zip(blocks, self.compute_correlations(sources, blocks), strict=True):
            weights = allocate_aligned(len(sources), ITEM_BLOCK_SIZE)
            weights[:, : len(block)] = self._keep_neighbors(correlations, block)
            numerators = multiply_sparse_dense(pattern, deviations, weights)
            denominators = np.maximum(multiply_sparse_dense(pattern, ones, np.abs(weights)), np.float32(1e-9))
            means = self.item_means[block].astype(np.float32)
            predictions.append(means + (numerators / denominators)[:, : len(block)])
        return np.hstack(predictions)

    def _keep_neighbors(self, correlations: FloatArray, targets: IntArray) -> FloatArray:
        if self.neighbor_count is None:
            return correlations
        columns = np.arange(len(targets))
        correlations[targets, columns] = -np.inf
        neighbors = select_top_k(
            np.ascontiguousarray(correlations.T), min(self.neighbor_count, len(correlations))
        )
        is_neighbor = np.zeros(correlations.shape, bool)
        is_neighbor[neighbors, columns[:, None]] = True
        return np.where(is_neighbor & (correlations > -np.inf), correlations, 0)

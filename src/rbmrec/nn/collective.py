"""Hu et al.'s collective RBM, for all groups at once, whatever their sizes.

Each member has member features m and individual features n, and the group shares the collective features c.
A row of m or n belongs to one *membership*, which is one user in one group. A row of c belongs to one group.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from rbmrec.linalg.activations import apply_sigmoid
from rbmrec.linalg.arrays import FloatArray, IntArray
from rbmrec.nn.centering import CenteredLayer, apply_centered_step
from rbmrec.nn.optimizers import MomentumOptimizer, MomentumSettings, map_arrays
from rbmrec.nn.units import sample_hidden


def build_membership_matrix(group_indices: IntArray, group_count: int) -> csr_array:
    """Return the (group_count, membership_count) matrix that sums the rows of each group's memberships."""
    membership_count = len(group_indices)
    coordinates = (group_indices, np.arange(membership_count))
    return csr_array((np.ones(membership_count, np.float32), coordinates), (group_count, membership_count))


@dataclass
class CollectiveRBM:
    """E = -f.c - the sum over members of (m W n + m X c + a.m + b.n)."""

    individual_weights: Annotated[FloatArray, "member_size, individual_size"]  # W
    collective_weights: Annotated[FloatArray, "member_size, collective_size"]  # X
    member_bias: Annotated[FloatArray, "member_size"]  # a
    individual_bias: Annotated[FloatArray, "individual_size"]  # b
    collective_bias: Annotated[FloatArray, "collective_size"]  # f

    @classmethod
    def initialize_parameters(
        cls, member_size: int, individual_size: int, collective_size: int, rng: np.random.Generator
    ) -> CollectiveRBM:
        """Return an RBM with small normal weights and zero biases."""
        return cls(
            individual_weights=0.1 * rng.standard_normal((member_size, individual_size), np.float32),
            collective_weights=0.1 * rng.standard_normal((member_size, collective_size), np.float32),
            member_bias=np.zeros(member_size, np.float32),
            individual_bias=np.zeros(individual_size, np.float32),
            collective_bias=np.zeros(collective_size, np.float32),
        )

    def reconstruct_member(self, memberships: csr_array, n: FloatArray, c: FloatArray) -> FloatArray:
        """Return P(m = 1 | n, c), with shape (membership_count, member_size): Eq. 9."""
        collective_input = memberships.T @ (c @ self.collective_weights.T)
        return apply_sigmoid(self.member_bias + n @ self.individual_weights.T + collective_input)

    def infer_individual(self, m: FloatArray) -> FloatArray:
        """Return P(n = 1 | m), with shape (membership_count, individual_size): Eq. 10."""
        return apply_sigmoid(self.individual_bias + m @ self.individual_weights)

    def infer_collective(self, memberships: csr_array, m: FloatArray) -> FloatArray:
        """Return P(c = 1 | m), with shape (group_count, collective_size): Eq. 11."""
        return apply_sigmoid(self.collective_bias + (memberships @ m) @ self.collective_weights)

    def compute_statistics(
        self, memberships: csr_array, m: FloatArray, n: FloatArray, c: FloatArray
    ) -> CollectiveRBM:
        """Return minus the energy's gradient, summed over the groups, in the fields of a `CollectiveRBM`."""
        return CollectiveRBM(
            individual_weights=m.T @ n,
            collective_weights=(memberships @ m).T @ c,
            member_bias=m.sum(axis=0),
            individual_bias=n.sum(axis=0),
            collective_bias=c.sum(axis=0),
        )


@dataclass
class CollectiveTrainer:
    """Full-batch, centered CD-1 (Eq. 12), which updates `rbm` in place. With `rng`, n and c are sampled."""

    rbm: CollectiveRBM
    memberships: csr_array
    member_features: FloatArray  # (membership_count, member_size)
    settings: MomentumSettings
    rng: np.random.Generator | None = None

    def __post_init__(self) -> None:
        self._individual_optimizer = MomentumOptimizer(self.rbm.individual_weights, self.settings)
        self._collective_optimizer = MomentumOptimizer(self.rbm.collective_weights, self.settings)
        biases = (self.rbm.member_bias, self.rbm.individual_bias, self.rbm.collective_bias)
        self._bias_optimizers = [MomentumOptimizer(bias, self.settings, use_decay=False) for bias in biases]

    def train_epoch(self) -> None:
        """Update the RBM by its positive statistics, from the data, minus its negative statistics."""
        rbm, memberships, m = self.rbm, self.memberships, self.member_features
        n = rbm.infer_individual(m)
        c = rbm.infer_collective(memberships, m)
        negative_m = rbm.reconstruct_member(
            memberships, sample_hidden(n, self.rng), sample_hidden(c, self.rng)
        )
        negative_n = rbm.infer_individual(negative_m)
        negative_c = rbm.infer_collective(memberships, negative_m)
        positive = rbm.compute_statistics(memberships, m, n, c)
        negative = rbm.compute_statistics(memberships, negative_m, negative_n, negative_c)
        gradient = map_arrays(lambda first, second: (first - second) / len(m), positive, negative)

        member = CenteredLayer(rbm.member_bias, positive.member_bias / len(m), gradient.member_bias)
        member_sum = member._replace(mean=positive.member_bias / len(c))  # c sees the sum over members
        individual = CenteredLayer(rbm.individual_bias, n.mean(axis=0), gradient.individual_bias)
        collective = CenteredLayer(rbm.collective_bias, c.mean(axis=0), gradient.collective_bias)
        apply_centered_step(self._individual_optimizer, gradient.individual_weights, member, individual)
        apply_centered_step(self._collective_optimizer, gradient.collective_weights, member_sum, collective)
        for optimizer, layer in zip(self._bias_optimizers, (member, individual, collective), strict=True):
            optimizer.step(layer.bias_gradient)

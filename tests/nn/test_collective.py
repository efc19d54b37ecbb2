"""The collective RBM against enumeration of every state of a small group."""

from typing import NamedTuple

import numpy as np
import pytest

from rbmbook.oracles import enumerate_states
from rbmrec.nn.collective import CollectiveRBM, CollectiveTrainer, build_membership_matrix
from rbmrec.nn.optimizers import MomentumSettings, iterate_arrays, map_arrays
from support.finite_differences import assert_gradient_matches_finite_differences

MEMBER_SIZE = 3
INDIVIDUAL_SIZE = 2
COLLECTIVE_SIZE = 2


class GroupStates(NamedTuple):
    """Every joint state of one group."""

    m: np.ndarray  # (state_count, group_size, MEMBER_SIZE)
    n: np.ndarray  # (state_count, group_size, INDIVIDUAL_SIZE)
    c: np.ndarray  # (state_count, COLLECTIVE_SIZE)
    probabilities: np.ndarray  # (state_count,)

    def compute_marginal(self, m):
        return self.probabilities[match_states(self.m, m)].sum()


@pytest.fixture
def rbm():
    rng = np.random.default_rng(0)
    return CollectiveRBM(
        individual_weights=rng.normal(size=(MEMBER_SIZE, INDIVIDUAL_SIZE)).astype(np.float32),
        collective_weights=rng.normal(size=(MEMBER_SIZE, COLLECTIVE_SIZE)).astype(np.float32),
        member_bias=rng.normal(size=MEMBER_SIZE).astype(np.float32),
        individual_bias=rng.normal(size=INDIVIDUAL_SIZE).astype(np.float32),
        collective_bias=rng.normal(size=COLLECTIVE_SIZE).astype(np.float32),
    )


def enumerate_group_states(rbm, group_size):
    boundaries = [group_size * MEMBER_SIZE, group_size * (MEMBER_SIZE + INDIVIDUAL_SIZE)]
    m, n, c = np.split(enumerate_states(boundaries[-1] + COLLECTIVE_SIZE), boundaries, axis=1)
    m = m.reshape(-1, group_size, MEMBER_SIZE)
    n = n.reshape(-1, group_size, INDIVIDUAL_SIZE)
    energies = -c @ rbm.collective_bias - (m @ rbm.member_bias + n @ rbm.individual_bias).sum(axis=1)
    energies -= np.einsum("sui,ij,suj->s", m, rbm.individual_weights, n)
    energies -= np.einsum("sui,ik,sk->s", m, rbm.collective_weights, c)
    return GroupStates(m, n, c, np.exp(-energies) / np.exp(-energies).sum())


def match_states(states, state):
    """Return the mask of the rows of `states` that equal `state`."""
    return (states == state).reshape(len(states), -1).all(axis=1)


def compute_log_likelihood(rbm, groups):
    """Return the mean of log P(m) over `groups`, of shape (group_count, group_size, MEMBER_SIZE)."""
    states = enumerate_group_states(rbm, groups.shape[1])
    return np.mean([np.log(states.compute_marginal(m)) for m in groups])


def test_conditionals_match_enumeration_for_mixed_group_sizes(rbm):
    rng = np.random.default_rng(1)
    group_indices = np.array([1, 0, 2, 1, 2, 2])
    memberships = build_membership_matrix(group_indices, 3)
    m = rng.integers(2, size=(6, MEMBER_SIZE)).astype(np.float32)
    n = rng.integers(2, size=(6, INDIVIDUAL_SIZE)).astype(np.float32)
    c = rng.integers(2, size=(3, COLLECTIVE_SIZE)).astype(np.float32)
    for group in range(3):
        is_member = group_indices == group
        states = enumerate_group_states(rbm, is_member.sum())
        given_m = states.probabilities * match_states(states.m, m[is_member])
        given_n = states.probabilities * match_states(states.n, n[is_member])
        given_n_and_c = given_n * match_states(states.c, c[group])
        expected_m = np.average(states.m, axis=0, weights=given_n_and_c)
        expected_n = np.average(states.n, axis=0, weights=given_m)
        expected_c = np.average(states.c, axis=0, weights=given_m)
        assert rbm.reconstruct_member(memberships, n, c)[is_member] == pytest.approx(expected_m, abs=1e-5)
        assert rbm.infer_individual(m)[is_member] == pytest.approx(expected_n, abs=1e-5)
        assert rbm.infer_collective(memberships, m)[group] == pytest.approx(expected_c, abs=1e-5)


@pytest.mark.parametrize("group_size", [1, 2])
def test_statistics_give_likelihood_gradient(rbm, group_size):
    memberships = build_membership_matrix(np.zeros(group_size, int), 1)
    data = np.random.default_rng(2).integers(2, size=(group_size, MEMBER_SIZE)).astype(np.float32)

    def compute_statistics(m):
        n = rbm.infer_individual(m)
        c = rbm.infer_collective(memberships, m)
        return rbm.compute_statistics(memberships, m, n, c)

    states = enumerate_group_states(rbm, group_size)
    gradient = map_arrays(np.float64, compute_statistics(data))
    for m in np.unique(states.m, axis=0):
        for array, negative in zip(iterate_arrays(gradient), iterate_arrays(compute_statistics(m))):
            array -= states.compute_marginal(m) * negative
    assert_gradient_matches_finite_differences(
        gradient, lambda parameters: compute_log_likelihood(parameters, data[None]), rbm
    )


def test_trainer_increases_likelihood():
    """Couples agree on one feature, which only c can explain. The other two are equal within a member."""
    rng = np.random.default_rng(3)
    couple_count = 200
    couple_feature = np.repeat(rng.integers(2, size=couple_count), 2)
    individual_feature = rng.integers(2, size=2 * couple_count)
    m = np.column_stack([couple_feature, individual_feature, individual_feature]).astype(np.float32)
    couples = m.reshape(couple_count, 2, MEMBER_SIZE)
    memberships = build_membership_matrix(np.arange(2 * couple_count) // 2, couple_count)
    rbm = CollectiveRBM.initialize_parameters(MEMBER_SIZE, INDIVIDUAL_SIZE, COLLECTIVE_SIZE, rng)
    trainer = CollectiveTrainer(rbm, memberships, m, MomentumSettings(learning_rate=0.3, momentum=0.9), rng)

    # Six independent bits cost 4.16 nats, four (each member alone) 2.77, and the data's three 2.08.
    assert compute_log_likelihood(rbm, couples) < -4
    for _ in range(400):
        trainer.train_epoch()
    assert compute_log_likelihood(rbm, couples) > -2.5

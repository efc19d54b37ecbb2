"""GroupRBM on synthetic groups, each of which chooses from one of three clusters of items."""

import numpy as np
import pandas as pd
import pytest

from rbmrec import GroupRBM, Groups, Ratings
from rbmrec.nn import multinomial

CLUSTER_COUNT = 3
CLUSTER_SIZE = 20
GROUPS = np.arange(60)
COLD_START_GROUPS = GROUPS[:12]
ACTIVE_GROUPS = GROUPS[12:]
MEMBERS = pd.DataFrame({"group": np.repeat(GROUPS, 2), "user": np.arange(120)})


def sample_choices(ids, clusters, choice_count, first_item=0):
    """Draw `choice_count` items for each of `ids`, from its entry of `clusters` modulo `CLUSTER_COUNT`."""
    rng = np.random.default_rng(first_item)
    offsets = first_item + CLUSTER_SIZE * (np.asarray(clusters) % CLUSTER_COUNT)
    items = [offset + rng.choice(CLUSTER_SIZE, choice_count, replace=False) for offset in offsets]
    return pd.DataFrame({"group": np.repeat(ids, choice_count), "item": np.concatenate(items)})


def fit_model(choices, members=MEMBERS, interactions=None, **settings):
    """By default, each member's history is drawn from the cluster of their group."""
    if interactions is None:
        interactions = sample_choices(MEMBERS["user"], MEMBERS["group"], 8)
    ratings = Ratings.from_arrays(interactions["group"], interactions["item"])
    return GroupRBM(hidden=8, **settings).fit(ratings, Groups.from_frames(members, choices))


def compute_cluster_precision(model, groups):
    """Return the fraction of the top 3 items of `groups` that are in the group's own cluster."""
    recommendations = model.recommend(groups, n=3)
    item_clusters = recommendations["item"] // CLUSTER_SIZE % CLUSTER_COUNT
    return np.mean(item_clusters == recommendations["who"] % CLUSTER_COUNT)


def test_recommend_uses_member_histories_for_cold_start_group_and_party():
    choices = sample_choices(ACTIVE_GROUPS, ACTIVE_GROUPS, 6)
    model = fit_model(choices)
    assert compute_cluster_precision(model, COLD_START_GROUPS) > 0.9
    assert compute_cluster_precision(fit_model(choices, histories=0), COLD_START_GROUPS) < 0.5
    party_scores = model.recommend(party=[0, 1], n=60).set_index("item")["score"]
    group_scores = model.recommend(0, n=60).set_index("item")["score"]
    assert party_scores.to_numpy() == pytest.approx(group_scores[party_scores.index].to_numpy(), abs=1e-5)


def test_recommend_ranks_joint_choices_above_equally_frequent_solo_choices():
    clusters = np.zeros_like(GROUPS)
    joint_choices = sample_choices(GROUPS, clusters, 6)
    solo_choices = sample_choices(GROUPS, clusters, 12, first_item=CLUSTER_SIZE)
    choices = pd.concat([joint_choices, joint_choices, solo_choices])
    assert np.mean(fit_model(choices).recommend(n=3)["item"] < CLUSTER_SIZE) > 0.9
    assert np.mean(fit_model(choices, together=0).recommend(n=3)["item"] < CLUSTER_SIZE) < 0.1


def test_recommend_uses_identity_of_shared_member_without_history():
    members = pd.DataFrame({"group": GROUPS, "user": GROUPS % CLUSTER_COUNT})
    choices = sample_choices(ACTIVE_GROUPS, ACTIVE_GROUPS, 6)
    non_member_history = sample_choices([99], [0], 1)
    with_identities = fit_model(choices, members, non_member_history)
    without_identities = fit_model(choices, members, non_member_history, identities=0)
    assert compute_cluster_precision(with_identities, COLD_START_GROUPS) > 0.9
    assert compute_cluster_precision(without_identities, COLD_START_GROUPS) < 0.5


def test_fit_learns_from_sampled_negatives_and_sampled_rows(monkeypatch):
    monkeypatch.setattr(multinomial, "MAX_ROWS_PER_EPOCH", 90)
    monkeypatch.setattr(multinomial, "BLOCK_SIZE", 8)
    model = fit_model(sample_choices(GROUPS, GROUPS, 6), negatives=5)
    assert compute_cluster_precision(model, GROUPS) > 0.9

"""OneClassRBM and DLGR on synthetic households whose latent factors are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rbmbook.group_protocols import hold_out_choices
from rbmbook.synthetic_groups import generate_households
from rbmrec import DLGR, Groups, InputError, OneClassRBM, Ratings
from rbmrec.data.group_data import GroupData
from rbmrec.data.group_splits import shuffle_choices

SMALL_SETTINGS = {"hidden": 15, "member": 15, "member_gain": 12, "collective": 12}


@pytest.fixture(scope="module")
def households():
    return generate_households(household_count=150, item_count=200)


@pytest.fixture(scope="module")
def split(households):
    return households.split


@pytest.fixture(scope="module")
def model(split):
    return DLGR(**SMALL_SETTINGS).fit(split.ratings, split.groups)


def test_collective_features_recover_latent_factors(model, households):
    features = model.features("collective").to_numpy()
    factors = households.collective_factors
    design_matrix = np.column_stack([features, np.ones(len(features))])
    coefficients = np.linalg.lstsq(design_matrix[::2], factors[::2])[0]
    assert np.mean((design_matrix[1::2] @ coefficients > 0.5) == factors[1::2]) > 0.95
    # Random weights would pass that linear probe. Only training aligns one unit with each factor.
    factor_count = factors.shape[1]
    correlations = np.corrcoef(factors.T, features.T)[:factor_count, factor_count:]
    assert np.abs(correlations).max(axis=1).min() > 0.88


@pytest.mark.parametrize(("household_count", "choice_count"), [(1, 1), (2, 3), (150, 1)])
def test_one_class_rbm_scores_stay_bounded_on_low_variance_data(household_count, choice_count):
    split = generate_households(household_count, item_count=100, choice_count=choice_count).split
    model = OneClassRBM(strategy="average").fit(split.ratings, split.groups)
    assert np.abs(model.recommend(n=100)["score"]).max() < 2


def test_dlgr_outperforms_one_class_rbm_on_synthetic_households(model, split):
    actual_map = split.evaluate(model)["MAP"].mean()
    for decay in (0.1, 0.4, 1):
        baseline = OneClassRBM(hidden=15, decay=decay).fit(split.ratings, split.groups)
        assert actual_map > 1.5 * split.evaluate(baseline)["MAP"].mean()


def test_party_scores_match_cold_start_group(households, split):
    group = int(np.bincount(households.user_households).argmax())
    members = np.flatnonzero(households.user_households == group)
    groups = replace(split.groups, choices=split.groups.choices.query(f"group != {group}"))
    model = DLGR(**SMALL_SETTINGS).fit(split.ratings, groups)
    party_scores = model.recommend(party=members, n=500).set_index("item")["score"]
    group_scores = model.recommend(group, n=500).set_index("item")["score"]
    ratings = split.ratings.to_frame()
    rated_items = ratings.loc[ratings["user"].isin(members), "item"]
    assert set(group_scores.index) - set(party_scores.index) == set(rated_items)
    assert party_scores.to_numpy() == pytest.approx(group_scores[party_scores.index].to_numpy(), abs=1e-5)
    assert np.corrcoef(group_scores, households.household_utility[group, group_scores.index])[0, 1] > 0.5


def count_pairs_in_training_data(ratings, groups, pairs):
    """Return how many of `pairs` are a choice of the `group`, and how many a rating of a `member`."""
    data = GroupData.from_ratings(ratings, groups)
    rows = data.groups.get_indices(pairs["group"])
    columns = data.items.get_indices(pairs["item"])
    matrices = {"group": data.choices, "member": data.members @ data.ratings}
    return {
        source: np.count_nonzero((matrix.toarray()[rows, columns] > 0) & (columns >= 0))
        for source, matrix in matrices.items()
    }


@pytest.mark.parametrize("has_choices", [True, False])
def test_held_out_pairs_leak_through_neither_group_nor_member(has_choices, households, split):
    user_households = households.user_households
    members = pd.DataFrame({"group": user_households, "user": range(len(user_households))})
    members.loc[len(members)] = [1, 0]  # user 0 is in two households
    groups = Groups.from_frames(members, split.groups.choices if has_choices else None)
    pairs = shuffle_choices(split.ratings, groups).query("group < 40")[::2]
    assert min(count_pairs_in_training_data(split.ratings, groups, pairs).values()) > 0.9 * len(pairs)
    holdout = hold_out_choices(split.ratings, groups, pairs)
    assert count_pairs_in_training_data(holdout.ratings, holdout.groups, pairs) == {"group": 0, "member": 0}


def test_fit_without_rating_values_rejects_only_settings_that_need_them(model, split):
    ratings = Ratings.from_frame(split.ratings.to_frame()[["user", "item"]])
    groups = replace(split.groups, choices=split.groups.choices[["group", "item"]])
    actual = DLGR(**SMALL_SETTINGS).fit(ratings, groups).recommend()
    assert_frame_equal(actual, model.recommend(), check_exact=True)
    for settings in ({"strategy": "average"}, {"profile": "ratings"}):
        with pytest.raises(InputError, match="Without them"):
            DLGR(**SMALL_SETTINGS, **settings).fit(ratings, groups)


def test_ratings_profile_recovers_factor_that_only_rating_values_reveal():
    rng = np.random.default_rng(0)
    user_factors = rng.integers(2, size=60)
    users, items = np.nonzero(rng.random((60, 40)) < 0.6)
    ratings = Ratings.from_arrays(users, items, np.where(user_factors[users] == items % 2, 5, 1))
    groups = Groups.from_frames(pd.DataFrame({"group": range(60), "user": range(60)}))
    features = DLGR(**SMALL_SETTINGS, profile="ratings").fit(ratings, groups).features("member").to_numpy()
    first_component = np.linalg.svd(features - features.mean(axis=0)).U[:, 0]
    assert abs(np.corrcoef(first_component, user_factors)[0, 1]) > 0.95


def test_features_have_row_per_user_or_group(model, households):
    user_count = len(households.user_households)
    assert model.features("member").shape == (user_count, 15)
    assert model.features("member").index.name == "user"
    assert model.features("individual").shape == (user_count, model.individual)
    assert model.features().shape == (150, 15)
    assert model.features().index.name == "group"


def test_features_rejects_unknown_layer(model):
    with pytest.raises(InputError, match="no 'average' features"):
        model.features("average")

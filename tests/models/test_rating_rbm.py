"""Georgiev & Nakov's models, from ids to predictions."""

import numpy as np
import pytest
from scipy.special import softmax

from rbmbook.dense import DenseRBM, compute_visible_inputs, infer_hidden
from rbmrec import HybridRBM, ItemRBM, NeighborhoodRBM, Ratings, UserRBM

MODEL_CLASSES = [UserRBM, ItemRBM, HybridRBM, NeighborhoodRBM]
LEVELS = np.arange(1, 6)


def generate_stars():
    """Return a 40 x 30 matrix of synthetic ratings from 1 to 5, with 0 for a missing rating."""
    rng = np.random.default_rng(0)
    utilities = 3 + rng.normal(size=(40, 2)) @ rng.normal(size=(2, 30))
    return np.clip(utilities.round(), 1, 5) * (rng.random(utilities.shape) < 0.5)


STARS = generate_stars()
IS_RATED = STARS > 0
RATINGS = Ratings.from_arrays(*np.nonzero(IS_RATED), STARS[IS_RATED])
ALL_USERS, ALL_ITEMS = np.indices(STARS.shape).reshape(2, -1)


def predict_matrix(model):
    return model.predict(ALL_USERS, ALL_ITEMS).reshape(STARS.shape)


@pytest.mark.parametrize("visible", ["linear", "softmax"])
@pytest.mark.parametrize(
    ("model_class", "sides"), [(UserRBM, ["user"]), (ItemRBM, ["item"]), (HybridRBM, ["user", "item"])]
)
def test_predictions_and_recommendations_match_dense_reconstruction(model_class, sides, visible):
    model = model_class(hidden=5, epochs=60, visible=visible).fit(RATINGS)
    visible_values = STARS if visible == "linear" else np.eye(6)[STARS.astype(int)][..., 1:]
    side_inputs = []
    for side in sides:
        rbm = model.machine(side)
        dense_rbm = DenseRBM(rbm.weights, rbm.visible_bias, rbm.hidden_bias)
        examples = visible_values if side == "user" else visible_values.swapaxes(0, 1)
        hidden_activations = infer_hidden(examples, dense_rbm)
        np.testing.assert_allclose(model.features(side), hidden_activations, atol=1e-5)
        inputs = compute_visible_inputs(hidden_activations, dense_rbm).reshape(examples.shape)
        side_inputs.append(inputs if side == "user" else inputs.swapaxes(0, 1))
    mean_inputs = np.mean(side_inputs, axis=0)
    if visible == "linear":
        expected = np.clip(mean_inputs, 1, 5)
        level_errors = np.abs(mean_inputs[..., None] - LEVELS)
    else:
        probabilities = softmax(mean_inputs, axis=2)
        expected = probabilities @ LEVELS
        level_errors = probabilities @ np.abs(LEVELS[:, None] - LEVELS)

    np.testing.assert_allclose(predict_matrix(model), expected, atol=1e-4)
    actual_levels = model.predict_stars(ALL_USERS, ALL_ITEMS).reshape(STARS.shape)
    assert np.mean(actual_levels == LEVELS[level_errors.argmin(axis=2)]) > 0.995
    recommendations = model.recommend(n=3)
    expected_scores = expected[recommendations["who"], recommendations["item"]]
    np.testing.assert_allclose(recommendations["score"], expected_scores, atol=1e-4)
    max_unseen_scores = np.where(IS_RATED, 0, expected).max(axis=1)
    np.testing.assert_allclose(recommendations.query("rank == 1")["score"], max_unseen_scores, atol=1e-4)


def test_hybrid_with_combine_sum_adds_sides_of_different_sizes():
    model = HybridRBM(hidden=(3, 5), epochs=50, combine="sum").fit(RATINGS)
    user_inputs, item_inputs = (
        model.features(side) @ model.machine(side).weights.T + model.machine(side).visible_bias
        for side in ("user", "item")
    )
    total_inputs = user_inputs + item_inputs.T
    np.testing.assert_allclose(predict_matrix(model), np.clip(total_inputs, 1, 5), atol=1e-4)
    assert total_inputs.mean() == pytest.approx(STARS[IS_RATED].mean(), abs=0.1)
    assert model.features("user").shape == (40, 3)
    assert model.features("item").shape == (30, 5)


@pytest.mark.parametrize(("source", "source_class"), [("item", ItemRBM), ("hybrid", HybridRBM)])
def test_neighborhood_uses_correlations_of_source_reconstruction(source, source_class):
    model = NeighborhoodRBM(hidden=5, epochs=300, source=source).fit(RATINGS)
    reconstruction = source_class(hidden=5, epochs=300).fit(RATINGS).score_items().to_numpy()
    item_means = STARS.sum(axis=0) / IS_RATED.sum(axis=0)
    centered = np.where(IS_RATED, STARS, reconstruction) - item_means
    centered /= np.linalg.norm(centered, axis=0)
    correlations = centered.T @ centered
    deviations = (STARS - item_means) * IS_RATED
    expected = np.clip(item_means + deviations @ correlations / (IS_RATED @ np.abs(correlations)), 1, 5)
    np.testing.assert_allclose(predict_matrix(model), expected, atol=1e-4)


@pytest.mark.parametrize(("slope", "intercept"), [(0.5, 0), (25, -25), (3, -20)])
@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_fit_is_equivariant_to_rating_scale(model_class, slope, intercept):
    rescaled_ratings = Ratings.from_arrays(*np.nonzero(IS_RATED), slope * STARS[IS_RATED] + intercept)
    actual = predict_matrix(model_class(hidden=5, epochs=30).fit(rescaled_ratings))
    expected = slope * predict_matrix(model_class(hidden=5, epochs=30).fit(RATINGS)) + intercept
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_callback_checkpoint_matches_shorter_fit(model_class):
    predictions = {}

    def record_predictions(epoch, checkpoint):
        predictions[epoch] = predict_matrix(checkpoint)

    model_class(hidden=5, epochs=40).fit(RATINGS, watch=record_predictions, every=20)
    assert list(predictions) == [20, 40]
    for epoch, actual in predictions.items():
        expected = predict_matrix(model_class(hidden=5, epochs=epoch).fit(RATINGS))
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "model",
    [UserRBM(hidden=5), UserRBM(hidden=5, visible="softmax"), NeighborhoodRBM(hidden=5, neighbors=9)],
    ids=["user-linear", "user-softmax", "neighborhood"],
)
def test_recommend_for_history_of_known_user_matches_that_user(model):
    model.fit(RATINGS)
    history = {str(item): STARS[7, item] for item in np.flatnonzero(IS_RATED[7])}
    assert model.recommend(history=history)["item"].tolist() == model.recommend(7)["item"].tolist()


def test_predict_falls_back_to_damped_biases(caplog):
    model = UserRBM(hidden=2, epochs=1).fit(Ratings.from_arrays(["a", "b"], ["x", "y"], [1, 5]))
    actual = model.predict(["new", "new", "a"], ["new", "y", "new"])
    np.testing.assert_allclose(actual, [3, 3 + 2 / 6, 3 - (2 - 2 / 6) / 6])
    assert "3 of 3" in caplog.text

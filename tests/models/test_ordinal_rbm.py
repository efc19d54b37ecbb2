"""OrdinalRBM on synthetic ratings whose ground truth is known."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

from rbmrec import InputError, OrdinalRBM, Ratings
from rbmrec.evaluation.metrics import compute_mae, compute_rmse


class Dataset(NamedTuple):
    train: Ratings
    test_users: np.ndarray
    test_items: np.ndarray
    test_values: np.ndarray


def generate_dataset(signal_scale, noise_std, is_discrete):
    """Return 120 x 80 ratings with two latent factors: a third for training, and the rest for testing."""
    rng = np.random.default_rng(0)
    values = signal_scale * rng.normal(size=(120, 2)) @ rng.normal(size=(2, 80))
    values += rng.normal(3, noise_std, values.shape)
    if is_discrete:
        values = np.clip(np.rint(values), 1, 5)
    is_train = rng.random(values.shape) < 1 / 3
    train = Ratings.from_arrays(*np.nonzero(is_train), values[is_train])
    return Dataset(train, *np.nonzero(~is_train), values[~is_train])


CONTINUOUS = generate_dataset(signal_scale=1, noise_std=0.2, is_discrete=False)
DISCRETE = generate_dataset(signal_scale=0.7, noise_std=0.6, is_discrete=True)
PURE_NOISE = generate_dataset(signal_scale=0, noise_std=1, is_discrete=True)


@cache
def fit_model(ratings, **settings):
    return OrdinalRBM(hidden=12, **settings).fit(ratings)


def predict_test_set(dataset, **settings):
    return fit_model(dataset.train, **settings).predict(dataset.test_users, dataset.test_items)


def test_adaptive_decay_reduces_error_on_low_noise_data():
    adaptive_rmse = compute_rmse(CONTINUOUS.test_values, predict_test_set(CONTINUOUS))
    fixed_rmse = compute_rmse(CONTINUOUS.test_values, predict_test_set(CONTINUOUS, adapt=False))
    assert adaptive_rmse < 0.9 * fixed_rmse
    assert adaptive_rmse < 0.45 * CONTINUOUS.test_values.std()


def test_adaptive_decay_reduces_overfitting_on_pure_noise():
    adaptive_predictions = predict_test_set(PURE_NOISE, decay=0.2, adapt=True)
    fixed_predictions = predict_test_set(PURE_NOISE, decay=0.2, adapt=False)
    assert adaptive_predictions.std() < 0.7 * fixed_predictions.std()


def test_predictions_are_mean_and_median_of_probabilities():
    train, users, items, _ = DISCRETE
    model = fit_model(train)
    probabilities = model.probabilities(users, items)
    levels = np.arange(1, 6)
    assert list(probabilities) == list(levels)
    np.testing.assert_allclose(model.predict(users, items), probabilities @ levels, atol=1e-4)
    expected_errors = probabilities.to_numpy() @ np.abs(levels[:, None] - levels)
    np.testing.assert_array_equal(model.predict_stars(users, items), levels[expected_errors.argmin(axis=1)])


def test_probabilities_are_calibrated():
    train, users, items, values = DISCRETE
    probabilities = fit_model(train).probabilities(users, items).to_numpy()
    is_true_level = values[:, None] == np.arange(1, 6)
    is_likely = probabilities > 0.4
    assert probabilities[is_likely].mean() == pytest.approx(is_true_level[is_likely].mean(), abs=0.06)


def test_probabilities_fall_back_to_level_frequencies():
    train = DISCRETE.train
    expected = np.unique_counts(train.values).counts / len(train)
    np.testing.assert_allclose(fit_model(train).probabilities("nobody", 0).iloc[0], expected)


def test_predict_stars_interpolates_within_quantized_levels():
    train, users, items, values = CONTINUOUS
    medians = fit_model(train).predict_stars(users, items)
    assert len(set(medians)) > 500
    assert np.isin(medians, train.values).all()
    assert compute_mae(values, medians) < 1.15 * compute_mae(values, predict_test_set(CONTINUOUS))


@cache
def generate_clustered_ratings(has_values):
    """Users 0 to 29 choose among items 0 to 19, and the others among 20 to 39. All dislike the odd items."""
    users, items = np.nonzero(np.random.default_rng(0).random((60, 20)) < 0.4)
    values = 5 - 4 * (items % 2) if has_values else None
    return Ratings.from_arrays(users, items + 20 * (users >= 30), values)


def test_recommend_returns_items_that_user_would_choose_and_like():
    recommendations = fit_model(generate_clustered_ratings(has_values=True)).recommend(n=2)
    assert ((recommendations["item"] >= 20) == (recommendations["who"] >= 30)).mean() > 0.95
    assert (recommendations["item"] % 2 == 0).mean() > 0.95


def test_recommend_for_history_of_known_user_matches_that_user():
    ratings = generate_clustered_ratings(has_values=True)
    model = fit_model(ratings)
    actual = model.recommend(history=ratings.to_frame().query("user == 7"), n=5)
    np.testing.assert_allclose(actual["score"], model.recommend(7, n=5)["score"], atol=1e-5)


@pytest.mark.parametrize("history", [[21, 22, 25], {21: 80, 22: 0, 25: 100}], ids=str)
def test_model_without_rating_values_recommends_for_history(history):
    model = fit_model(generate_clustered_ratings(has_values=False))
    assert (model.recommend(history=history, n=5)["item"] >= 20).all()


@pytest.mark.parametrize("method", ["predict", "predict_stars", "probabilities"])
def test_model_without_rating_values_rejects_prediction(method):
    model = fit_model(generate_clustered_ratings(has_values=False))
    with pytest.raises(InputError, match="without rating values"):
        getattr(model, method)(0, 0)

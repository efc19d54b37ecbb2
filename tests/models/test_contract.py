"""The contract of every model, tested on the synthetic film club in `examples/`."""

import copy
import os
import pickle
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rbmrec import InputError, load
from rbmrec.linalg.sparsity import SparsityPattern
from rbmrec.linalg.threads import limit_threads
from rbmrec.models.registry import MODEL_REGISTRY, get_model_class
from rbmrec.nn.optimizers import iterate_arrays
from support.example_models import (
    CHOICES,
    GROUP_MODELS,
    MEMBERS,
    RATING_MODELS,
    RATINGS,
    build_fit_arguments,
    create_model,
    fit_model,
    get_fitted_model,
    parametrize_all_models,
    parametrize_group_models,
    parametrize_rating_models,
)
from support.model_outputs import collect_outputs

HISTORY_MODELS = ["ordinal", "user", "neighborhood"]
PARTY_MODELS = ["group", "dlgr"]
DIVERGENT_RATE = 1e30


def parse_frame(text):
    """Parse CSV text whose lines are separated by spaces."""
    header, *rows = (line.split(",") for line in text.split())
    return pd.DataFrame(rows, columns=header)


def assert_outputs_equal(actual, expected):
    """Assert that two results of `collect_outputs` are bitwise equal."""
    assert actual.keys() == expected.keys()
    for query, expected_output in expected.items():
        if isinstance(expected_output, pd.DataFrame):
            assert_frame_equal(actual[query], expected_output, check_exact=True, obj=query)
        else:
            np.testing.assert_array_equal(actual[query], expected_output, err_msg=query)


def assert_models_equal(actual, expected):
    """Assert that two fitted models have equal settings, and bitwise equal results for every query."""
    assert repr(actual) == repr(expected)
    assert_frame_equal(actual.recommend(), expected.recommend(), check_exact=True)
    assert_outputs_equal(collect_outputs(actual), collect_outputs(expected))


def build_refit_arguments(name):
    """Return arguments of `fit` whose users, items and ratings all differ from the club's."""
    ratings = RATINGS.query("user != 'ann' and item != 101")
    return build_fit_arguments(name, ratings.assign(rating=12 - 2 * ratings["rating"]), choices=None)


# Recommendations and scores


@parametrize_all_models
def test_recommend_lists_all_unseen_items_by_descending_score(name):
    model = get_fitted_model(name)
    recommendations = model.recommend(n=1000)
    interactions = CHOICES.groupby("group") if name in GROUP_MODELS else RATINGS.groupby("user")
    seen_items = interactions["item"].agg(set)
    assert list(recommendations) == ["who", "rank", "item", "score"]
    assert set(recommendations["who"]) == set(seen_items.index)
    assert np.isfinite(recommendations["score"]).all()
    for query_id, rows in recommendations.groupby("who"):
        assert sorted(rows["item"]) == sorted(set(RATINGS["item"]) - seen_items[query_id])
        assert rows["rank"].tolist() == list(range(1, len(rows) + 1))
        assert rows["score"].is_monotonic_decreasing
    np.testing.assert_allclose(model.recommend(query_id, n=3)["score"], rows["score"][:3], atol=1e-4)


@parametrize_all_models
def test_score_items_orders_items_as_recommend_does(name):
    model = get_fitted_model(name)
    scores = model.score_items()
    for query_id, rows in model.recommend(n=1000).groupby("who"):
        ranked_scores = scores.loc[query_id, rows["item"]]
        assert ranked_scores.is_monotonic_decreasing
        assert ranked_scores.iloc[0] > ranked_scores.iloc[-1]


@parametrize_all_models
def test_score_items_returns_row_per_query_id_and_column_per_item(name):
    model = get_fitted_model(name)
    all_scores = model.score_items()
    assert all_scores.index.tolist() == model.who.labels.tolist()
    assert all_scores.columns.tolist() == sorted(set(RATINGS["item"]))
    assert np.isfinite(all_scores.to_numpy()).all()
    query_ids = model.who.labels[[2, 0, 2]].tolist()
    assert_frame_equal(model.score_items(query_ids), all_scores.loc[query_ids], atol=1e-4)
    assert_frame_equal(model.score_items(query_ids[0]), all_scores.loc[query_ids[:1]], atol=1e-4)


@parametrize_all_models
@pytest.mark.parametrize("method", ["recommend", "score_items"])
def test_query_rejects_unknown_id_and_names_parameter(name, method):
    parameter = "party" if name in GROUP_MODELS else "history"
    with pytest.raises(InputError, match=f"'nobody'.*`{parameter}`"):
        getattr(get_fitted_model(name), method)("nobody")


@parametrize_all_models
@pytest.mark.parametrize("method", ["recommend", "score_items"])
def test_query_rejects_unfitted_model(name, method):
    with pytest.raises(InputError, match="not been fitted"):
        getattr(get_model_class(name)(), method)()


# Capabilities


@parametrize_all_models
def test_model_class_declares_capabilities(name):
    assert get_model_class(name).supports_history is (name in HISTORY_MODELS)
    assert get_model_class(name).supports_party is (name in PARTY_MODELS)


@parametrize_all_models
@pytest.mark.parametrize(
    ("parameter", "query", "suggested_model"),
    [
        ("history", {101: 5, 132: 1}, "ordinal"),
        ("history", [101], "ordinal"),
        ("party", ["ann", "dee"], "group"),
    ],
    ids=["rated-history", "unrated-history", "party"],
)
def test_recommend_agrees_with_declared_capability(name, parameter, query, suggested_model):
    model = get_fitted_model(name)
    if getattr(model, f"supports_{parameter}"):
        recommendations = model.recommend(n=3, **{parameter: query})
        assert len(recommendations) == 3
        assert np.isfinite(recommendations["score"]).all()
    else:
        with pytest.raises(InputError, match=f"does not support `{parameter}`. The {suggested_model} model"):
            model.recommend(n=3, **{parameter: query})


@parametrize_rating_models
def test_predict_broadcasts_single_id(name):
    predictions = get_fitted_model(name).predict(["ann"] * 3, 103)
    assert predictions.shape == (3,)
    assert np.isfinite(predictions).all()


@parametrize_group_models
@pytest.mark.parametrize("method", ["predict", "predict_stars"])
def test_group_model_rejects_prediction_and_suggests_ordinal_model(name, method):
    with pytest.raises(InputError, match="ordinal model"):
        getattr(get_fitted_model(name), method)(["ann"] * 3, 103)


# Determinism


@parametrize_all_models
def test_fit_depends_on_seed_and_not_on_row_order(name):
    expected = get_fitted_model(name).recommend()
    shuffled_frames = (frame.sample(frac=1, random_state=0) for frame in (RATINGS, MEMBERS, CHOICES))
    assert_frame_equal(fit_model(name, *shuffled_frames).recommend(), expected, check_exact=True)
    assert not fit_model(name, seed=1).recommend().equals(expected)


@pytest.mark.parametrize(
    ("name", "settings"),
    [*((name, {}) for name in MODEL_REGISTRY), ("hybrid", {"visible": "softmax"})],
    ids=str,
)
def test_fit_is_bitwise_independent_of_thread_count(name, settings):
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((300, 2000)) < 0.1)
    ratings = pd.DataFrame({"user": users, "item": items, "rating": rng.integers(1, 6, len(users))})
    members = pd.DataFrame({"group": np.arange(300) // 2, "user": np.arange(300)})
    arguments = build_fit_arguments(name, ratings, members, choices=None)

    def fit_arrays(thread_count):
        with limit_threads(thread_count):
            schedule = SparsityPattern.from_csr(arguments[0].matrix).schedule
            assert len(schedule.partition_offsets) - 1 == thread_count
            model = create_model(name, **settings).fit(*arguments)
            return [*iterate_arrays(model.parameters), model.score_items().to_numpy()]

    expected_arrays = fit_arrays(1)
    for thread_count in (2, 3):
        for actual, expected in zip(fit_arrays(thread_count), expected_arrays, strict=True):
            np.testing.assert_array_equal(actual, expected)


# Refits and callbacks


@parametrize_all_models
def test_refit_with_callback_matches_first_fit(name):
    arguments = build_fit_arguments(name)
    model = create_model(name).fit(*build_refit_arguments(name))
    list_counts = {}

    def record_list_count(epoch, checkpoint):
        list_counts[epoch] = len(checkpoint.recommend(n=1))

    assert model.fit(*arguments, watch=record_list_count, every=2) is model
    assert list_counts == {2: len(model.who), 4: len(model.who)}
    assert_models_equal(model, get_fitted_model(name))
    assert_frame_equal(arguments[0].to_frame(), build_fit_arguments(name)[0].to_frame())
    assert asdict(model) == asdict(create_model(name))


def fit_with_divergence(model, monkeypatch):
    monkeypatch.setattr(model, "rate", DIVERGENT_RATE)
    monkeypatch.setattr(model, "epochs", 12)
    with pytest.raises(InputError, match="diverged"):
        model.fit(*build_refit_arguments(model.name))


def fit_with_invalid_setting(model, monkeypatch):
    monkeypatch.setattr(model, "hidden", 0)
    with pytest.raises(InputError, match="hidden"):
        model.fit(*build_refit_arguments(model.name))


def fit_with_insufficient_memory(model, monkeypatch):
    arguments = build_refit_arguments(model.name)
    monkeypatch.setattr(os, "sysconf", lambda name: 100, raising=False)
    with pytest.raises(InputError, match="needs about .* GB"):
        model.fit(*arguments)


def fit_with_interrupted_epoch(model, monkeypatch):
    create_trainer = model.create_trainer

    def create_interrupted_trainer(data):
        trainer = create_trainer(data)
        train_epoch = trainer.train_epoch

        def train_and_interrupt():
            train_epoch()
            raise KeyboardInterrupt

        trainer.train_epoch = train_and_interrupt
        return trainer

    monkeypatch.setattr(model, "create_trainer", create_interrupted_trainer)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*build_refit_arguments(model.name))


def fit_with_raising_callback(model, monkeypatch):
    def query_and_raise(epoch, checkpoint):
        checkpoint.recommend()  # fills any cache from the checkpoint's parameters
        if epoch == checkpoint.epochs:
            raise RuntimeError("callback failed")

    with pytest.raises(RuntimeError, match="callback failed"):
        model.fit(*build_refit_arguments(model.name), watch=query_and_raise, every=2)


parametrize_failed_fits = pytest.mark.parametrize(
    "run_failed_fit",
    [
        fit_with_divergence,
        fit_with_invalid_setting,
        fit_with_insufficient_memory,
        fit_with_interrupted_epoch,
        fit_with_raising_callback,
    ],
)


@parametrize_all_models
@parametrize_failed_fits
def test_failed_fit_preserves_fitted_model(name, run_failed_fit):
    model = fit_model(name)
    with pytest.MonkeyPatch.context() as monkeypatch:
        run_failed_fit(model, monkeypatch)
    assert_models_equal(model, get_fitted_model(name))


@parametrize_all_models
@parametrize_failed_fits
def test_failed_fit_leaves_unfitted_model_unfitted(name, run_failed_fit):
    model = create_model(name)
    with pytest.MonkeyPatch.context() as monkeypatch:
        run_failed_fit(model, monkeypatch)
    with pytest.raises(InputError, match="not been fitted"):
        model.recommend()
    model.fit(*build_fit_arguments(name))
    assert_frame_equal(model.recommend(), get_fitted_model(name).recommend(), check_exact=True)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [("hybrid", "combine", "sum"), ("neighborhood", "source", "hybrid"), ("group", "histories", 0.0)],
)
def test_failed_fit_with_changed_setting_preserves_outputs(name, setting, value, tmp_path):
    """Queries depend on these settings, so they must use the values of the last successful fit."""
    expected = get_fitted_model(name)
    model = fit_model(name)
    setattr(model, setting, value)
    with pytest.MonkeyPatch.context() as monkeypatch:
        fit_with_divergence(model, monkeypatch)
    model.save(tmp_path / "model.npz")
    for actual in (model, load(tmp_path / "model.npz")):
        assert_frame_equal(actual.recommend(), expected.recommend(), check_exact=True)
        if name in PARTY_MODELS:
            party = ["ann", "dee"]
            assert_frame_equal(actual.recommend(party=party), expected.recommend(party=party))


@pytest.mark.parametrize("every", [0, 1.5, "2", None])
def test_fit_rejects_invalid_callback_interval(every):
    with pytest.raises(InputError, match="every must be"):
        create_model("user").fit(*build_fit_arguments("user"), every=every)


@parametrize_all_models
def test_fit_with_divergent_rate_raises_error_that_names_rate(name):
    with pytest.raises(InputError, match="diverged.*Set a lower rate"):
        fit_model(name, rate=DIVERGENT_RATE, epochs=12)


# Saving and copying


@parametrize_all_models
def test_load_matches_original(name, tmp_path):
    get_fitted_model(name).save(tmp_path / "model.npz")
    assert_models_equal(load(tmp_path / "model.npz"), get_fitted_model(name))


LOAD_SCRIPT = """
import pickle
from pathlib import Path

from rbmrec import load
from support.model_outputs import collect_outputs

for path in Path().glob("*.npz"):
    model = load(path)
    outputs = collect_outputs(model) | {"repr": repr(model), "all lists": model.recommend()}
    path.with_suffix(".pickle").write_bytes(pickle.dumps(outputs))
"""


@pytest.mark.slow
def test_load_in_new_process_matches_original(tmp_path):
    for name in MODEL_REGISTRY:
        get_fitted_model(name).save(tmp_path / f"{name}.npz")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run([sys.executable, "-c", LOAD_SCRIPT], cwd=tmp_path, env=environment, check=True)
    for name in MODEL_REGISTRY:
        model = get_fitted_model(name)
        expected = collect_outputs(model) | {"repr": repr(model), "all lists": model.recommend()}
        assert_outputs_equal(pickle.loads((tmp_path / f"{name}.pickle").read_bytes()), expected)


def copy_by_pickle(model):
    return pickle.loads(pickle.dumps(model))


parametrize_copy_functions = pytest.mark.parametrize("copy_model", [copy_by_pickle, copy.deepcopy])


@parametrize_all_models
@parametrize_copy_functions
def test_copy_of_fitted_model_matches_original_and_shares_no_array(name, copy_model):
    original = fit_model(name)
    assert_models_equal(copy_model(original), original)
    copied = copy_model(original)  # the queries above have filled the original's caches
    assert_models_equal(copied, original)
    array_pairs = zip(iterate_arrays(copied.parameters), iterate_arrays(original.parameters), strict=True)
    assert not any(np.shares_memory(*pair) for pair in array_pairs)


@parametrize_all_models
@parametrize_copy_functions
def test_copy_of_unfitted_model_fits_independently(name, copy_model):
    original = create_model(name)
    assert_models_equal(copy_model(original).fit(*build_fit_arguments(name)), get_fitted_model(name))
    with pytest.raises(InputError, match="not been fitted"):
        original.recommend()


# Ids, scales and edge cases of the data


@parametrize_all_models
def test_fit_treats_numbers_and_their_text_as_same_ids(name):
    model = fit_model(name, RATINGS.astype({"item": str}), MEMBERS, CHOICES.astype({"item": float}))
    reference = get_fitted_model(name)
    assert_frame_equal(model.recommend(), reference.recommend().astype({"item": str}), check_dtype=False)
    if name in RATING_MODELS:
        assert model.predict("ann", 103) == model.predict("ann", "103") == reference.predict("ann", "103")


@parametrize_rating_models
@pytest.mark.parametrize(("low", "step"), [(-2, 1), (0, 25), (0.5, 0.5)])
def test_predict_is_equivariant_to_rating_scale(name, low, step):
    def rescale_stars(stars):
        return low + step * (stars - 1)

    model = fit_model(name, RATINGS.assign(rating=rescale_stars(RATINGS["rating"])))
    actual = model.predict(RATINGS["user"], 103)
    expected = rescale_stars(get_fitted_model(name).predict(RATINGS["user"], 103))
    np.testing.assert_allclose(actual, expected, atol=0.01 * step)
    assert set(model.predict_stars(RATINGS["user"], 103)) <= set(rescale_stars(np.arange(1, 6)))
    assert low <= actual.min() <= actual.max() <= rescale_stars(5)


@parametrize_rating_models
def test_predict_falls_back_and_warns_for_unknown_ids(name, caplog):
    model = get_fitted_model(name)
    item_means = RATINGS.groupby("item")["rating"].mean()
    best_item = item_means.idxmax()
    predictions = model.predict(
        ["new", "new", "new", "ann"], [best_item, 999, item_means.idxmin(), best_item]
    )
    assert predictions[0] > predictions[1] > predictions[2]
    assert predictions[1] == pytest.approx(RATINGS["rating"].mean())
    assert "3 of 4" in caplog.text
    assert model.predict([], []).shape == (0,)


@parametrize_group_models
def test_recommend_serves_cold_start_groups_and_members(name):
    new_members = parse_frame("group,user no-choices,ann no-choices,no-ratings no-data,no-ratings")
    model = fit_model(name, members=pd.concat([MEMBERS, new_members]))
    recommendations = model.recommend(["no-choices", "no-data"], n=5)
    assert len(recommendations) == 10
    assert np.isfinite(recommendations["score"]).all()
    assert (recommendations.groupby("who")["score"].nunique() > 1).all()


@parametrize_group_models
def test_fit_needs_neither_choices_nor_rating_values(name):
    model = fit_model(name, RATINGS[["user", "item"]], choices=None)
    rated_items = RATINGS.merge(MEMBERS).query("group == 'smiths'")["item"]
    assert set(model.recommend("smiths", n=100)["item"]) == set(RATINGS["item"]) - set(rated_items)


@parametrize_group_models
def test_fit_accepts_partly_rated_choices(name):
    choices = CHOICES.assign(rating=CHOICES["rating"].where(CHOICES.index % 3 == 0))
    assert np.isfinite(fit_model(name, choices=choices).recommend()["score"]).all()


@parametrize_all_models
@pytest.mark.parametrize(
    ("rows", "unseen_items"), [("a,x,4", []), ("a,x,4 b,x,4 b,y,4", ["y"]), ("a,x,0 b,y,1 c,y,0", ["y"])]
)
def test_fit_on_minimal_data_gives_valid_results(name, rows, unseen_items):
    ratings = parse_frame(f"user,item,rating {rows}")
    model = fit_model(name, ratings, parse_frame("group,user a,a"), choices=None)
    recommendations = model.recommend("a", n=10)
    assert recommendations["item"].tolist() == unseen_items
    assert np.isfinite(recommendations["score"]).all()
    if name in RATING_MODELS:
        values = ratings["rating"].astype(float)
        assert values.min() <= model.predict("a", "y")[0] <= values.max()

"""`evaluate`, on a test set and by cross-validation."""

import numpy as np
import pandas as pd
import pytest

from rbmrec import InputError, Ratings, UserRBM, evaluate
from rbmrec.evaluation.metrics import compute_rmse
from rbmrec.models.group import GroupModel
from rbmrec.models.rating import RatingModel
from support.example_models import CHOICES, MEMBERS, RATINGS, build_fit_arguments, create_model, fit_model


def compute_ndcg_at_10(recommended_items, relevant_items):
    gains = 1 / np.log2(np.arange(10) + 2)
    is_hit = np.isin(recommended_items, relevant_items)
    return gains[: len(recommended_items)][is_hit].sum() / gains[: len(relevant_items)].sum()


def record_fit_calls(monkeypatch, model_class):
    """Return a list that receives the positional arguments of each call of `model_class.fit`."""
    calls = []
    original_fit = model_class.fit

    def record_and_fit(model, *arguments):
        calls.append(arguments)
        return original_fit(model, *arguments)

    monkeypatch.setattr(model_class, "fit", record_and_fit)
    return calls


def collect_group_item_pairs(frame):
    return set(zip(frame["group"], frame["item"]))


def test_evaluate_on_test_set_matches_predict_and_recommend(caplog):
    unknown_pairs = pd.DataFrame({"user": ["new", "ann"], "item": [101, 999], "rating": [1, 5]})
    test = pd.concat([RATINGS[::7], unknown_pairs])
    report = evaluate(create_model("user"), Ratings.from_frame(RATINGS), test=test).set_index("model")
    assert f"also in the training data: {len(test) - 2}." in caplog.text

    train = RATINGS.drop(RATINGS.index[::7])
    model = fit_model("user", train)
    relevant_items = test[test["rating"] >= train["rating"].mean()].groupby("user")["item"]
    ndcg_values = [compute_ndcg_at_10(model.recommend(user)["item"], items) for user, items in relevant_items]
    expected = {
        "MAE": np.abs(model.predict_stars(test["user"], test["item"]) - test["rating"]).mean(),
        "RMSE": ((model.predict(test["user"], test["item"]) - test["rating"]) ** 2).mean() ** 0.5,
        "NDCG@10": np.mean(ndcg_values),
        "tested": len(test),
        "fallbacks": 2,
    }
    assert report.loc["user"].to_dict() == pytest.approx(expected)
    assert report.loc["baseline", "RMSE"] < compute_rmse(test["rating"], train["rating"].mean())


def test_evaluate_leaves_model_argument_unfitted():
    model = create_model("user")
    evaluate(model, Ratings.from_frame(RATINGS), test=RATINGS[::7])
    with pytest.raises(InputError, match="not been fitted"):
        model.recommend()


def test_evaluate_ranks_by_popularity_for_baseline_and_unknown_user():
    train = Ratings.from_arrays(list("abcabc"), list("xxxyyz"), [3, 4, 5, 3, 4, 5])
    report = evaluate(create_model("user"), train, test=Ratings.from_arrays(["new"], ["y"], [5]))
    assert report["NDCG@10"].tolist() == pytest.approx([1 / np.log2(3)] * 2)


def test_evaluate_holds_out_each_rating_once(monkeypatch):
    calls = record_fit_calls(monkeypatch, RatingModel)
    report = evaluate(create_model("user"), Ratings.from_frame(RATINGS), folds=3)
    training_counts = pd.concat([train.to_frame() for (train,) in calls]).value_counts()
    assert len(training_counts) == len(RATINGS)
    assert (training_counts == 2).all()
    assert (report["tested"] == len(RATINGS)).all()
    assert (report["RMSE_sd"] > 0).all()


def test_evaluate_removes_held_out_choice_from_group_and_members(monkeypatch):
    calls = record_fit_calls(monkeypatch, GroupModel)
    all_pairs = collect_group_item_pairs(CHOICES)
    report = evaluate(create_model("one-class"), *build_fit_arguments("one-class"), folds=2)
    assert (report["tested"] == len(all_pairs)).all()
    assert len(calls) == 2
    for ratings, groups in calls:
        held_out_pairs = all_pairs - collect_group_item_pairs(groups.choices)
        assert len(held_out_pairs) == len(all_pairs) / 2
        assert not held_out_pairs & collect_group_item_pairs(ratings.to_frame().merge(MEMBERS))


def test_evaluate_counts_unknown_group_as_fallback():
    test = pd.concat([CHOICES[:1], CHOICES[:1].assign(group="new")])
    report = evaluate(create_model("one-class"), *build_fit_arguments("one-class"), test=test)
    assert report["tested"].tolist() == [2, 2]
    assert report["fallbacks"].tolist() == [1, 1]


def test_evaluate_rejects_insufficient_data():
    single_rating = Ratings.from_arrays(["a"], ["x"], [4])
    with pytest.raises(InputError, match="Cannot make 5 folds"):
        evaluate(UserRBM(), single_rating)
    with pytest.raises(InputError, match="nothing is left"):
        evaluate(UserRBM(), single_rating, test=single_rating)

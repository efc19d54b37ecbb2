# %% [markdown]
# # OrdinalRBM on other kinds of data
#
# Do the defaults hold away from MovieLens? Each kind of data is split at random, four to one. OrdinalRBM runs
# with and without adapting its decays, beside the damped mean and beside myFM, which infers its own
# regularisation. This page shows a small run, and {doc}`../beyond/ordinal-peers` reads the full one.

# %% tags=["parameters"]
kinds = ["a club's worth"]
models = ["baseline", "OrdinalRBM"]
seed = 1
output = "_build/results"

# %%
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbmbook.display import display_table
from rbmbook.experiment import Experiment, build_task_grid
from rbmbook.rating_evaluation import (
    RATING_BASELINES,
    compute_errors,
    get_library_names,
)
from rbmrec import OrdinalRBM, Ratings
from rbmrec.data import public
from rbmrec.data.splits import split_holdout

experiment = Experiment("ordinal-other", globals())

# %% [markdown]
# The first three are real: CAMRa's members, a twentieth of MovieLens 1M, and 60 users of 100K with its most
# rated films. The other four are synthetic: offsets, hidden factors and normal noise. "Dense" and "little noise"
# are continuous.


# %%
class SyntheticSpec(NamedTuple):
    shape: tuple[int, int]  # (user_count, item_count)
    density: float
    rank: int
    noise_std: float
    signal_scale: float = 1.0
    half_stars: bool = False


SYNTHETIC_SPECS = {
    "dense": SyntheticSpec((1000, 100), density=0.7, rank=8, noise_std=1.0),
    "half stars": SyntheticSpec(
        (800, 600),
        density=0.08,
        rank=6,
        noise_std=0.8,
        half_stars=True,
    ),
    "little noise": SyntheticSpec(
        (500, 300),
        density=0.15,
        rank=4,
        noise_std=0.3,
    ),
    "pure noise": SyntheticSpec(
        (1000, 800),
        density=0.04,
        rank=1,
        noise_std=1.5,
        signal_scale=0.0,
        half_stars=True,
    ),
}


def generate_ratings(spec, rng):
    user_count, item_count = spec.shape
    users, items = np.nonzero(rng.random(spec.shape) < spec.density)
    user_factors = rng.normal(size=(user_count, spec.rank))
    item_factors = rng.normal(size=(spec.rank, item_count))
    user_bias = rng.normal(0, 0.7, (user_count, 1))
    item_bias = rng.normal(0, 0.5, item_count)
    interactions = user_factors @ item_factors / np.sqrt(spec.rank)
    utility = interactions + user_bias + item_bias
    noise = rng.normal(0, spec.noise_std, len(users))
    values = spec.signal_scale * utility[users, items] + noise
    if spec.half_stars:
        values = np.clip(np.rint(7 + 1.3 * values) / 2, 0.5, 5)
    return Ratings.from_arrays(users, items, values)


def build_dataset(kind):
    rng = np.random.default_rng(seed)
    if kind == "0 to 100":
        return Ratings.from_frame(public.group_files("camra2011").user_train)
    if kind == "very sparse":
        _, subsample = split_holdout(public.movielens("1m"), 0.05, seed)
        return subsample
    if kind == "a club's worth":
        ratings = public.movielens("100k")
        sampled_users = rng.choice(len(ratings.users), 60, replace=False)
        is_sampled = np.isin(ratings.user_indices, sampled_users)
        is_popular = np.bincount(ratings.item_indices) >= 150
        return ratings.select(is_sampled & is_popular[ratings.item_indices])
    return generate_ratings(SYNTHETIC_SPECS[kind], rng)


def create_model(name):
    if name in RATING_BASELINES:
        settings = {"rank": 10, "sweeps": 100} if name == "myFM" else {}
        return RATING_BASELINES[name](**settings)
    return OrdinalRBM(adapt=name == "OrdinalRBM", seed=seed)


def evaluate_model(kind, model):
    train, test = split_holdout(build_dataset(kind), 0.2, seed)
    errors = compute_errors(create_model(model).fit(train), test)
    return {"kind": kind, "model": model, "ratings": len(train)} | errors


tasks = build_task_grid(kind=kinds, model=models)
scores = pd.DataFrame(experiment.run_tasks(evaluate_model, tasks))
baseline_rmse = scores.groupby("kind")["rmse"].transform("first")
scores["relative"] = scores["rmse"] / baseline_rmse
result = experiment.save_result(
    {"scores": scores},
    keys=["kind", "model"],
    tolerance={"relative": 0.02},
    libraries=get_library_names(models),
)
display_table(scores)

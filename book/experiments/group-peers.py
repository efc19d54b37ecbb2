# %% [markdown]
# # GroupRBM beside today's group models
#
# All models meet the same splits. GroupRBM and DLGR have their defaults, and each peer has the settings that
# {doc}`the search <group-search>` chose for that protocol. Under the rules `joint` and `any`, a fold is one of
# CAMRa's five hold-outs. The sampled protocols have one published split each, so there a fold is a seed.
#
# This page shows a small run; {doc}`../beyond/group-peers` reads the stored full one.

# %% tags=["parameters"]
models = ["GroupRBM", "popularity"]
protocols = ["mafengwo"]
folds = [0]
shorter = []  # further epoch counts for GroupRBM, under the joint rule
seed = 0
output = "_build/results"

# %%
import time

import pandas as pd

from rbmbook.display import display_table
from rbmbook.experiment import Experiment, build_task_grid
from rbmbook.group_comparison import (
    PRIMARY_METRICS,
    STOCHASTIC_MODELS,
    fit_model,
    load_split,
)
from rbmbook.group_protocols import HOLDOUT_RULES
from rbmbook.results import read_stored_result
from rbmbook.statistics import compute_cluster_bootstrap_interval

experiment = Experiment("group-peers", globals())
best = read_stored_result("group-search")["best"].query("model != 'GroupRBM'")
tuned_settings = best.set_index(["model", "protocol"])["settings"].to_dict()

# %% [markdown]
# A sampled protocol is scored three ways: on the `clean` pairs, which are nowhere in training; on `all` pairs,
# with the items that a group has chosen ranked last; and on all pairs with those items `unmoved`.


# %%
def evaluate_model(model, protocol, fold, settings):
    """Return the metrics of each group or, if sampled, of each test pair."""
    split = load_split(protocol, fold)
    start_time = time.process_time()
    scorer = fit_model(model, split, seed + fold, **settings)
    scorer.score_items(split.groups.ids.labels)  # the time includes scoring
    seconds = time.process_time() - start_time
    metrics = {"all": split.evaluate(scorer)}
    if split.negatives is not None:
        is_leaked = split.find_leaks().any(axis=1).to_numpy()
        metrics["clean"] = metrics["all"][~is_leaked]
        metrics["unmoved"] = split.evaluate(scorer, rank_seen_last=False)
    return (
        pd.concat(metrics, names=["pairs"])
        .reset_index()
        .assign(model=model, protocol=protocol, fold=fold, seconds=seconds)
    )


def is_redundant(model, protocol, fold):
    """Return whether the task would repeat the scores of another task."""
    if model == "EASE with members" and protocol != "mafengwo":
        return True  # no user of CAMRa is in two groups
    depends_on_fold = protocol in HOLDOUT_RULES or model in STOCHASTIC_MODELS
    return not depends_on_fold and fold != folds[0]


tasks = [
    task | {"settings": tuned_settings.get((task["model"], task["protocol"]), {})}
    for task in build_task_grid(model=models, protocol=protocols, fold=folds)
    if not is_redundant(**task)
]
metrics = pd.concat(experiment.run_tasks(evaluate_model, tasks))
keys = ["model", "protocol", "pairs", "fold"]
scores = metrics.drop(columns="group").groupby(keys, as_index=False).mean()

curve_tasks = build_task_grid(
    model=["GroupRBM"],
    protocol=["joint"],
    fold=folds,
    settings=build_task_grid(epochs=shorter),
)
curve_metrics = experiment.run_tasks(evaluate_model, curve_tasks)
curve = pd.DataFrame(
    {"fold": task["fold"], **task["settings"], **frame[["MAP", "seconds"]].mean()}
    for task, frame in zip(curve_tasks, curve_metrics, strict=True)
)

# %% [markdown]
# GroupRBM's lead over each model gets a 95% interval from redrawing the groups. Seeds are averaged first.


# %%
def pivot_by_model(rows, protocol):
    """Return the primary metric, with a column for each model."""
    index = ["group", "fold"]
    if protocol not in HOLDOUT_RULES:
        # Each fold is a seed on the same pairs, and the pivot averages them.
        pair_indices = rows.groupby(["model", "fold"]).cumcount()
        rows = rows.assign(pair_index=pair_indices, fold=0)
        index.append("pair_index")
    return rows.pivot_table(PRIMARY_METRICS[protocol], index, "model")


paired_differences = []
compared_metrics = metrics.query("pairs != 'unmoved'")
for (protocol, pairs), rows in compared_metrics.groupby(["protocol", "pairs"]):
    table = pivot_by_model(rows, protocol)
    if "GroupRBM" not in table:
        continue
    for model in table.columns.drop("GroupRBM"):
        differences = table["GroupRBM"] - table[model]
        interval = compute_cluster_bootstrap_interval(differences)
        row = {"protocol": protocol, "pairs": pairs, "model": model}
        paired_differences.append(row | interval._asdict())

# %% [markdown]
# Last, how many test pairs training already holds, through the group or through a member.


# %%
def count_leaks(protocol):
    leaks = load_split(protocol, fold=0).find_leaks()
    clean_count = (~leaks.any(axis=1)).sum()
    return {"pairs": len(leaks), **leaks.sum(), "clean": clean_count}


sampled_protocols = [name for name in protocols if name not in HOLDOUT_RULES]
result = experiment.save_result(
    {
        "scores": scores,
        "leads": pd.DataFrame(paired_differences),
        "curve": curve,
        "leaks": {name: count_leaks(name) for name in sampled_protocols},
    },
    keys=[*keys, "epochs"],
    tolerance={"MAP": 0.015, "NDCG@10": 0.015},
    libraries=["implicit"],
)
means = scores.groupby(["model", "protocol", "pairs"])[["MAP", "NDCG@10"]].mean()
display_table(means)

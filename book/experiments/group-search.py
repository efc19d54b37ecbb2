# %% [markdown]
# # Settings for GroupRBM and its peers
#
# Every candidate setting is scored on validation splits that hold no test pair. A peer gets its best candidate
# for each protocol. GroupRBM gets one for all four, which is its default: the candidate with the best mean share of
# each protocol's top score. Its three decays differ by about as much as two seeds do.
#
# Each model has nine candidates on the same folds.
#
# This page shows a small run; {doc}`../beyond/group-peers` reads the stored full one.

# %% tags=["parameters"]
models = ["EASE"]
protocols = ["mafengwo"]
folds = [0]
candidates = 3
seed = 0
output = "_build/results"

# %%
from dataclasses import replace

import pandas as pd

from rbmbook.display import display_table
from rbmbook.experiment import Experiment, build_task_grid
from rbmbook.group_comparison import PRIMARY_METRICS, fit_model, load_split

experiment = Experiment("group-search", globals())

GROUP_RBM_CANDIDATES = build_task_grid(
    decay=[0.4, 0.55, 0.8],
    together=[1, 2, 3],
)
CAMRA_CANDIDATES = {
    "GroupRBM": GROUP_RBM_CANDIDATES,
    "EASE": build_task_grid(
        penalty=[300, 500, 750, 1000, 1300, 1700, 2200, 3000, 5000],
    ),
    "ALS": build_task_grid(
        factors=[64],
        alpha=[1, 2, 4],
        regularization=[25, 40, 65],
    ),
}
MAFENGWO_CANDIDATES = {
    "GroupRBM": GROUP_RBM_CANDIDATES,
    "EASE": build_task_grid(penalty=[3, 10, 30, 60, 100, 200, 400, 1000, 3000]),
    "EASE with members": build_task_grid(
        penalty=[30, 100, 300],
        identities=[0.25, 0.5, 1],
    ),
    "ALS": build_task_grid(
        factors=[128],
        alpha=[10, 25, 60],
        regularization=[40, 80, 160],
    ),
}

# %% [markdown]
# CAMRa's sampled validation split is the any-choice one with negatives added, so one fit serves both.


# %%
def get_candidates(model, protocol):
    """Return the first `candidates` settings of the model's search space."""
    space = MAFENGWO_CANDIDATES if protocol == "mafengwo" else CAMRA_CANDIDATES
    return space.get(model, [])[:candidates]


def evaluate_candidate(protocol, **task):
    """Return a row for each protocol that the fit is evaluated under."""
    split = load_split(protocol, task["fold"], validation=True)
    scorer = fit_model(task["model"], split, seed, **task["settings"])
    splits = {protocol: split}
    if protocol == "camra2011":
        splits["any"] = replace(split, negatives=None)
    rows = []
    for name, validation_split in splits.items():
        metric = validation_split.evaluate(scorer)[PRIMARY_METRICS[name]]
        score = metric.groupby("group").mean().mean()
        rows.append(task | {"protocol": name, "score": score})
    return rows


tasks = []
for task in build_task_grid(model=models, protocol=protocols, fold=folds):
    candidate_settings = get_candidates(task["model"], task["protocol"])
    for index, settings in enumerate(candidate_settings):
        tasks.append(task | {"candidate": index, "settings": settings})
task_rows = experiment.run_tasks(evaluate_candidate, tasks)
scores = pd.DataFrame([row for rows in task_rows for row in rows])

# %%
search_keys = ["model", "protocol"]
by_candidate = scores.groupby([*search_keys, "candidate"], as_index=False)
means = by_candidate.agg({"score": "mean", "settings": "first"})
max_scores = means.groupby(search_keys)["score"].transform("max")
means["relative_score"] = means["score"] / max_scores

# GroupRBM has one setting for all protocols, so its scores are averaged.
is_group_rbm = means["model"] == "GroupRBM"
group_rbm_scores = means[is_group_rbm].groupby("candidate")["relative_score"]
means.loc[is_group_rbm, "relative_score"] = group_rbm_scores.transform("mean")
best_indices = means.groupby(search_keys)["relative_score"].idxmax()
best = means.loc[best_indices].drop(columns=["relative_score", "candidate"])

result = experiment.save_result(
    {"scores": scores, "best": best.rename(columns={"score": "validation"})},
    keys=["model", "protocol", "fold", "candidate"],
    tolerance={"score": 0.015},
    libraries=["implicit"],
)
display_table(best.astype({"settings": str}))

# %% [markdown]
# # From DLGR to GroupRBM, one idea a step
#
# Each step switches on one more idea. The two ends have their defaults. The steps between get the weight decay
# that does best on a validation split of CAMRa and one of Mafengwo. There are three tests: CAMRa's joint
# hold-outs; the same for every second household, with all its choices taken out of training (`idle`); and
# Mafengwo's sampled protocol, where a fold is a seed.
#
# This page shows a small run; {doc}`../beyond/group` reads the stored full one.

# %% tags=["parameters"]
steps = [1, 7]
protocols = ["mafengwo"]
folds = [0]
decays = [0.4]
seed = 0
output = "_build/results"

# %%
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from rbmbook.display import display_table
from rbmbook.experiment import Experiment, build_task_grid
from rbmbook.group_comparison import PRIMARY_METRICS, fit_model, load_split

experiment = Experiment("group-ladder", globals())


class AblationStep(NamedTuple):
    label: str
    setting: str | None = None  # it is 0 in all earlier steps


# "counts" changes the training data. The others are settings of GroupRBM.
ABLATION_STEPS = [
    AblationStep("DLGR"),
    AblationStep("predict held-back choices"),
    AblationStep("+ dropout", "dropout"),
    AblationStep("+ counts as input", "counts"),
    AblationStep("+ joint choices count more", "together"),
    AblationStep("+ members as cases", "solo"),
    AblationStep("+ members' histories", "histories"),
    AblationStep("+ members' identities", "identities"),
]


# %%
def replace_choices(split, choices):
    return replace(split, groups=replace(split.groups, choices=choices))


def build_cold_start_split(split):
    """Test only the groups with even ids, and train without their choices."""
    choices = split.groups.choices
    is_cold_start = choices["group"] % 2 == 0
    return replace(
        replace_choices(split, choices[~is_cold_start]),
        test=split.test.query("group % 2 == 0"),
        ignored=choices[is_cold_start],  # no candidates, as for other groups
    )


def evaluate_step(step, protocol, fold, validation=False, **settings):
    """Return the primary metric of the model at the index `step`."""
    base_protocol = "joint" if protocol == "idle" else protocol
    split = load_split(base_protocol, fold, validation)
    if protocol == "idle":
        split = build_cold_start_split(split)
    if step == 0:
        model = fit_model("DLGR", split, seed + fold, **settings)
    else:
        settings |= {later.setting: 0 for later in ABLATION_STEPS[step + 1 :]}
        if settings.pop("counts", 1) == 0:
            choices = split.groups.choices.drop_duplicates(["group", "item"])
            split = replace_choices(split, choices)
        model = fit_model("GroupRBM", split, seed + fold, **settings)
    return split.evaluate(model)[PRIMARY_METRICS[base_protocol]].mean()


def evaluate_tasks(tasks):
    scores = experiment.run_tasks(evaluate_step, tasks)
    return pd.DataFrame(tasks).assign(score=scores)


def tune_decay(tuned_steps):
    """Return each step's decay with the best mean relative validation score."""
    if not tuned_steps:
        return {}
    tasks = build_task_grid(
        step=tuned_steps,
        protocol=[name for name in protocols if name != "idle"] or protocols,
        fold=[0],
        validation=[True],
        decay=decays,
    )
    trials = evaluate_tasks(tasks)
    max_scores = trials.groupby(["step", "protocol"])["score"].transform("max")
    trials["relative_score"] = trials["score"] / max_scores
    mean_scores = trials.pivot_table("relative_score", "step", "decay")
    return mean_scores.idxmax(axis=1).to_dict()


last_step = len(ABLATION_STEPS) - 1
best_decays = tune_decay([step for step in steps if 0 < step < last_step])
tasks = build_task_grid(step=steps, protocol=protocols, fold=folds)
for task in tasks:
    if task["step"] in best_decays:
        task["decay"] = best_decays[task["step"]]

scores = evaluate_tasks(tasks)
labels = [ABLATION_STEPS[step].label for step in scores["step"]]
scores.insert(1, "idea", labels)
result = experiment.save_result(
    {"scores": scores},
    keys=["step", "protocol", "fold"],
    tolerance={"score": 0.015},
)
display_table(scores.pivot_table("score", "idea", "protocol", sort=False))

# %% [markdown]
# # OrdinalRBM against today's rating models
#
# How well, and how soon, does each model predict the test ratings? The peers take the settings that
# {doc}`the search <ordinal-search>` chose, and OrdinalRBM its defaults. The runs go one by one, so that their
# times can be compared. This page shows a small run, and {doc}`../beyond/ordinal-peers` reads the full one.

# %% tags=["parameters"]
runs = {"100k": {"folds": [0], "peers": ["baseline"]}}
settings = {"epochs": 10}
seed = 0
output = "_build/results"

# %%
import pandas as pd

from rbmbook.display import display_table
from rbmbook.experiment import Experiment, build_task_grid
from rbmbook.rating_evaluation import get_library_names, measure_learning_curve
from rbmbook.results import read_stored_result

experiment = Experiment("ordinal-peers", globals())
best_settings = read_stored_result("ordinal-search")["best"]

# %% [markdown]
# A time covers all of training, from ratings in memory. OrdinalRBM's includes the machine that makes its lists,
# which the peers have no match for, and leaves out compiling, which happens once on a computer. It is scored
# every fifth epoch, with the clock stopped.


# %%
def benchmark_model(dataset, model, fold):
    baseline_settings = best_settings[dataset].get(model, {})
    model_settings = settings if model == "OrdinalRBM" else baseline_settings
    rows = measure_learning_curve(dataset, model, fold, model_settings, seed)
    return pd.DataFrame(rows)


tasks = []
for dataset, run in runs.items():
    models = [*run["peers"], "OrdinalRBM"]
    tasks += build_task_grid(dataset=[dataset], fold=run["folds"], model=models)
curves = pd.concat(experiment.run_tasks(benchmark_model, tasks))
run_keys = ["dataset", "model", "fold"]
scores = curves.drop_duplicates(run_keys, keep="last").drop(columns="epoch")
result = experiment.save_result(
    {"scores": scores, "curves": curves},
    keys=[*run_keys, "epoch"],
    tolerance={"mae": 0.008, "rmse": 0.005},
    libraries=get_library_names(scores["model"]),
)
display_table(scores)

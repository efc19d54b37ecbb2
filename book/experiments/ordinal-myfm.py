# %% [markdown]
# # OrdinalRBM against myFM on 1M
#
# myFM is the strongest peer, and takes minutes on one fold of MovieLens 1M, so that race is an experiment of its
# own. Both models are timed in the same run, as in {doc}`ordinal-peers`. This page shows a small run on 100K,
# and {doc}`../beyond/ordinal-peers` reads the full one.

# %% tags=["parameters"]
dataset = "100k"
folds = [0]
models = ["myFM", "OrdinalRBM"]
rank = 4
sweeps = 10
settings = {"epochs": 10}
seed = 0
output = "_build/results"

# %%
import pandas as pd

from rbmbook.display import display_table
from rbmbook.experiment import Experiment, build_task_grid
from rbmbook.rating_evaluation import get_library_names, measure_learning_curve

experiment = Experiment("ordinal-myfm", globals())


# %%
def benchmark_model(model, fold):
    myfm_settings = {"rank": rank, "sweeps": sweeps}
    model_settings = settings if model == "OrdinalRBM" else myfm_settings
    rows = measure_learning_curve(dataset, model, fold, model_settings, seed)
    return pd.DataFrame(rows)


tasks = build_task_grid(fold=folds, model=models)
curves = pd.concat(experiment.run_tasks(benchmark_model, tasks))
last_checkpoints = curves.drop_duplicates(["model", "fold"], keep="last")
scores = last_checkpoints.drop(columns="epoch")
result = experiment.save_result(
    {"scores": scores, "curves": curves},
    keys=["model", "fold", "epoch"],
    tolerance={"mae": 0.008, "rmse": 0.005},
    libraries=get_library_names(models),
)
display_table(scores)

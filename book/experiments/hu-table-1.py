# %% [markdown]
# # Hu et al.'s Table 1: the size of CAMRa2011
#
# The public files are counted and set beside the paper's training set. The last two counts describe our stand-in
# for its evaluation set, which is not public.

# %% tags=["parameters"]
folds = [0]
seed = 0
output = "_build/results"

# %%
import numpy as np
import pandas as pd

from rbmbook.display import display_table
from rbmbook.experiment import Experiment
from rbmbook.group_protocols import load_camra, load_camra_holdout
from rbmrec.data.group_data import GroupData

experiment = Experiment("hu-table-1", globals())

# %%
ratings, groups = load_camra()
data = GroupData.from_ratings(ratings, groups)
test_sets = [load_camra_holdout(fold).test for fold in folds]
tested_group_counts = [test["group"].nunique() for test in test_sets]
rater_counts = data.choices.data
item_count = len(data.items)
counts = {
    "households": len(data.groups),
    "users": len(data.users),
    "movies": item_count,
    "ratings": len(groups.choices),
    "ratings that name the member": len(ratings),
    "choices": data.choices.nnz,
    "user density": len(groups.choices) / (len(data.users) * item_count),
    "group density": data.choices.nnz / (len(data.groups) * item_count),
    "raters a choice": rater_counts.mean(),
    "share rated once": np.mean(rater_counts == 1),
    "lowest rating": groups.choices["rating"].min(),
    "highest rating": groups.choices["rating"].max(),
    "smallest household": data.group_sizes.min(),
    "largest household": data.group_sizes.max(),
    "households of more than two": np.sum(data.group_sizes > 2),
    "held-out choices": np.mean([len(test) for test in test_sets]),
    "held-out households": np.mean(tested_group_counts),
}
rows = pd.DataFrame({"count": counts.keys(), "value": map(float, counts.values())})
result = experiment.save_result(
    {"counts": counts, "rows": rows},
    keys=["count"],
    tolerance={"value": 1e-6},
)
display_table(rows.assign(value=rows["value"].map("{:,.6g}".format)))

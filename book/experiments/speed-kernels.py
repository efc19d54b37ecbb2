# %% [markdown]
# # Speed: the kernels and their baselines
#
# Four benchmarks on one fold of MovieLens: a hybrid epoch against the dense NumPy transcription, softmax against
# linear units, top-ten lists against implicit, and predictions against Surprise. The implementations are
# interleaved in one process, and NumPy runs on the BLAS kernel that it picks for the CPU. A last measurement
# finds how fast the cores can read memory of each size, which is what bounds a kernel.
#
# This page shows a small run on synthetic ratings. {doc}`../beyond/speed` reads the stored one.

# %% tags=["parameters"]
dataset = "synthetic"  # or "100k", "1m"
hidden = 7  # for each side of the hybrid
rounds = 1
kilobytes = [32, 512]  # read by each thread in the bandwidth test
seed = 0
output = "_build/results"

# %%
import warnings
from functools import partial

import numba
import numpy as np
import pandas as pd
import surprise
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from rbmbook import dense
from rbmbook.benchmark import measure_interleaved, measure_seconds
from rbmbook.display import display_table
from rbmbook.experiment import Experiment
from rbmbook.synthetic_ratings import generate_long_tailed_ratings
from rbmrec import HybridRBM, Ratings
from rbmrec.data import public
from rbmrec.data.splits import split_holdout
from rbmrec.linalg.arrays import allocate_aligned
from rbmrec.linalg.products import multiply_sparse_dense
from rbmrec.linalg.simd import load_row, multiply_add, store_row
from rbmrec.linalg.sparsity import SparsityPattern
from rbmrec.linalg.threads import (
    claim_partition,
    get_partition,
    get_thread_count,
    run_parallel,
)
from rbmrec.nn.optimizers import MomentumSettings
from rbmrec.nn.rbm import RBM, RBMTrainer, Side
from rbmrec.nn.units import LinearUnits, SoftmaxUnits

experiment = Experiment("speed-kernels", globals())
if dataset == "synthetic":
    frame = generate_long_tailed_ratings(200, 150, 5000, seed)
    train, test = split_holdout(Ratings.from_frame(frame), 0.2, seed)
else:
    train, test = public.movielens_folds(dataset)[0]
pattern = SparsityPattern(train.user_indices, train.item_indices, train.shape)
pattern, order = pattern.sort_by_tile()
rating_values = train.values[order].astype(np.float32)
timing_rows = []


def run_benchmark(name, actions, call_count=1):
    warmup_seconds = 0.15 if rounds > 1 else 0
    timing_rows.extend(
        {
            "race": name,
            "who": timing.name,
            "round": timing.round_index,
            "seconds": timing.seconds,
        }
        for timing in measure_interleaved(actions, rounds, call_count, warmup_seconds)
    )


# %% [markdown]
# ## An epoch
#
# Both hybrids start from the same weights, and must still agree after their first epoch.

# %%
SETTINGS = MomentumSettings(learning_rate=0.05, momentum=0.6, weight_decay=0.0002)


def create_trainer(side_patterns, units):
    rng = np.random.default_rng(seed)
    sides = []
    for side_pattern in side_patterns:
        rbm = RBM.initialize_parameters(side_pattern.shape[1], hidden, units, rng)
        sides.append(Side(rbm, side_pattern))
    values = rating_values
    if isinstance(units, SoftmaxUnits):
        values = units.encode_one_hot(rating_values.astype(int) - 1)
    return RBMTrainer(sides, values, SETTINGS)


trainer = create_trainer([pattern, pattern.T], LinearUnits())
user_rbm = trainer.sides[0].rbm
dense_ratings = np.zeros(train.shape, np.float32)
dense_ratings[train.user_indices, train.item_indices] = train.values
mask = (dense_ratings > 0).astype(np.float32)
dense_user, dense_item = (
    dense.DenseRBM(rbm.weights.copy(), rbm.visible_bias.copy(), rbm.hidden_bias.copy())
    for rbm, _ in trainer.sides
)
dense_parameters = [*dense_user, *dense_item]
velocities = [np.zeros_like(parameter) for parameter in dense_parameters]


def train_dense_epoch():
    gradients = dense.compute_hybrid_cd_gradients(dense_ratings, mask, dense_user, dense_item)
    dense.apply_momentum_update(
        dense_parameters,
        velocities,
        [*gradients.user, *gradients.item],
        SETTINGS.learning_rate,
        SETTINGS.momentum,
        SETTINGS.weight_decay,
    )


trainer.train_epoch()
train_dense_epoch()
assert np.allclose(dense_user.weights, user_rbm.weights, atol=1e-4)
assert dense_user.weights.dtype == np.float32
epoch_actions = {"dense NumPy": train_dense_epoch, "rbmrec": trainer.train_epoch}
run_benchmark("epoch", epoch_actions, call_count=3)

weights = user_rbm.packed_weights
coordinates = (pattern.rows, pattern.columns)
sparse_ratings = sparse.csr_array((rating_values, coordinates), pattern.shape)
spmm_actions = {
    "SciPy": lambda: sparse_ratings @ weights,
    "rbmrec": lambda: multiply_sparse_dense(pattern, rating_values, weights),
}
run_benchmark("pass", spmm_actions, call_count=3)

patterns_by_model = {
    "user": [pattern],
    "item": [pattern.T],
    "hybrid": [pattern, pattern.T],
}
for name, side_patterns in patterns_by_model.items():
    unit_actions = {
        "softmax": create_trainer(side_patterns, SoftmaxUnits(5)).train_epoch,
        "linear": create_trainer(side_patterns, LinearUnits()).train_epoch,
    }
    run_benchmark(name, unit_actions, call_count=3)

# %% [markdown]
# ## Lists and predictions
#
# The baselines get as many factors as the hybrid has hidden units on both sides. How long a model was trained does
# not change the cost of a query, so all train for one epoch. implicit runs both ways: with BLAS on one thread,
# as it advises, and on all.

# %%
model = HybridRBM(hidden=hidden, epochs=1, seed=seed).fit(train)
interactions = sparse.csr_matrix(mask)
with warnings.catch_warnings(action="ignore"):
    als = AlternatingLeastSquares(2 * hidden, iterations=1, random_state=seed)
    als.fit(interactions, show_progress=False)


def recommend_with_implicit(blas_thread_count):
    with threadpool_limits(blas_thread_count, "blas"):
        als.recommend(np.arange(len(mask)), interactions, N=10)


recommendation_actions = {
    "implicit, one BLAS thread": partial(recommend_with_implicit, 1),
    "implicit": partial(recommend_with_implicit, None),
    "rbmrec": model.recommend,
}
run_benchmark("top ten", recommendation_actions)

reader = surprise.Reader(rating_scale=(1, 5))
surprise_data = surprise.Dataset.load_from_df(train.to_frame(), reader)
svd = surprise.SVD(2 * hidden, n_epochs=1, random_state=seed)
svd.fit(surprise_data.build_full_trainset())
test_frame = test.to_frame()
test_triples = list(test_frame.itertuples(index=False, name=None))
prediction_actions = {
    "Surprise": lambda: svd.test(test_triples),
    "rbmrec": lambda: model.predict(test_frame["user"], test_frame["item"]),
}
run_benchmark("predict", prediction_actions)

# %% [markdown]
# ## Memory bandwidth
#
# Each thread of the package's pool sums its own block of rows, from start to end and over and over. No access
# pattern is easier to read.

# %%
ROW_WIDTH = 96  # so that the sum fits 12 of AVX2's 16 vector registers
KILOBYTES_PER_CALL = 2**19  # that each thread reads, at least


@numba.njit(nogil=True)
def sum_rows(task, blocks, repeat_count, ones, sums):
    while claim_partition(task):
        for block_index in get_partition(task):
            block = blocks[block_index]
            total = load_row(sums, block_index, ROW_WIDTH)
            for _ in range(repeat_count):
                for row_index in range(len(block)):
                    row = load_row(block, row_index, ROW_WIDTH)
                    total = multiply_add(ones, 0, row, total)
            store_row(sums, block_index, total)


def measure_bandwidth(block_kilobytes, thread_count):
    """Return the gigabytes a second that all threads read, in the fastest call."""
    row_count = 1024 * block_kilobytes // (4 * ROW_WIDTH)
    matrix = allocate_aligned(thread_count * row_count, ROW_WIDTH, np.ones)
    blocks = matrix.reshape(thread_count, row_count, ROW_WIDTH)
    repeat_count = 1 + KILOBYTES_PER_CALL // block_kilobytes
    ones = np.ones(1, np.float32)
    sums = allocate_aligned(thread_count, ROW_WIDTH)
    offsets = np.arange(thread_count + 1)

    def read_blocks():
        run_parallel(sum_rows, offsets, blocks, repeat_count, ones, sums)

    read_blocks()
    assert (sums == repeat_count * row_count).all()
    seconds = min(measure_seconds(read_blocks) for _ in range(rounds))
    return blocks.nbytes * repeat_count / seconds / 1e9


thread_count = get_thread_count()
bandwidths = [measure_bandwidth(size, thread_count) for size in kilobytes]

# %%
timings = pd.DataFrame(timing_rows)
blas_libraries = [info for info in threadpool_info() if info["user_api"] == "blas"]
result_values = {
    "races": timings,
    "bandwidth": pd.DataFrame({"kilobytes": kilobytes, "gigabytes_a_second": bandwidths}),
    "sizes": {
        "entries": len(train),
        "shape": train.shape,
        "width": weights.shape[1],
        "pairs": len(test),
    },
    "threads": thread_count,
    "blas": [info.get("architecture") for info in blas_libraries[:1]],
}
experiment.save_result(result_values, libraries=["implicit", "scikit-surprise"])
median_seconds = timings.groupby(["race", "who"], sort=False)["seconds"].median()
display_table((1000 * median_seconds).reset_index(name="milliseconds"))

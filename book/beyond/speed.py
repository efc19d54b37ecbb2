# %% [markdown]
# # The kernels
#
# *The equations are matrix products. Why not leave them to NumPy?*
#
# Because almost all of the matrix is missing. A dense product does the same work for a missing rating as for a
# known one, and a mask then throws that work away. This page derives the three loops that visit the known
# ratings alone, and measures how near they come to what the machine can do, and what their threads cost on a busy
# host. Whole models are timed in {doc}`scaling`.

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rbmbook.display import (
    BLACK,
    BLUE,
    GREY,
    LIGHT_GREY,
    ORANGE,
    display_figure,
    display_markdown,
    display_table,
    glue,
)
from rbmbook.results import read_stored_result
from rbmbook.teaching import display_source
from rbmrec.linalg.arrays import allocate_aligned, pad_columns
from rbmrec.linalg.products import (
    build_spmm_kernel,
    multiply_sampled_dense,
    multiply_sparse_dense,
    multiply_sparse_dense_by_channel,
)
from rbmrec.linalg.sparsity import SparsityPattern

kernel_result = read_stored_result("speed-kernels")
seconds = kernel_result["races"].pivot(index="round", columns=["race", "who"], values="seconds")
sizes = kernel_result["sizes"]

# %% [markdown]
# ## Three products
#
# An epoch of one RBM needs its hidden inputs, its visible inputs and its gradient. With the mask $o_{ui}$
# written out, and leaving the biases aside, they are
#
# $$
# \begin{aligned}
# y_u &= \sum_{i:\, o_{ui} = 1} v_{ui} \, W_i, \\
# x_{ui} &= h_u \cdot W_i \quad \text{where } o_{ui} = 1, \\
# G_i &= \sum_{u:\, o_{ui} = 1} v_{ui} \, h_u.
# \end{aligned}
# $$ (speed-products)
#
# Here $W_i$ is row $i$ of the weights, and $h_u$ holds user $u$'s hidden probabilities. Each line does one
# thing for each known rating: it fetches one row of $F$ numbers and multiplies by it. Call that a **pass**.
# The first is a sparse-dense matrix product (SpMM), `multiply_sparse_dense`. The second is a sampled
# dense-dense product (SDDMM), `multiply_sampled_dense`. The third, `multiply_sparse_dense_by_channel`, is an SpMM
# on the transposed pattern.

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6.4, 2.7))
axes.set_aspect("equal")
axes.set_axis_off()
RATED_ITEMS = [[0, 4], [2], [1, 3, 5], [0, 3]]
HIGHLIGHTED_USER = 2


def draw_matrix(x, y, shape, cell_colors, label):
    for row, column in np.ndindex(shape):
        color = cell_colors.get((row, column), "none")
        axes.add_patch(plt.Rectangle((x + column, y - row), 1, 1, fc=color, ec=GREY, lw=0.6))
    axes.text(x + shape[1] / 2, 1.3, label, ha="center", va="bottom", color=BLACK)


rating_colors = {
    (user, item): BLUE if user == HIGHLIGHTED_USER else LIGHT_GREY
    for user, items in enumerate(RATED_ITEMS)
    for item in items
}
weight_colors = {(item, unit): BLUE for item in RATED_ITEMS[HIGHLIGHTED_USER] for unit in range(4)}
input_colors = {(HIGHLIGHTED_USER, unit): ORANGE for unit in range(4)}
draw_matrix(0, -1, (4, 6), rating_colors, "ratings $v$")
draw_matrix(8, 0, (6, 4), weight_colors, "weights $W$")
draw_matrix(14, -1, (4, 4), input_colors, "inputs $y$")
axes.text(7, -2, "×", ha="center", va="center", size=16)
axes.text(13, -2, "=", ha="center", va="center", size=16)
axes.set(xlim=(-0.2, 18.2), ylim=(-5.2, 2.2))
display_figure(
    figure,
    alt="A sparse matrix times a dense one. One user's three ratings pick three rows of the dense matrix, which add up to one row of the result.",
    caption="The third user has rated three films, so that user's hidden input takes three rows of the weights.",
)

# %% [markdown]
# The kernels give what the dense products give. Their dense operands are padded with zeros to a multiple of 16 columns.

# %%
rng = np.random.default_rng(0)
mask = rng.random((30, 20)) < 0.2
v = mask * rng.integers(1, 6, mask.shape)
W = pad_columns(rng.normal(size=(20, 5)))
h = pad_columns(rng.random((30, 5)))
pattern = SparsityPattern(*np.nonzero(mask), mask.shape)

y = multiply_sparse_dense(pattern, v[mask], W)
x = multiply_sampled_dense(pattern, h, W)
G = multiply_sparse_dense_by_channel(pattern.T, v[mask], h)
assert np.allclose(y, v @ W, atol=1e-4)
assert np.allclose(x, (h @ W.T)[mask], atol=1e-4)
assert np.allclose(G, v.T @ h, atol=1e-4)

# %% [markdown]
# ## The loop
#
# This is the whole kernel of both SpMMs. Numba compiles it once for each width.

# %% tags=["hide-input"]
display_source(build_spmm_kernel)

# %% [markdown]
# Five choices make it quick.
#
# - **The width is a constant.** `total` is a single value that the compiler keeps in vector registers, if the CPU
#   has enough, so a rating costs a few loads and multiply-adds, and no result is written until the segment ends.
#   No instruction set is named: the compiler uses the registers that it finds.
# - **A row is a whole number of cache lines.** Sixteen floats fill one 64-byte line. The first spare column
#   holds the visible bias, opposite a hidden unit that is always 1, so the bias and its gradient cost no pass.
# - **The columns come in tiles.** A *segment* is one user's ratings within one tile of about a thousand items.
#   A thread finishes its segments in one tile before it moves on, so that slice of $W$ can stay in the cache.
# - **Values are prefetched.** One array of values serves the pattern and its transpose, through `value_indices`.
#   The loop asks for each value well before it needs it.
# - **Each row has one writer.** The rows are split into *partitions* of equal work, and one thread claims each.
#   So the sums need no locks, and the first paper's models train to the same bits on any number of threads.
#   Models that also call BLAS agree to rounding.
#
# ## Side by side
#
# One CD-1 epoch of one RBM is five passes: the data's hidden input, the reconstruction, its hidden input,
# and the two halves of the gradient. The hybrid makes ten. The baselines below ran in turns in one process, on a
# fold of MovieLens 1M with {glue:text}`rating_count` training ratings and {glue:text}`hidden_size` hidden units a side
# ({glue:text}`hardware`; {doc}`the experiment <../experiments/speed-kernels>`).

# %% tags=["remove-cell"]
glue(
    rating_count=sizes["entries"],
    hidden_size=kernel_result.settings["hidden"],
    hardware=kernel_result.hardware,
)


# %% tags=["hide-input"]
def format_ratio(numerators, denominators):
    ratios = numerators / denominators
    return f"{ratios.median():.1f} ({ratios.min():.1f}–{ratios.max():.1f})"


def compare_with_baseline(task, benchmark):
    """Compare rbmrec with the fastest other implementation in `benchmark`."""
    rbmrec_seconds = seconds[benchmark, "rbmrec"]
    baseline = seconds[benchmark].drop(columns="rbmrec").median().idxmin()
    baseline_seconds = seconds[benchmark, baseline]
    return {
        "task": task,
        "baseline": baseline.split(",")[0],
        "its ms": 1000 * baseline_seconds.median(),
        "our ms": 1000 * rbmrec_seconds.median(),
        "times faster": format_ratio(baseline_seconds, rbmrec_seconds),
    }


benchmarks_by_task = {
    "one pass": "pass",
    "a hybrid epoch": "epoch",
    "top ten for every user": "top ten",
    f"{sizes['pairs']:,} predictions": "predict",
}
display_table(
    pd.DataFrame(compare_with_baseline(task, benchmark) for task, benchmark in benchmarks_by_task.items()),
    digits=1,
    caption=f"Medians of {len(seconds)} rounds, with the ratio's range. Dense NumPy is the book's float32 "
    f"transcription on OpenBLAS's {kernel_result['blas'][0]} kernel. Our lists and predictions include looking up the ids.",
)

# %% [markdown]
# A softmax unit has five rows of weights, one for each level, and here it costs {glue:text}`softmax_cost` times as
# much as a linear one. Two things save work. An observed rating picks a single row. And where the loop runs item
# by item, all five of an item's rows stay at hand while each user's row is fetched once.

# %% tags=["hide-input"]
MODEL_LABELS = {"user": "U-RBM", "item": "I-RBM", "hybrid": "UI-RBM"}
display_table(
    pd.DataFrame(
        {
            "model": label,
            "linear ms": 1000 * seconds[name, "linear"].median(),
            "softmax ms": 1000 * seconds[name, "softmax"].median(),
            "ratio": format_ratio(seconds[name, "softmax"], seconds[name, "linear"]),
        }
        for name, label in MODEL_LABELS.items()
    ),
    digits=1,
    caption="One epoch at equal width. Each benchmark ran apart, so compare times only within a row.",
)

# %% tags=["remove-cell"]
softmax_costs = [(seconds[name, "softmax"] / seconds[name, "linear"]).median() for name in MODEL_LABELS]
glue(softmax_cost=f"{min(softmax_costs):.1f} to {max(softmax_costs):.1f}")

# %% [markdown]
# ## How near the limit?
#
# A pass does one multiply-add for each number that it fetches, so the rate of fetching bounds its speed. It reads
# {glue:text}`row_bytes` bytes for each rating, or {glue:text}`pass_megabytes` MB in all. The curve below is the rate at
# which these cores read memory from start to end, the easiest order there is.

# %% tags=["hide-input"]
TILE_WIDTH = 1024
PASSES_PER_EPOCH = 10
bandwidth = kernel_result["bandwidth"].set_index("kilobytes")["gigabytes_a_second"]
row_bytes = 4 * sizes["width"]
pass_bytes = sizes["entries"] * row_bytes
pass_bandwidth = pass_bytes / seconds["pass", "rbmrec"].median() / 1e9
epoch_bandwidth = PASSES_PER_EPOCH * pass_bytes / seconds["epoch", "rbmrec"].median() / 1e9
tile_kilobytes = TILE_WIDTH * row_bytes / 1024
sequential_bandwidth = np.interp(np.log(tile_kilobytes), np.log(bandwidth.index), bandwidth)

figure, axes = plt.subplots()
point_style = {"markersize": 7, "linestyle": "none"}
axes.plot(bandwidth, color=GREY, marker="o", label="reading in order")
axes.plot(tile_kilobytes, pass_bandwidth, color=BLUE, marker="D", label="one pass", **point_style)
axes.plot(
    tile_kilobytes, epoch_bandwidth, color=ORANGE, marker="s", label="a whole hybrid epoch", **point_style
)
axes.set(
    xscale="log",
    ylim=(0, None),
    xlabel="memory that each thread reads (KiB)",
    ylabel="GB a second, all threads",
)
axes.xaxis.set_major_formatter("{x:,.0f}")
axes.legend()
display_figure(
    figure,
    alt=f"Read bandwidth against the size of the data. At the size of one tile it is {sequential_bandwidth:.0f} GB "
    f"a second, beside {pass_bandwidth:.0f} for one pass and {epoch_bandwidth:.0f} for a whole epoch.",
    caption="Each step down is a cache that the data has outgrown. The kernels are placed at the size of one tile.",
)

# %% tags=["remove-cell"]
glue(
    row_bytes=row_bytes,
    pass_megabytes=round(pass_bytes / 1e6),
    pass_fraction=f"{pass_bandwidth / sequential_bandwidth:.0%}",
    epoch_fraction=f"{epoch_bandwidth / sequential_bandwidth:.0%}",
)

# %% [markdown]
# A pass fetches its rows out of order, and reaches {glue:text}`pass_fraction` of that rate. A whole epoch reaches
# {glue:text}`epoch_fraction`: it also computes the logistic function and the update, and each of its passes starts
# with a matrix that another has just written. To go beyond the curve, one would have to fetch fewer bytes.
#
# ## Threads on a busy host
#
# A fit makes thousands of short kernel calls. If each call waited for all its threads, one thread that the
# operating system had set aside for another process would stall the rest every time. So the kernels run on the
# package's own thread pool, in which the calling thread claims partitions too, and never waits for a worker that
# has not started. A thread with nothing to do spins briefly, and then sleeps.
#
# {doc}`The experiment <../experiments/speed-threads>` times default fits with no variable set and with
# `NUMBA_NUM_THREADS=1`, on an idle host and while one busy loop runs for each core.

# %% tags=["hide-input"]
TARGET_RATIO = 1.5
thread_result = read_stored_result("speed-threads")
fits = thread_result["fits"]
fit_seconds = fits.pivot_table("seconds", ["input", "model"], ["host", "setting"], "median", sort=False)
round_counts = fits.groupby(["input", "model"], sort=False)["round"].nunique()
thread_table = round_counts.to_frame("rounds")
for host in "idle", "busy":
    thread_table[f"{host} ms"] = 1000 * fit_seconds[host, "default"]
    thread_table[f"{host} ratio"] = fit_seconds[host, "default"] / fit_seconds[host, "one thread"]
display_table(
    thread_table,
    digits={"idle ms": 0, "idle ratio": 2, "busy ms": 0, "busy ratio": 2},
    caption=f"A fit with the default of {fits['thread_count'].max()} threads, and its time divided by that of one "
    f"thread under the same load. Medians over the rounds ({thread_result.hardware}).",
)

busy_ratios = thread_table["busy ratio"]
worst_input, worst_model = busy_ratios.idxmax()
display_markdown(
    f"The target on the busy host is at most {TARGET_RATIO} times the one-thread time. It is met in "
    f"{(busy_ratios <= TARGET_RATIO).sum()} of {len(busy_ratios)} cases. The largest ratio is "
    f"{busy_ratios.max():.2f}, for the {worst_model} model on {worst_input}."
)

# %% [markdown]
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: exercise
# How many times fewer multiplications does a pass make than the dense product, on this fold? Why need the
# measured gain of an epoch not be the same?
# :::

# %% tags=["solution"]
user_count, item_count = sizes["shape"]
multiplication_ratio = user_count * item_count / sizes["entries"]
speedup = (seconds["epoch", "dense NumPy"] / seconds["epoch", "rbmrec"]).median()
display_markdown(
    f"{multiplication_ratio:.0f} times fewer, and an epoch is {speedup:.0f} "
    "times faster. A dense product reuses each number that it fetches, so its "
    "arithmetic runs at full speed. A pass uses each number once."
)

# %% [markdown]
# :::{admonition} Exercise 2
# :class: exercise
# Which of 63, 64 and 79 hidden units cost the same?
# :::

# %% tags=["solution"]
widths = {size: allocate_aligned(1, size + 1).shape[1] for size in (63, 64, 79)}
assert widths[63] < widths[64] == widths[79]
print(f"The bias takes one more column, so the widths are {widths}.")

# %% [markdown]
# :::{admonition} Exercise 3
# :class: exercise
# Use two kernels to compute the gradient of $\tfrac12 \sum o_{ui} (h_u \cdot W_i - v_{ui})^2$ with respect
# to $W$, which is the step of matrix factorisation.
# :::

# %% tags=["solution"]
errors = multiply_sampled_dense(pattern, h, W) - v[mask]
gradient = multiply_sparse_dense(pattern.T, errors, h)
assert np.allclose(gradient, (mask * (h @ W.T - v)).T @ h, atol=1e-3)
print("One SDDMM and one SpMM give the dense gradient.")

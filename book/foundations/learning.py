# %% [markdown]
# # Learning by contrastive divergence
#
# *How do we find the weights, when we cannot even compute a probability?*
#
# We want the machine that gives the data the highest probability, or **likelihood**. This page derives its
# gradient, finds that half of it is out of reach, and measures what is lost by the usual short cut.

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit as sig
from scipy.special import log_expit, log_softmax
from sklearn.neural_network import BernoulliRBM

from rbmbook import dense
from rbmbook.dense import DenseRBM
from rbmbook.diagram import connect_layers, create_canvas, draw_layer
from rbmbook.display import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY_BLUE,
    display_figure,
    display_table,
)
from rbmbook.oracles import compute_free_energy, convert_to_sparse, enumerate_states
from rbmrec.nn.optimizers import MomentumSettings
from rbmrec.nn.rbm import RBM, RBMTrainer, Side
from rbmrec.nn.units import BinaryUnits

# %% [markdown]
# The data is synthetic: people drawn from the six-film machine of the {doc}`last page <energy>`. With so
# few films we can list every $v$, so the exact answer is always there to compare with. We call that machine's
# weights **planted**: we put them into the data, and learning should find them again.

# %%
V = enumerate_states(6)
H = enumerate_states(2)


def compute_log_probabilities(rbm):
    """Return log P(v) = -F(v) - log Z for every v."""
    W, a, b = rbm
    return log_softmax(V @ a + np.logaddexp(0, b + V @ W).sum(axis=1))


true_rbm = DenseRBM(
    weights=np.float64([[4, 0], [4, 0], [4, -1], [-1, 4], [0, 4], [0, 4]]),
    visible_bias=np.full(6, -2.0),
    hidden_bias=np.full(2, -6.0),
)
rng = np.random.default_rng(0)
true_distribution = np.exp(compute_log_probabilities(true_rbm))
state_indices = rng.choice(64, 500, p=true_distribution)
data = V[state_indices]  # a row for each person
data_distribution = np.bincount(state_indices, minlength=64) / len(data)

# %% [markdown]
# (hu-eq-8)=
# ## The gradient of the likelihood
#
# For one person with answers $v$, the log-likelihood is the difference of two logarithms of sums:
#
# $$
# \begin{aligned}
# \log P(v) &= \log \sum_h e^{-E(v, h)} \\
# &\quad - \log \sum_{v', h} e^{-E(v', h)}.
# \end{aligned}
# $$
#
# One rule differentiates both. Let $\theta$ be any weight or bias, and let $s$ run over any set of states.
# By the chain rule,
#
# $$
# \begin{aligned}
# &\frac{\partial}{\partial \theta} \log \sum_s e^{-E(s)} \\
# &\quad = -\sum_s \frac{e^{-E(s)}}{\sum_{s'} e^{-E(s')}} \, \frac{\partial E(s)}{\partial \theta}.
# \end{aligned}
# $$
#
# The fraction is the probability of $s$ within that set, so the right side is minus an average of
# $\partial E / \partial \theta$. In the first sum only $h$ varies, and the fraction is $P(h \mid v)$. In
# the second everything varies, and it is $P(v', h)$. With $\mathbb{E}$ for an average under the distribution
# in its subscript, that gives Eq. 8 of {cite:t}`hu2014`:
#
# $$
# \begin{aligned}
# -\frac{\partial \log P(v)}{\partial \theta}
# &= \mathbb{E}_{P(h \mid v)} \Big[\frac{\partial E}{\partial \theta}\Big] \\
# &\quad - \mathbb{E}_{P(v', h)} \Big[\frac{\partial E}{\partial \theta}\Big].
# \end{aligned}
# $$ (learning-gradient)
#
# The energy is linear in its parameters: $\partial E / \partial W_{ij} = -v_i h_j$, and the biases give
# $-v_i$ and $-h_j$. Write $\langle \cdot \rangle^+$ for the average over the people in the data and their
# tastes, and $\langle \cdot \rangle^-$ for the average over the machine's own distribution. The mean
# log-likelihood $L$ then has the gradient
#
# $$
# \begin{aligned}
# \partial L / \partial W_{ij} &= \langle v_i h_j \rangle^+ - \langle v_i h_j \rangle^-, \\
# \partial L / \partial a_i &= \langle v_i \rangle^+ - \langle v_i \rangle^-, \\
# \partial L / \partial b_j &= \langle h_j \rangle^+ - \langle h_j \rangle^-.
# \end{aligned}
# $$ (learning-rule)
#
# In words: raise a weight if its two units are on together more often in the data than the machine
# expects. In both averages we may replace $h_j$ by its mean $P(h_j = 1 \mid v)$, so they differ only in
# how much each $v$ counts. We check the result by nudging every parameter in turn.


# %%
def compute_statistics(distribution, rbm):
    """Return the averages of v h, v and h, when v follows `distribution`."""
    h = dense.infer_hidden(V, rbm)
    products = ((distribution * V.T) @ h).ravel()
    return np.concatenate([products, distribution @ V, distribution @ h])


def compute_gradient(rbm, negative_distribution):
    """Return the positive statistics minus the negative ones."""
    positive = compute_statistics(data_distribution, rbm)
    return positive - compute_statistics(negative_distribution, rbm)


def compute_exact_gradient(rbm):
    return compute_gradient(rbm, np.exp(compute_log_probabilities(rbm)))


def compute_log_likelihood(rbm):
    return data_distribution @ compute_log_probabilities(rbm)


def unpack_parameters(theta):
    return DenseRBM(theta[:12].reshape(6, 2), theta[12:18], theta[18:])


theta = rng.normal(0, 1.5, 20)  # W, a and b in one vector
random_rbm = unpack_parameters(theta)
exact_gradient = compute_exact_gradient(random_rbm)
for index, delta in enumerate(1e-5 * np.eye(20)):
    upper = compute_log_likelihood(unpack_parameters(theta + delta))
    lower = compute_log_likelihood(unpack_parameters(theta - delta))
    assert np.isclose(exact_gradient[index], (upper - lower) / 2e-5)

# %% [markdown]
# ## Sampling instead of summing
#
# The first average, the **positive phase**, is one pass over the data. The second, the **negative
# phase**, is a sum over all $2^M$ vectors. We can estimate it from samples, and the two conditionals give
# a way to draw them: draw $h$ given $v$, then a new $v$ given $h$, and repeat. This is **Gibbs sampling**.

# %% tags=["hide-input"]
figure, axes = create_canvas(height=2.3)
x_by_step = {"0": 0, "1": 1.8, "2": 3.6, "k": 6.2}
visible = [draw_layer(axes, [f"$v^{{({k})}}$"], x=x) for k, x in x_by_step.items()]
hidden = [draw_layer(axes, [f"$h^{{({k})}}$"], x=x, y=1.4, color=ORANGE) for k, x in x_by_step.items()]
for source, target in [*zip(visible, hidden), *zip(hidden[:2], visible[1:])]:
    connect_layers(axes, source, target, color=BLACK, arrow=True)
axes.text(4.9, 0.7, r"$\cdots$", ha="center", size=16)
axes.text(0, -0.5, "the data:\npositive phase", ha="center", va="top")
axes.text(6.2, -0.5, "after $k$ steps:\nnegative phase", ha="center", va="top")
display_figure(
    figure,
    alt="A chain that zigzags between visible and hidden states, from the data to a sample k steps later.",
    caption="A Gibbs chain. Each arrow draws a whole layer at once, since its units are independent.",
)

# %% [markdown]
# Why does this work? One step takes $v$ to $v'$ with probability
#
# $$
# T_{vv'} = \sum_h P(h \mid v) \, P(v' \mid h),
# $$
#
# so it takes a distribution $q$, written as a row vector, to $qT$. If $v$ already follows the machine's
# distribution $P$, then $(v, h)$ follows the joint distribution, and so does $(v', h)$. Hence $PT = P$:
# the machine's distribution is a left eigenvector of $T$ with eigenvalue 1. Every entry of $T$ is
# positive, so by the Perron–Frobenius theorem all other eigenvalues are smaller in size. Their parts of
# $q$ die away, and $qT^k \to P$ from any start.
#
# **Contrastive divergence**, CD-$k$, does not wait for that {cite:p}`hinton2002`. It starts a chain at
# each person in the data, stops after $k$ steps, often just one, and takes the negative phase from where the
# chains then stand. If the machine were already right,
# the chains would be in equilibrium from the start. Where they drift away from the data, the drift shows
# what to correct.
#
# On six films we can write $T$ down, and so compute what CD-$k$ gives on average, with no sampling noise.
# Its distance from the exact gradient is its *bias*, in the statistician's sense and not that of $a$ and $b$.


# %%
def compute_state_probabilities(means, states):
    """Return the probability of each of `states`, for each row of means."""
    return np.where(states, means[:, None], 1 - means[:, None]).prod(axis=2)


def compute_transition_matrix(rbm):
    hidden_means = dense.infer_hidden(V, rbm)
    visible_means = sig(dense.compute_visible_inputs(H, rbm))
    h_given_v = compute_state_probabilities(hidden_means, H)
    v_given_h = compute_state_probabilities(visible_means, V)
    return h_given_v @ v_given_h


T = compute_transition_matrix(random_rbm)
P = np.exp(compute_log_probabilities(random_rbm))
assert np.allclose(P @ T, P)


def compute_expected_cd(k):
    chain_distribution = data_distribution @ np.linalg.matrix_power(T, k)
    return compute_gradient(random_rbm, chain_distribution)


# %% [markdown]
# The package's `RBMTrainer` runs real chains. One update at a learning rate of 1 moves the parameters by
# exactly its estimate of the gradient, so with many chains it must come close to `compute_expected_cd`.


# %%
def sample_cd(k, chains_per_example):
    rbm = RBM.from_weights(*random_rbm, BinaryUnits())
    initial_states = np.tile(data, (chains_per_example, 1))
    pattern, values = convert_to_sparse(initial_states)
    sides = [Side(rbm, pattern)]
    settings = MomentumSettings(learning_rate=1)
    trainer = RBMTrainer(sides, values, settings, k, rng)
    trainer.train_epoch()
    updated = [rbm.weights.ravel(), rbm.visible_bias, rbm.hidden_bias]
    return np.concatenate(updated) - theta


for k in 1, 3:
    estimate = sample_cd(k, chains_per_example=100)
    assert np.allclose(estimate, compute_expected_cd(k), atol=0.01)
# The tolerance is small enough to distinguish CD-1 from CD-3.
assert np.abs(compute_expected_cd(1) - compute_expected_cd(3)).max() > 0.02


# %% tags=["hide-input"]
def compute_relative_error(estimate):
    return np.linalg.norm(estimate - exact_gradient) / np.linalg.norm(exact_gradient)


step_counts = np.arange(1, 11)
biases = [compute_relative_error(compute_expected_cd(k)) for k in step_counts]
sample_errors = []
for k in step_counts:
    estimates = [sample_cd(k, chains_per_example=1) for _ in range(10)]
    sample_errors.append(np.mean([compute_relative_error(estimate) for estimate in estimates]))
assert (np.diff(biases) < 0).all()
assert compute_expected_cd(1) @ exact_gradient > 0
assert sample_errors[-1] > 3 * biases[-1]

figure, (left, right) = plt.subplots(1, 2, figsize=(6.4, 3.2))
left.axline((0, 0), slope=1, color=GREY, ls="--", lw=1)
left.plot(exact_gradient, compute_expected_cd(1), "o", color=BLUE)
left.set(xlabel="exact gradient", ylabel="CD-1, on average")
right.semilogy(step_counts, sample_errors, "s--", color=ORANGE, label=f"{len(data)} chains")
right.semilogy(step_counts, biases, "o-", color=BLUE, label="on average")
right.set(xlabel="Gibbs steps $k$", ylabel="relative error of CD-$k$", xticks=step_counts[1::2])
right.legend(loc="lower left")
display_figure(
    figure,
    alt="CD-1 lies near the exact gradient. Its bias falls geometrically with k, down to a floor of noise.",
    caption="Left: one dot for each parameter of the random machine. CD-1 is biased, but it points uphill. "
    "Right: the bias shrinks geometrically with $k$, and sampling noise soon matters more.",
)

# %% [markdown]
# ## The update
#
# Given an estimate $g$ of the gradient, each parameter $\theta$ takes a step $\Delta$, which starts at 0:
#
# $$
# \begin{aligned}
# \Delta &\leftarrow \mu \Delta + \varepsilon \, (g - \lambda \theta), \\
# \theta &\leftarrow \theta + \Delta.
# \end{aligned}
# $$ (learning-update)
#
# The **learning rate** $\varepsilon$ sets the size of the step. The **momentum** $\mu$ keeps part of the
# last step, which gathers speed where the gradients agree. The **weight decay** $\lambda$ pulls towards
# zero, against **overfitting**: learning accidents of the data that will not recur. An **epoch** is one pass
# over the data. We use all of it for every update, so each update is an epoch.
#
# There are two more ways to get $g$:
#
# - **Persistent CD** {cite:p}`tieleman2008` never restarts its chains. If the weights change slowly, the
#   chains stay near equilibrium at the price of one step an epoch. scikit-learn's `BernoulliRBM` does this.
# - **Mean-field CD** draws nothing, and passes each unit's mean along the chain. It has no noise and a
#   further bias. {cite:t}`georgiev2013` train all their models this way.
#
# ## A race
#
# Six learners start from the same small random weights, with the same rate and no momentum or decay. After each
# epoch we compute the exact likelihood of the data.

# %% tags=["hide-cell"]
initial_theta = np.concatenate([rng.normal(0, 0.1, 12), np.zeros(8)])
epoch_count = 600
learning_rate = 0.5
sklearn_rbm = BernoulliRBM(2, learning_rate=learning_rate, batch_size=len(data), random_state=0)


def train_exactly():
    """Yield the parameters after each epoch of exact gradient ascent."""
    theta = initial_theta.copy()
    for _ in range(epoch_count):
        theta += learning_rate * compute_exact_gradient(unpack_parameters(theta))
        yield unpack_parameters(theta)


def train_with_sklearn():
    """Yield the parameters after each epoch of scikit-learn's persistent CD."""
    sklearn_rbm.components_ = unpack_parameters(initial_theta).weights.T.copy()
    for _ in range(epoch_count):
        sklearn_rbm.partial_fit(data)
        yield DenseRBM(
            sklearn_rbm.components_.T, sklearn_rbm.intercept_visible_, sklearn_rbm.intercept_hidden_
        )


# %%
def train_with_cd(**chain_options):
    """Yield the parameters after each epoch of contrastive divergence."""
    rbm = RBM.from_weights(*unpack_parameters(initial_theta), BinaryUnits())
    pattern, values = convert_to_sparse(data)
    settings = MomentumSettings(learning_rate)
    sides = [Side(rbm, pattern)]
    trainer = RBMTrainer(sides, values, settings, **chain_options)
    for _ in range(epoch_count):
        trainer.train_epoch()
        yield DenseRBM(rbm.weights, rbm.visible_bias, rbm.hidden_bias)


runs = {
    "exact gradient": train_exactly(),
    "CD-1": train_with_cd(rng=rng),
    "CD-5": train_with_cd(rng=rng, gibbs_step_count=5),
    "persistent CD": train_with_cd(rng=rng, is_persistent=True),
    "scikit-learn": train_with_sklearn(),
    "mean-field CD-1": train_with_cd(),
}

# %% tags=["hide-input", "nbval-ignore-output"]
learning_curves = {name: [] for name in runs}
trained_rbms = {}
for name, run in runs.items():
    for parameters in run:
        learning_curves[name].append(compute_log_likelihood(parameters))
    trained_rbms[name] = parameters

final_means = pd.DataFrame(learning_curves).tail(50).mean()
assert np.allclose(final_means.drop("mean-field CD-1"), final_means["exact gradient"], atol=0.05)
assert final_means["mean-field CD-1"] < final_means["exact gradient"] - 0.05
assert final_means["mean-field CD-1"] < max(learning_curves["mean-field CD-1"]) - 0.05

figure, axes = plt.subplots()
colors = [BLACK, ORANGE, GREEN, SKY_BLUE, PURPLE, RED]
line_styles = ["-", "--", "-.", "-", ":", (0, (5, 3))]
for (name, curve), color, line_style in zip(learning_curves.items(), colors, line_styles):
    axes.semilogx(range(1, epoch_count + 1), curve, color=color, ls=line_style, lw=1.4, label=name)
axes.set(xlabel="epochs", xlim=(10, epoch_count))
axes.set(ylabel="mean log-likelihood (nats)", ylim=(-4.1, None))
axes.legend(loc="upper left")
display_figure(
    figure,
    alt="Five learning curves climb almost as one. Mean-field CD leads at first, and then falls.",
    caption="The exact likelihood of the training data, under each way of learning. One run of each. Four of the curves lie on top of each other.",
)
display_table(
    final_means.rename_axis("gradient").to_frame("log-likelihood"),
    digits=2,
    caption="Means of the last 50 epochs.",
)

# %% [markdown]
# Every method that samples does about as well as the exact gradient, CD-1 included. Mean-field CD starts
# faster, and then its likelihood *falls*. It looks only at **reconstructions**, which are what comes back when
# the data goes up and down again. It seeks weights whose reconstructions match the data's averages, and such
# weights are larger than the likeliest ones. This would matter if we wanted probabilities of whole vectors.
# The rating models want only good reconstructions, since those are their predictions.

# %% tags=["hide-input"]
figure, axes_grid = plt.subplots(2, 2, figsize=(6.4, 3.4), sharex=True, sharey=True)
panels = {"planted": true_rbm.weights}
for name in "exact gradient", "CD-1", "mean-field CD-1":
    panels[name] = trained_rbms[name].weights
for axes, (name, weights) in zip(axes_grid.flat, panels.items()):
    similarities = weights.T @ true_rbm.weights
    order = np.abs(similarities).argmax(axis=0)
    aligned = weights[:, order] * np.sign(similarities[order, [0, 1]])
    if name in ("exact gradient", "CD-1"):
        assert np.abs(aligned - true_rbm.weights).max() < 2
    axes.bar(np.arange(1, 7) - 0.2, aligned[:, 0], 0.4, color=BLUE, label="$h_1$")
    axes.bar(np.arange(1, 7) + 0.2, aligned[:, 1], 0.4, color=ORANGE, hatch="//", label="$h_2$")
    axes.axhline(0, color=GREY, lw=0.8)
    axes.set(title=name, xticks=range(1, 7))
figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
figure.supxlabel("film $i$", size=11)
figure.supylabel("weight $W_{ij}$", size=11)
display_figure(
    figure,
    alt="Bar charts of planted and learned weights. One hidden unit takes films 1 to 3, the other 4 to 6.",
    caption="What was learned. The order and signs of hidden units are arbitrary, so we matched them to the "
    "planted ones.",
)

# %% [markdown]
# ## A second opinion
#
# Load scikit-learn's weights into our class, and the two must agree on the hidden probabilities. They
# must agree on the free energy too. Its `score_samples` flips one unit of $v$ at random and returns
# $M \log \operatorname{sig}(\mathcal{F}(\text{flipped}) - \mathcal{F}(v))$, so each score has to equal
# one of the six that we can compute.

# %%
rbm = RBM.from_weights(*trained_rbms["scikit-learn"], BinaryUnits())
pattern, values = convert_to_sparse(V)
hidden_means = rbm.infer_hidden(pattern, values)[:, :2]
assert np.allclose(hidden_means, sklearn_rbm.transform(V), atol=1e-5)

F = compute_free_energy(rbm, pattern, values)
flipped_indices = np.arange(64) ^ (1 << np.arange(6)[:, None])
scores = 6 * log_expit(F[flipped_indices] - F)
is_match = np.isclose(scores, sklearn_rbm.score_samples(V), atol=1e-4)
assert is_match.any(axis=0).all()

# %% [markdown]
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: exercise
# Why start from *random* weights? Follow the exact gradient from all zeros, and compare the two hidden
# units.
# :::
#
# :::{dropdown} The reasoning
# Two units with equal weights get equal gradients, so they stay equal for ever and cannot learn
# different tastes.
# :::

# %% tags=["solution"]
symmetric_theta = np.zeros(20)
for _ in range(50):
    gradient = compute_exact_gradient(unpack_parameters(symmetric_theta))
    symmetric_theta += learning_rate * gradient
weights = unpack_parameters(symmetric_theta).weights
assert weights.any()
assert np.allclose(weights[:, 0], weights[:, 1])
print("The weights have moved, but both hidden units have the same ones.")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: exercise
# By what factor does each further Gibbs step shrink the bias of CD-$k$? Predict it from $T$, and compare.
# :::
#
# :::{dropdown} The reasoning
# The bias is linear in $qT^k - P$. For large $k$ that is ruled by the second largest eigenvalue of $T$.
# :::


# %% tags=["solution"]
def compute_second_eigenvalue(matrix):
    return np.sort(np.abs(np.linalg.eigvals(matrix)))[-2]


eigenvalue = compute_second_eigenvalue(T)
cd10_error = compute_relative_error(compute_expected_cd(10))
cd11_error = compute_relative_error(compute_expected_cd(11))
factor = cd11_error / cd10_error
assert np.isclose(factor, eigenvalue, atol=0.01)
print(f"second eigenvalue {eigenvalue:.2f}, measured factor {factor:.2f}")

# %% [markdown]
# :::{admonition} Exercise 3
# :class: exercise
# Large weights make a chain slow to leave the state that it is in. Multiply the planted machine's
# parameters by 1, 2 and 3. How many steps does it take to halve the bias?
# :::

# %% tags=["solution"]
for factor in 1, 2, 3:
    scaled_rbm = DenseRBM(*(factor * array for array in true_rbm))
    transitions = compute_transition_matrix(scaled_rbm)
    half_life = np.log(0.5) / np.log(compute_second_eigenvalue(transitions))
    print(f"parameters times {factor}: {half_life:.1f} steps")

# %% [markdown]
# # Kinds of visible unit
#
# *A rating is not a yes or a no. What must change?*
#
# Very little. The hidden units stay binary, the learning rule stays as it is, and one term is added to the
# energy. That term decides what kind of value a visible unit holds.

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from scipy.special import expit as sig

from rbmbook.diagram import connect_layers, create_canvas, draw_layer
from rbmbook.display import BLACK, BLUE, GREY, ORANGE, display_figure
from rbmbook.oracles import compute_free_energy, convert_to_sparse, enumerate_states
from rbmrec.nn.optimizers import MomentumSettings
from rbmrec.nn.rbm import RBM, RBMTrainer, Side
from rbmrec.nn.units import BinaryUnits, GaussianUnits, LinearUnits, SoftmaxUnits

# %% [markdown]
# ## One recipe
#
# Give each visible unit an energy $\phi(v_i)$ of its own, which contains no parameter:
#
# $$
# \begin{aligned}
# E(v, h) &= \sum_i \phi(v_i) - a^\top v \\
# &\quad - v^\top W h - b^\top h.
# \end{aligned}
# $$ (units-energy)
#
# The new term does not contain $h$, so it cancels from $P(h \mid v)$, and {eq}`energy-hidden` stands. Its
# derivative by any parameter is zero, so the learning rule {eq}`learning-rule` stands too. Only the way
# down changes. The terms that contain $v_i$ are $\phi(v_i) - v_i x_i$, where $x_i = a_i + \sum_j W_{ij} h_j$
# is the unit's input as before. So
#
# $$
# P(v_i \mid h) \propto e^{v_i x_i - \phi(v_i)}.
# $$ (units-conditional)
#
# A kind of unit is a choice of $\phi$ and of the values that $v_i$ may take. With $\phi = 0$ and the values
# 0 and 1, the odds are $1$ to $e^{x_i}$, and we have the **binary** unit again.

# %% tags=["hide-input"]
figure, axes = create_canvas(height=2.6)
for x, labels, name in [
    (0, ["1"], "binary:\n“liked”"),
    (2.7, ["4.0"], "Gaussian or linear:\nthe number"),
    (7, list("00010"), "softmax:\none unit for each level"),
]:
    visible = draw_layer(axes, labels, x=x, name=name, side="below")
    hidden = draw_layer(axes, ["$h_1$", "$h_2$"], x=x, y=1.7, color=ORANGE)
    connect_layers(axes, visible, hidden)
display_figure(
    figure,
    alt="A four-star rating as one binary unit, as one real-valued unit, and as five units of which the fourth is on.",
    caption="Three ways to hold one rating of four stars.",
)

# %% [markdown]
# ## Gaussian units
#
# Let $v_i$ be any real number. Without $\phi$ the energy would fall without limit as $v_i$ grew, so we hold
# it back with $\phi(v_i) = v_i^2 / 2$. Complete the square in the exponent of {eq}`units-conditional`:
#
# $$
# v_i x_i - \tfrac12 v_i^2 = -\tfrac12 (v_i - x_i)^2 + \tfrac12 x_i^2.
# $$
#
# The last term does not depend on $v_i$, and drops out when we normalise. What remains is the bell curve
# with mean $x_i$ and variance 1: the Gaussian or *normal* distribution, written $\mathcal{N}(x_i, 1)$.
#
# (hu-eq-5)=
# {cite:t}`hu2014` let each unit have its own standard deviation $\sigma_i$. Their Eq. 5 is
#
# $$
# \begin{aligned}
# E(v, h) &= \sum_i \frac{(v_i - a_i)^2}{2 \sigma_i^2} - b^\top h \\
# &\quad - \sum_{i, j} \frac{v_i}{\sigma_i} W_{ij} h_j.
# \end{aligned}
# $$ (units-gaussian)
#
# This is the same machine, measured in standard deviations. Put $z_i = v_i / \sigma_i$ and
# $\tilde a_i = a_i / \sigma_i$. The first term becomes
#
# $$
# \tfrac12 (z_i - \tilde a_i)^2 = \tfrac12 z_i^2 - \tilde a_i z_i + \tfrac12 \tilde a_i^2.
# $$
#
# The part $\tilde a_i^2 / 2$ is the same in every state, so $Z$ absorbs it. The rest is
# {eq}`units-energy` for $z$, with the bias $\tilde a$.
#
# (hu-eq-6)=
# So $z_i$ is normal with mean $\tilde a_i + \sum_j W_{ij} h_j$ and variance 1. Multiply by $\sigma_i$ to
# get Hu's Eq. 6:
#
# $$
# \begin{aligned}
# v_i \mid h &\sim \mathcal{N}(\text{mean}_i,\ \sigma_i^2), \\
# \text{mean}_i &= a_i + \sigma_i \sum_j W_{ij} h_j.
# \end{aligned}
# $$ (units-gaussian-visible)
#
# (hu-eq-7)=
# The hidden units see $z$ in place of $v$, which gives Eq. 7:
#
# $$
# \begin{aligned}
# &P(h_j = 1 \mid v) \\
# &\quad = \operatorname{sig}\Big(b_j + \sum_i \frac{v_i}{\sigma_i} W_{ij}\Big).
# \end{aligned}
# $$ (units-gaussian-hidden)
#
# A small $\sigma_i$ thus makes a unit speak louder, which Hu et al. put to use for groups. To check all
# this we evaluate {eq}`units-gaussian` on a fine grid, for two visible units, and add up.

# %%
W = np.array([[1.5, -1.0], [0.5, 2.0]])
a = np.array([1.0, -0.5])
b = np.array([-1.0, 0.5])
sigma = np.array([0.5, 1.5])

coordinates = np.linspace(-14, 14, 141)
V = np.stack(np.meshgrid(coordinates, coordinates), axis=2).reshape(-1, 2)
H = enumerate_states(2)
quadratic_term = ((V - a) ** 2 / (2 * sigma**2)).sum(axis=1)
energy = quadratic_term[:, None] - H @ b - V / sigma @ W @ H.T
unnormalized = np.exp(-energy)  # a row for each v, a column for each h

v_given_h = unnormalized / unnormalized.sum(axis=0)
mean = v_given_h.T @ V
variance = v_given_h.T @ V**2 - mean**2
assert np.allclose(mean, a + sigma * (H @ W.T))  # Eq. 6
assert np.allclose(variance, sigma**2)

h_given_v = unnormalized @ H / unnormalized.sum(axis=1)[:, None]
assert np.allclose(h_given_v, sig(b + V / sigma @ W))  # Eq. 7

# GaussianUnits have variance 1, so the RBM takes v / sigma and a / sigma.
rbm = RBM.from_weights(W, a / sigma, b, GaussianUnits())
pattern, values = convert_to_sparse(V / sigma)
hidden_means = rbm.infer_hidden(pattern, values)[:, :2]
assert np.allclose(hidden_means, h_given_v, atol=1e-4)
constant_term = ((a / sigma) ** 2).sum() / 2
free_energy = compute_free_energy(rbm, pattern, values) + constant_term
assert np.allclose(free_energy, -np.log(unnormalized.sum(axis=1)), atol=1e-3)

# %% [markdown]
# ### What a Gaussian RBM learns
#
# Each hidden state gives one round cloud of points, centred at $a + Wh$ when $\sigma = 1$. The machine is a
# mixture of $2^F$ such clouds, but it cannot place them freely: turning on $h_j$ always moves the centre by
# the same column of $W$. With two hidden units the centres are the corners of a parallelogram. We plant
# one in synthetic data, and let CD-1 find it.

# %%
rng = np.random.default_rng(0)
true_centers = (H - 0.5) @ np.array([[5.0, 1.0], [-1.0, 4.0]])
clusters = rng.integers(4, size=600)
points = true_centers[clusters] + rng.standard_normal((600, 2))

pattern, values = convert_to_sparse(points)
rbm = RBM.initialize_parameters(2, 2, GaussianUnits(), rng)
settings = MomentumSettings(learning_rate=0.05, momentum=0.9)
trainer = RBMTrainer([Side(rbm, pattern)], values, settings, rng=rng)
for _ in range(800):
    trainer.train_epoch()

centers = rbm.visible_bias + H @ rbm.weights.T
distances = np.linalg.norm(true_centers[:, None] - centers, axis=2)
assert distances.min(axis=1).max() < 0.6

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(6.4, 4))
axes.plot(*points.T, ".", color=GREY, alpha=0.4, label="data")
axes.plot(*centers.T, "o", color=BLUE, ms=9, label="learned centres")
text_style = {"ha": "center", "va": "center", "bbox": {"fc": "white", "ec": "none", "pad": 1.5}}
arrow_style = {"arrowstyle": "-|>", "color": BLACK, "lw": 1.6, "shrinkA": 6, "shrinkB": 6}
for column, label in zip(rbm.weights.T, ("$h_1$ on", "$h_2$ on")):
    axes.annotate("", centers[0] + column, centers[0], arrowprops=arrow_style)
    axes.text(*(centers[0] + column / 2), label, **text_style)
axes.annotate("$a$", centers[0], centers[0] * 1.22, **text_style)
axes.set(xlabel="$v_1$", ylabel="$v_2$", aspect="equal")
figure.legend(loc="outside upper center", ncols=2)
display_figure(
    figure,
    alt="Four clouds of points with a learned centre in each. Two arrows span the parallelogram of centres.",
    caption="Two hidden units account for four clouds. The arrows are the columns of $W$.",
)

# %% [markdown]
# ## Linear units
#
# {cite:t}`georgiev2013` take the Gaussian unit with $\sigma = 1$ and leave out the noise. Its
# reconstruction is simply its input:
#
# $$
# \hat v_i = a_i + \sum_j W_{ij} h_j.
# $$ (units-linear)
#
# They report better predictions that way. Strictly, a linear unit is a way to train a Gaussian one and not
# a new distribution: a chain with no noise no longer samples from $e^{-E}$. The paper calls these units
# *real-valued*.
#
# ## Softmax units
#
# A rating on $K$ levels can also be held as $K$ binary units $v_{i1}, \dots, v_{iK}$, of which exactly one
# is on. Each has its own bias and weights, and so its own input $x_{ik}$. Take $\phi = 0$. There are just
# $K$ allowed states, and {eq}`units-conditional` makes the probability of the $k$-th proportional to $e^{x_{ik}}$:
#
# $$
# P(v_{ik} = 1 \mid h) = \frac{e^{x_{ik}}}{\sum_{k'} e^{x_{ik'}}}.
# $$ (units-softmax)
#
# This is the **softmax** function. {doc}`A later chapter <../ratings/softmax>` trains such a machine.
#
# ## The four together
#
# | Unit | Mean | Used for |
# |:--|:--|:--|
# | binary | $\operatorname{sig}(x)$ | all hidden units; features that feed a higher layer |
# | Gaussian | $x$ | members' ratings and groups' choices (Hu) |
# | linear | $x$ | ratings (Georgiev) |
# | softmax | {eq}`units-softmax` | ratings, as the alternative (Georgiev) |
#
# In the package each kind is a small class with `compute_means` and `sample_values`, and one training loop
# serves them all. Many draws must have the mean and the variance that we derived.

# %%
x = np.float32([-1.0, 0.5, 2.0])
p = np.exp(x) / np.exp(x).sum()
for units, expected_mean, expected_variance in [
    (BinaryUnits(), sig(x), sig(x) * (1 - sig(x))),
    (GaussianUnits(), x, 1),
    (LinearUnits(), x, 0),
    (SoftmaxUnits(3), p, p * (1 - p)),
]:
    means = units.compute_means(np.tile(x, (40_000, 1)))
    samples = units.sample_values(means, rng)
    assert np.allclose(samples.mean(axis=0), expected_mean, atol=0.03)
    assert np.allclose(samples.var(axis=0), expected_variance, atol=0.03)

# %% [markdown]
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: exercise
# Show that a softmax unit with two levels is a binary unit. What is that unit's input?
# :::
#
# :::{dropdown} The reasoning
# Divide {eq}`units-softmax` above and below by $e^{x_{i1}}$. The second level has the probability
# $\operatorname{sig}(x_{i2} - x_{i1})$. Only differences between the inputs matter.
# :::

# %% tags=["solution"]
inputs = rng.standard_normal((100, 2), np.float32)
binary_means = BinaryUnits().compute_means(inputs[:, 1] - inputs[:, 0])
softmax_means = SoftmaxUnits(2).compute_means(inputs)
assert np.allclose(softmax_means[:, 1], binary_means, atol=1e-6)
print("They agree.")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: exercise
# Make a unit of your own. Let $v_i$ be a count $0, 1, 2, \dots$, such as how often a song was played, and
# take $\phi(v_i) = \log(v_i!)$. Which distribution results?
# :::
#
# :::{dropdown} The reasoning
# By {eq}`units-conditional` the probability of $v_i$ is proportional to $(e^{x_i})^{v_i} / v_i!$. That is the Poisson
# distribution with mean $e^{x_i}$.
# :::

# %% tags=["solution"]
counts = np.arange(60)
phi = np.log(counts.clip(1)).cumsum()
probabilities = np.exp(counts * 1.2 - phi)
probabilities /= probabilities.sum()
assert np.allclose(probabilities, stats.poisson.pmf(counts, np.exp(1.2)))
print(
    f"At the input 1.2 the mean is {probabilities @ counts:.3f},",
    f"and exp(1.2) is {np.exp(1.2):.3f}.",
)

# %% [markdown]
# :::{admonition} Exercise 3
# :class: exercise
# A linear unit knows nothing of the rating scale. If a Gaussian unit with $\sigma = 1$ has the input 4.5,
# how much of its probability lies above five stars?
# :::

# %% tags=["solution"]
means = np.full(200_000, 4.5, np.float32)
samples = GaussianUnits().sample_values(means, rng)
tail_probability = stats.norm.sf(0.5)
assert np.isclose((samples > 5).mean(), tail_probability, atol=0.005)
print(
    f"{tail_probability:.0%}. Even the mean can leave the scale,",
    "so the models clip their predictions.",
)

# %% [markdown]
# # Missing ratings
#
# *Most people have not seen most films. What goes into those units?*
#
# The easy answer is a zero, and it is wrong. A machine learns to reproduce its data, so it would learn to
# predict zero in the very places where we want a rating. This page gives the right answer, and with it the
# complete training loop of {cite:t}`georgiev2013`.

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit as sig

from rbmbook import dense
from rbmbook.diagram import connect_layers, create_canvas, draw_layer
from rbmbook.display import ORANGE, display_figure, glue
from rbmbook.oracles import convert_to_sparse, enumerate_states
from rbmbook.teaching import display_source
from rbmrec.nn.optimizers import MomentumSettings
from rbmrec.nn.rbm import RBM, RBMTrainer, Side
from rbmrec.nn.units import LinearUnits

# %% [markdown]
# ## A machine for each user
#
# Let $r_{ui}$ be the rating of user $u = 1, \dots, N$ for item $i = 1, \dots, M$. The **mask** $o_{ui}$ is
# 1 if we observed that rating, and 0 if not.
#
# Give each user a machine that has visible units *only for the items which that user rated*. All these
# machines take their weights from one shared matrix, so what one user teaches about a film serves everyone.
# The idea is due to {cite:t}`salakhutdinov2007`.

# %% tags=["hide-input"]
figure, axes = create_canvas(height=2.4)
for x, user, labels in (0, "Ann", "5?4?"), (5.2, "Bo", "?231"):
    missing = [index for index, label in enumerate(labels) if label == "?"]
    name = f"{user}'s ratings"
    visible = draw_layer(axes, list(labels), x=x, missing=missing, name=name, side="below")
    hidden = draw_layer(axes, ["$h_1$", "$h_2$"], x=x, y=1.7, color=ORANGE)
    connect_layers(axes, visible, hidden)
axes.text(2.6, 1.7, "the same\n$W$, $a$, $b$", ha="center", va="center")
display_figure(
    figure,
    alt="Two users' machines over four films. Unrated films are dashed and have no connections.",
    caption="Ann and Bo both rated the third film, so both use and train its weights. Each has hidden states "
    "of their own.",
)

# %% [markdown]
# The energy of user $u$ is {eq}`units-energy` with the unrated items struck out:
#
# $$
# \begin{aligned}
# E_u(v, h) &= \sum_i o_{ui} \big(\phi(v_i) - v_i x_i\big) \\
# &\quad - b^\top h,
# \end{aligned}
# $$ (missing-energy)
#
# where $x_i = a_i + \sum_j W_{ij} h_j$. This is an ordinary RBM, only a smaller one, so all that we have
# derived applies. Its hidden units hear from the rated items alone:
#
# $$
# h_{uj} = \operatorname{sig}\Big(b_j + \sum_i o_{ui} \, r_{ui} W_{ij}\Big).
# $$ (missing-up)
#
# From here on $h_{uj}$ stands for the *probability* that the unit is on, since the paper trains by mean
# field. Going down through linear units gives the **reconstruction**
#
# $$
# \hat r_{ui} = a_i + \sum_j W_{ij} h_{uj}.
# $$ (missing-down)
#
# One more pass up, {eq}`missing-up` with $\hat r$ in place of $r$ and *the same mask*, gives $\hat h_{uj}$.
#
# (georgiev-eq-1)=
# ## The masked update
#
# Differentiating {eq}`missing-energy` gives $\partial E_u / \partial W_{ij} = -o_{ui} v_i h_j$. The mask
# multiplies both phases of {eq}`learning-rule`, and the mean over users of the CD-1 estimate is
#
# $$
# \begin{aligned}
# g_{ij} = \frac1N \sum_u o_{ui} \big(& r_{ui} h_{uj} \\
# {} - {} & \hat r_{ui} \hat h_{uj}\big).
# \end{aligned}
# $$ (missing-gradient)
#
# With the step $\Delta W_{ij} = \varepsilon g_{ij}$, the terms with $o_{ui} = 1$ are Eq. 1 of
# {cite:t}`georgiev2013`.
#
# (georgiev-eq-2)=
# The terms with $o_{ui} = 0$ are their Eq. 2: a user who has not rated item $i$ adds nothing to the update
# of its weights. The paper marks such an entry by a rating of 0. We keep a separate mask, because on other
# scales 0 is a real rating.
#
# The biases follow in the same way, with the gradients
#
# $$
# \begin{aligned}
# \text{for } a_i&: \quad \frac1N \sum_u o_{ui} (r_{ui} - \hat r_{ui}), \\
# \text{for } b_j&: \quad \frac1N \sum_u (h_{uj} - \hat h_{uj}).
# \end{aligned}
# $$
#
# Note that the divisor is $N$, as in the paper, and not the number of users who rated the item. A rarely
# rated item therefore learns slowly.
#
# ## The whole algorithm
#
# In NumPy we store $o_{ui} r_{ui}$, so that a missing entry adds nothing to a matrix product. The one place
# that needs care is the reconstruction, which `compute_visible_means` masks again. (Its branch for three axes
# is for softmax units.) `apply_momentum_update` is {eq}`learning-update`.

# %% tags=["remove-input"]
display_source(
    dense.compute_cd_gradients,
    dense.compute_visible_means,
    dense.compute_gradients,
    dense.apply_momentum_update,
)

# %% [markdown]
# We try it on synthetic ratings. Three kinds of user rate three kinds of film, and we hide more than half
# of the matrix. We train two machines: one with the mask, and a naive one that takes the zeros for ratings.

# %%
rng = np.random.default_rng(0)
true_ratings = np.kron([[5, 3, 1], [1, 5, 3], [2, 1, 4]], np.ones((20, 12)))
mask = rng.random(true_ratings.shape) < 0.4
v = true_ratings * mask
initial_rbm = dense.DenseRBM(
    weights=rng.normal(0, 0.1, (36, 15)),
    visible_bias=np.zeros(36),
    hidden_bias=np.zeros(15),
)
settings = {"learning_rate": 0.01, "momentum": 0.6, "weight_decay": 0.0002}


def fit(v, mask, epoch_count=1500):
    rbm = dense.DenseRBM(*(array.copy() for array in initial_rbm))
    velocities = [np.zeros_like(array) for array in rbm]
    for _ in range(epoch_count):
        gradients = dense.compute_cd_gradients(v, mask, rbm)
        dense.apply_momentum_update(rbm, velocities, gradients, **settings)
    return rbm


def predict(v, rbm):
    return dense.compute_visible_inputs(dense.infer_hidden(v, rbm), rbm)


masked_predictions = predict(v, fit(v, mask))
naive_predictions = predict(v, fit(v, np.ones_like(mask)))

# %% [markdown]
# To predict, we go up from the ratings that a user gave, and then down to *every* item. That is
# {eq}`missing-down` with the unrated units put back.

# %% tags=["hide-input"]
figure, axes_grid = plt.subplots(2, 2, figsize=(6.4, 4.8), sharex=True, sharey=True)
panels = {
    "the truth": true_ratings,
    "what the machines see": np.where(mask, true_ratings, np.nan),
    "predicted, without a mask": naive_predictions,
    "predicted, with the mask": masked_predictions,
}
for axes, (title, matrix) in zip(axes_grid.flat, panels.items()):
    image = axes.imshow(matrix, vmin=0, vmax=5, aspect="auto", interpolation="nearest")
    axes.set_title(title)
figure.colorbar(image, ax=axes_grid, label="rating (stars)", shrink=0.7)
figure.supxlabel("film", size=11)
figure.supylabel("user", size=11)
display_figure(
    figure,
    alt="Four rating matrices. The masked machine recovers the nine true blocks; the other predicts far too low.",
    caption="Synthetic ratings, and two machines' predictions of them. Blank cells are missing.",
)

# %% tags=["remove-cell"]
masked_mae = np.abs(masked_predictions - true_ratings)[~mask].mean()
naive_mae = np.abs(naive_predictions - true_ratings)[~mask].mean()
assert masked_mae < naive_mae / 3
glue(masked=f"{masked_mae:.2f}", naive=f"{naive_mae:.2f}")

# %% [markdown]
# On the missing entries the masked machine is off by {glue:text}`masked` stars on average, and the other by
# {glue:text}`naive`.
#
# ## Without the dense matrix
#
# Training never uses $\hat r_{ui}$ where $o_{ui} = 0$, so it need not compute it. The package keeps only a
# list of the observed entries, a `SparsityPattern`, and its work and memory grow with the number of ratings
# instead of with $N \times M$. It must still arrive at the same weights.

# %%
pattern, values = convert_to_sparse(v, mask)
rbm = RBM.from_weights(*initial_rbm, LinearUnits())
sides = [Side(rbm, pattern)]
trainer = RBMTrainer(sides, values, MomentumSettings(**settings))
for _ in range(30):
    trainer.train_epoch()

expected = fit(v, mask, epoch_count=30)
assert np.allclose(rbm.weights, expected.weights, atol=1e-4)
assert np.allclose(rbm.visible_bias, expected.visible_bias, atol=1e-4)
assert np.allclose(rbm.hidden_bias, expected.hidden_bias, atol=1e-4)

# %% [markdown]
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: exercise
# Suppose that nobody rated the first film. What happens to its weights during training? What does that
# mean for its predictions?
# :::
#
# :::{dropdown} The reasoning
# Its gradient is zero, so only the decay acts. Its predictions come from the random starting weights and
# are meaningless. The package's models therefore treat an item without ratings as unknown, fall back on
# an average, and say so.
# :::

# %% tags=["solution"]
reduced_mask = mask & (np.arange(36) > 0)
trained_rbm = fit(true_ratings * reduced_mask, reduced_mask)
ratios = trained_rbm.weights[0] / initial_rbm.weights[0]
assert np.allclose(ratios, ratios[0])
assert trained_rbm.visible_bias[0] == 0
print(f"Every weight is {ratios[0]:.3f} times its starting value.")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: exercise
# Is striking a unit out the same as keeping it in the machine and summing over its unknown value? Compare
# the two on the six-film machine of the {doc}`first page <energy>`, for someone who likes film 1 and has
# answered nothing else.
# :::
#
# :::{dropdown} The reasoning
# No. Summing out a binary unit $i$ leaves the factor $1 + e^{x_i}$, which depends on $h$. It ties the
# hidden units together, so {eq}`energy-hidden` would be lost. Striking out is a choice of model that keeps
# the computation cheap. The weights are trained under that choice, and must be used under it.
# :::

# %% tags=["solution"]
W = np.array([[4, 0], [4, 0], [4, -1], [-1, 4], [0, 4], [0, 4]], float)
a = np.full(6, -2.0)
b = np.full(2, -6.0)
V = enumerate_states(6)[32:]  # every v that has film 1 on
H = enumerate_states(2)
unnormalized = np.exp(V @ W @ H.T + (V @ a)[:, None] + H @ b).sum(axis=0)
marginalized = unnormalized @ H[:, 0] / unnormalized.sum()
masked = sig(b + W[0])[0]
assert marginalized > masked + 0.5
print(
    f"P(h1 = 1) is {marginalized:.2f} summed out,",
    f"and {masked:.2f} struck out.",
)

# %% [markdown]
# :::{admonition} Exercise 3
# :class: exercise
# A new user of the first kind arrives after training, and rates every third film. Predict their other ratings
# without training again.
# :::

# %% tags=["solution"]
is_rated = np.arange(36) % 3 == 0
predictions = predict(true_ratings[:1] * is_rated, fit(v, mask))[0]
genre_means = predictions[~is_rated].reshape(3, -1).mean(axis=1)
assert genre_means[0] > genre_means[1] > genre_means[2]
print(
    "Mean prediction for each kind of film:",
    genre_means.round(1),
    "against the true [5 3 1]",
)

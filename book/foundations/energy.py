# %% [markdown]
# # The RBM, from its energy
#
# *How can one matrix say which combinations of films people tend to like?*
#
# Ask a person about $M$ films, and write the answers as a vector $v$: $v_i = 1$ if they like film $i$,
# and $0$ if not. To recommend, we want the probability $P(v)$ of every such vector, since it tells us
# what else a person is likely to enjoy. A table will not do, because there are $2^M$ vectors.
#
# A **restricted Boltzmann machine** (RBM) assumes that a few hidden tastes lie behind the answers. This
# page builds one that is small enough to list every state, so each formula can be checked by counting.

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit as sig

from rbmbook import dense
from rbmbook.diagram import connect_layers, create_canvas, draw_layer
from rbmbook.display import BLUE, GREY, ORANGE, display_figure, glue
from rbmbook.oracles import compute_free_energy, convert_to_sparse, enumerate_states
from rbmbook.teaching import display_source
from rbmrec.nn.rbm import RBM, Side, reconstruct
from rbmrec.nn.units import BinaryUnits

# %% [markdown]
# ## Two layers of units
#
# The answers $v_1, \dots, v_M$ are the **visible units**. The tastes $h_1, \dots, h_F$ are the **hidden
# units**, which are also 0 or 1 but which nobody observes. A weight $W_{ij}$ joins film $i$ to taste $j$.
# Nothing joins two films or two tastes, and that is what "restricted" means.

# %% tags=["hide-input"]
figure, axes = create_canvas(height=2.4)
visible_labels = [f"$v_{i}$" for i in range(1, 7)]
hidden_labels = ["$h_1$", "$h_2$"]
visible = draw_layer(axes, visible_labels, name="films\nbias $a$")
hidden = draw_layer(axes, hidden_labels, y=1.9, color=ORANGE, name="tastes\nbias $b$")
connect_layers(axes, visible, hidden, label="$W$")
display_figure(
    figure,
    alt="Six visible units in a row, each joined to both of two hidden units above them.",
    caption="An RBM with $M = 6$ and $F = 2$. Each line is one weight, and it acts in both directions.",
)

# %% [markdown]
# (hu-eq-2)=
# ## Energy
#
# Every joint state $(v, h)$ gets a number called its **energy**. Low energy will mean high probability.
#
# $$
# \begin{aligned}
# E(v, h) &= -v^\top W h \\
# &\quad - a^\top v - b^\top h.
# \end{aligned}
# $$ (energy-energy)
#
# A positive $W_{ij}$ lowers the energy when $v_i$ and $h_j$ are both on, so it makes them go together.
# The **biases** $a_i$ and $b_j$ say how readily a unit turns on by itself.
#
# (hu-eq-1)=
# To get probabilities, make the numbers positive with an exponential, and divide by their total:
#
# $$
# \begin{aligned}
# P(v, h) &= \frac{e^{-E(v, h)}}{Z}, \\
# Z &= \sum_{v, h} e^{-E(v, h)}.
# \end{aligned}
# $$ (energy-joint)
#
# $Z$ is the **partition function**. These are Eqs. 2 and 1 of {cite:t}`hu2014`, who write $b$ and $d$
# for our $a$ and $b$. Everything else on this page follows from them. (Throughout the book, a number after
# "Eq." is a paper's, and a number in brackets is ours.)
#
# Here is a machine with made-up weights. Films 1 to 3 are space adventures and films 4 to 6 are
# romances, and each kind has a hidden unit.

# %%
W = np.array([[4, 0], [4, 0], [4, -1], [-1, 4], [0, 4], [0, 4]], float)
a = np.full(6, -2.0)
b = np.full(2, -6.0)

V = enumerate_states(6)  # a row for each v
H = enumerate_states(2)  # a row for each h
energy = -V @ W @ H.T - (V @ a)[:, None] - H @ b
Z = np.exp(-energy).sum()
joint = np.exp(-energy) / Z  # P(v, h): a row for each v, a column for each h

# %% [markdown]
# (hu-eq-4)=
# ## From films to tastes
#
# Suppose that we know $v$. What are the tastes? Gather the terms of the energy that contain $h_j$, and call
# their coefficient the **input** of that unit:
#
# $$
# \begin{aligned}
# -E(v, h) &= a^\top v + \sum_j h_j y_j, \\
# y_j &= b_j + \sum_i v_i W_{ij}.
# \end{aligned}
# $$
#
# No term contains two hidden units, so the exponential is a product with one factor for each:
#
# $$
# e^{-E(v, h)} = e^{a^\top v} \prod_j e^{h_j y_j}.
# $$
#
# We need the sum of this over all $2^F$ hidden states, and here is the step that makes RBMs practical.
# With two hidden units, the four states $00$, $10$, $01$ and $11$ give
#
# $$
# \begin{aligned}
# &1 + e^{y_1} + e^{y_2} + e^{y_1} e^{y_2} \\
# &\qquad = (1 + e^{y_1})(1 + e^{y_2}).
# \end{aligned}
# $$
#
# The same holds for any $F$. To multiply out $F$ such brackets is to pick "off" or "on" from each, in
# every possible way, which visits each hidden state once. So
#
# $$
# \begin{aligned}
# &\sum_h e^{-E(v, h)} \\
# &\quad = e^{a^\top v} \prod_j (1 + e^{y_j}).
# \end{aligned}
# $$ (energy-sum)
#
# Now $P(h \mid v)$ is $P(v, h)$ divided by its sum over $h$. Both $Z$ and $e^{a^\top v}$ cancel:
#
# $$
# P(h \mid v) = \prod_j \frac{e^{h_j y_j}}{1 + e^{y_j}}.
# $$
#
# This is a product of one distribution for each unit. Given the films, the tastes are therefore
# independent coin flips. With the **logistic function** $\operatorname{sig}(y) = e^y / (1 + e^y)$, which
# rises from 0 to 1, we have Hu's Eq. 4:
#
# $$
# \begin{aligned}
# &P(h_j = 1 \mid v) \\
# &\quad = \operatorname{sig}\Big(b_j + \sum_i v_i W_{ij}\Big).
# \end{aligned}
# $$ (energy-hidden)
#
# (hu-eq-3)=
# ## From tastes to films
#
# The energy treats the two layers alike. Exchange their parts in the argument above, and out comes Hu's
# Eq. 3, with the same weights read the other way:
#
# $$
# \begin{aligned}
# P(v_i = 1 \mid h) &= \operatorname{sig}(x_i), \\
# x_i &= a_i + \sum_j W_{ij} h_j.
# \end{aligned}
# $$ (energy-visible)
#
# The sum in {eq}`energy-hidden` runs over the visible units and the sum in {eq}`energy-visible` over the
# hidden ones. The paper misprints the upper limit of both.
#
# As in the drawing, we call the step from $v$ to $h$ going **up**, and that from $h$ to $v$ going **down**.
# In code each direction is one matrix product, with a row for each person. These two functions come from
# `rbmbook.dense`, the book's plain NumPy copy of the equations (`expit` is SciPy's name for
# $\operatorname{sig}$).

# %% tags=["remove-input"]
display_source(dense.infer_hidden, dense.compute_visible_inputs)

# %% [markdown]
# The models themselves run on a compiled class, `RBM`. We check both against conditional probabilities
# that are read straight off the table `joint`. (`convert_to_sparse` puts a matrix into the form that the class
# takes. The class pads its results with further columns, hence the `[:, :2]`.)

# %%
h_given_v = joint @ H / joint.sum(axis=1)[:, None]
v_given_h = joint.T @ V / joint.sum(axis=0)[:, None]

dense_rbm = dense.DenseRBM(W, a, b)
visible_inputs = dense.compute_visible_inputs(H, dense_rbm)
assert np.allclose(dense.infer_hidden(V, dense_rbm), h_given_v)
assert np.allclose(sig(visible_inputs), v_given_h)

rbm = RBM.from_weights(W, a, b, BinaryUnits())
pattern, values = convert_to_sparse(V)
hidden_means = rbm.infer_hidden(pattern, values)[:, :2]
assert np.allclose(hidden_means, h_given_v, atol=1e-5)

# %% tags=["hide-cell"]
# `reconstruct` takes padded hidden activations, with a 1 in the bias column.
examples = convert_to_sparse(V[:4])
hidden_activations = rbm.infer_hidden(examples.pattern, examples.values)
hidden_activations[:, :2] = H
visible_means = reconstruct([Side(rbm, examples.pattern)], [hidden_activations])
assert np.allclose(visible_means.reshape(4, 6), v_given_h, atol=1e-5)

# %% [markdown]
# ## Free energy
#
# We set out to find $P(v)$, and {eq}`energy-sum` has nearly done it. Write that sum as
# $e^{-\mathcal{F}(v)}$. Then
#
# $$
# \begin{aligned}
# P(v) &= e^{-\mathcal{F}(v)} / Z, \\
# \mathcal{F}(v) &= -a^\top v \\
# &\quad - \sum_j \log(1 + e^{y_j}).
# \end{aligned}
# $$ (energy-free)
#
# The **free energy** $\mathcal{F}$ is the energy of $v$ once the hidden units are summed out. It costs
# one matrix product, however many hidden states there are.

# %%
free_energy = -V @ a - np.logaddexp(0, b + V @ W).sum(axis=1)  # of each v
P = np.exp(-free_energy) / Z
assert np.allclose(P, joint.sum(axis=1))

# %% tags=["hide-input"]
assert np.allclose(compute_free_energy(rbm, pattern, values), free_energy, atol=1e-4)

top_indices = np.argsort(-P.round(9), kind="stable")[:10]
figure, (left, right) = plt.subplots(1, 2, sharey=True, figsize=(6.4, 3.8))
ranks, films = np.indices((10, 6))
fill_colors = np.where(V[top_indices].ravel(), BLUE, "none")
left.scatter(films + 1, ranks + 1, s=130, ec=GREY, fc=fill_colors)
left.set(xlabel="film (filled: liked)", xticks=range(1, 7), xlim=(0.5, 6.5))
left.set(ylabel="rank of $v$", yticks=range(1, 11), ylim=(10.6, 0.4))
right.barh(range(1, 11), P[top_indices], color=BLUE)
right.axvline(1 / len(V), color=GREY, ls="--", label="if all were equally likely")
right.set(xlabel="probability $P(v)$")
right.legend(loc="lower right")
display_figure(
    figure,
    alt="The ten likeliest vectors and their probabilities. Liking nothing, or one whole kind of film, leads.",
    caption="What this machine believes: its ten likeliest vectors. Three stand out: liking nothing, and liking all the films of one kind.",
)

# %% tags=["remove-cell"]
likes_both = (V[:, 0] == 1) & (V[:, 1] == 1)
marginal = P @ V[:, 2]
conditional = P[likes_both] @ V[likes_both, 2] / P[likes_both].sum()
glue(marginal=f"{marginal:.0%}", conditional=f"{conditional:.0%}")

# %% [markdown]
# No weight joins two films, yet the films depend on each other through the tastes that they share. In
# this machine {glue:text}`marginal` of people like film 3, but {glue:text}`conditional` of those who like films
# 1 and 2 do. That difference is a recommendation.
#
# One thing stays hard. $Z$ is a sum over all $2^M$ vectors, so at a real size we can compare two vectors
# but cannot give the probability of either. The {doc}`next page <learning>` learns the weights in spite
# of that.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: exercise
# A person likes films 1 and 2, and none of 4, 5 and 6. Find the probability that they like film 3,
# without using $Z$.
# :::
#
# :::{dropdown} The reasoning
# Only two vectors fit: $v^1$ with film 3 on, and $v^0$ with it off. The answer is
# $P(v^1) / (P(v^0) + P(v^1))$. Put in {eq}`energy-free`, and $Z$ cancels to leave
# $\operatorname{sig}(\mathcal{F}(v^0) - \mathcal{F}(v^1))$.
# :::

# %% tags=["solution"]
off_index = 0b110000  # row n of V is n in binary
on_index = 0b111000
probability = sig(free_energy[off_index] - free_energy[on_index])
assert np.isclose(probability, P[on_index] / (P[off_index] + P[on_index]))
print(f"{probability:.3f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: exercise
# Find $Z$ from a sum of $2^F$ terms only. When does that help?
# :::
#
# :::{dropdown} The reasoning
# Sum out the visible layer instead of the hidden one. As in {eq}`energy-sum`, each $h$ contributes
# $e^{b^\top h} \prod_i (1 + e^{x_i})$. This is practical for any number of films, but only up to twenty
# or thirty hidden units.
# :::

# %% tags=["solution"]
sum_over_h = np.exp(H @ b) @ (1 + np.exp(a + H @ W.T)).prod(axis=1)
assert np.isclose(sum_over_h, Z)
print(f"Z = {sum_over_h:.3f}, from {len(H)} terms instead of {joint.size}")

# %% [markdown]
# :::{admonition} Exercise 3
# :class: exercise
# Replace the taste "likes space films" by its opposite, $1 - h_1$. Which weights and biases then give the
# same $P(v)$? (This is why the sign of a learned hidden unit means nothing.)
# :::
#
# :::{dropdown} The reasoning
# Put $h_1 = 1 - h'_1$ into {eq}`energy-energy`. The first column of $W$ and $b_1$ change sign, the old
# column is added to $a$, and a constant is left over, which $Z$ absorbs.
# :::

# %% tags=["solution"]
signs = np.array([-1, 1])
flipped = RBM.from_weights(W * signs, a + W[:, 0], b * signs, BinaryUnits())
unnormalized = np.exp(-compute_free_energy(flipped, pattern, values))
assert np.allclose(unnormalized / unnormalized.sum(), P, atol=1e-6)
print("The two machines give every v the same probability.")

# %% [markdown]
# # Recommending to a group
#
# *Three people share one screen. Which film should they watch?*
#
# So far a recommendation had one person to please. A household has several, and they disagree. This page
# tries the classic answers on one made-up household, and finds the two weaknesses that led
# {cite:t}`hu2014` to build something else.

# %% tags=["hide-cell"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rbmbook.display import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    LIGHT_GREY,
    ORANGE,
    PURPLE,
    RED,
    display_figure,
    display_table,
    glue,
)
from rbmbook.synthetic_groups import AGGREGATION_RULES
from rbmrec import Groups, Ratings
from rbmrec.data.group_data import GroupData
from rbmrec.models.strategies import compute_satisfaction

# %% [markdown]
# ## Two strategies
#
# Suppose first that we know every rating $r_{ui}$. A **strategy** turns the ratings of the $|g|$ members of
# group $g$ into one **satisfaction** $s_{gi}$. The paper uses the two commonest {cite:p}`masthoff2011`.
# **Average** seeks the greatest total:
#
# $$
# s_{gi} = \frac{1}{|g|} \sum_{u \in g} r_{ui}.
# $$ (strategies-average)
#
# **Least Misery** lets the unhappiest member speak for all:
#
# $$
# s_{gi} = \min_{u \in g} r_{ui}.
# $$ (strategies-misery)
#
# In our synthetic household, films differ in one way only: their pace $q_i$, from $-2$ (calm) to $2$ (wild).
# Ann likes calm films, Bo likes wild ones, and Cy leans towards Bo.

# %%
pace = np.arange(-2.0, 3)
member_names = ["Ann", "Bo", "Cy"]
stars = np.array([3 - pace, 3 + pace, 4 + pace / 2])  # a row for each member

# Both skip a missing rating (NaN), which we will need soon.
strategies = {"Average": np.nanmean, "Least Misery": np.nanmin}

# %% tags=["hide-input"]
films = pd.Index(list("ABCDE"), name="film")


def tabulate_ratings(ratings):
    """Return the members' `ratings` of each film, and each strategy's aggregate of them."""
    aggregates = {name: strategy(ratings, axis=0) for name, strategy in strategies.items()}
    return pd.DataFrame(dict(zip(member_names, ratings)) | aggregates, films)


full_table = tabulate_ratings(stars)
display_table(
    full_table, digits=1, caption="Synthetic ratings in stars, from the calmest film, A, to the wildest, E."
)
glue(average_pick=full_table["Average"].idxmax(), misery_pick=full_table["Least Misery"].idxmax())
assert full_table["Average"].idxmax() == full_table["Ann"].idxmin() != full_table["Least Misery"].idxmax()

# %% [markdown]
# Average picks film {glue:text}`average_pick`, which Ann can hardly bear. Least Misery picks film
# {glue:text}`misery_pick`, which is nobody's favourite. Neither is wrong. They are two guesses at how this
# household settles a disagreement.
#
# ## Aggregate first, or predict first?
#
# In practice most ratings are missing, and nobody has rated the films that we might recommend. So there are
# two jobs, to predict and to aggregate, and we can do them in either order.
#
# - **Group preference aggregation** (GPA) merges the known ratings into one profile, and then predicts for
#   the group as if it were a person.
# - **Individual preference aggregation** (IPA) predicts for each member, and then merges the predictions.

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(5.4, 2.9))
corners = {
    (0, 1): "each member's\nknown ratings",
    (1, 1): "each member's\npredictions",
    (0, 0): "the group's\nprofile",
    (1, 0): "the group's\npredictions",
}
box_style = {"boxstyle": "round,pad=0.5", "fc": "white", "ec": GREY}
for position, label in corners.items():
    axes.text(*position, label, ha="center", va="center", bbox=box_style)


def draw_arrow(label, start, end, label_position, color, linestyle):
    arrow_style = {"arrowstyle": "-|>", "color": color, "lw": 1.8, "ls": linestyle}
    axes.annotate("", end, start, arrowprops=arrow_style)
    axes.text(*label_position, label, ha="center", va="center", color=color)


draw_arrow("IPA 1: predict", (0.24, 1), (0.76, 1), (0.5, 1.1), BLUE, "-")
draw_arrow("IPA 2:\naggregate", (1, 0.78), (1, 0.22), (0.83, 0.5), BLUE, "-")
draw_arrow("GPA 1:\naggregate", (0, 0.78), (0, 0.22), (0.17, 0.5), RED, "--")
draw_arrow("GPA 2: predict", (0.21, 0), (0.79, 0), (0.5, -0.12), RED, "--")
axes.set(xlim=(-0.25, 1.25), ylim=(-0.25, 1.25))
axes.set_axis_off()
display_figure(
    figure,
    alt="A square of four boxes. IPA predicts and then aggregates. GPA aggregates and then predicts.",
    caption="Two routes from the members' ratings to a list for the group. They need not end at the same list.",
)

# %% [markdown]
# Let us hide some ratings. Ann rates everything that the household watches, while Bo and Cy seldom bother.

# %%
is_rated = np.array([[1, 1, 1, 1, 1], [0, 0, 1, 1, 0], [0, 1, 0, 0, 1]], bool)
observed_stars = np.where(is_rated, stars, np.nan)

# %% tags=["hide-input"]
display_table(
    tabulate_ratings(observed_stars),
    digits=1,
    caption="The known ratings. The last two columns are GPA's profiles.",
)

# %% [markdown]
# The package's `compute_satisfaction` computes these profiles, with the range of the ratings stretched to run from 0
# to 100.

# %%
users, items = np.nonzero(is_rated)
ratings = Ratings.from_arrays(users, items, stars[is_rated])
members = pd.DataFrame({"group": "home", "user": range(3)})
groups = Groups.from_frames(members)
data = GroupData.from_ratings(ratings, groups)

average = compute_satisfaction(data, "average")
least_misery = compute_satisfaction(data, "least-misery")
assert np.allclose(1 + average / 25, np.nanmean(observed_stars, axis=0))
assert np.allclose(1 + least_misery / 25, np.nanmin(observed_stars, axis=0))

# %% [markdown]
# Any predictor fits either route. The paper's **MF-GPA** and **MF-IPA** use matrix factorisation
# {cite:p}`salakhutdinov2008`, which learns a vector for each row and each film, and predicts their dot
# product. Here we already know the film's vector, $(1, q_i)$. What is left is to fit a straight line through
# a row's known ratings by least squares, and to read it off at the pace of a new film.


# %%
def predict_ratings(row, new_pace):
    is_observed = ~np.isnan(row)
    line = np.polyfit(pace[is_observed], row[is_observed], 1)
    return np.polyval(line, new_pace)


def predict_gpa(ratings, strategy, new_pace):
    return predict_ratings(strategy(ratings, axis=0), new_pace)


def predict_ipa(ratings, strategy, new_pace):
    return strategy([predict_ratings(row, new_pace) for row in ratings], axis=0)


# %% tags=["hide-input"]
new_pace = np.linspace(-2, 2, 41)
figure, panels = plt.subplots(1, 2, sharey=True, figsize=(6.4, 3.8))
for axes, (name, strategy) in zip(panels, strategies.items()):
    for member_name, row, color, marker in zip(member_names, observed_stars, (ORANGE, GREEN, PURPLE), "os^"):
        axes.plot(new_pace, predict_ratings(row, new_pace), color=LIGHT_GREY, lw=1.2, zorder=0)
        axes.plot(pace, row, marker, color=color, ms=9 if member_name == "Ann" else 6, label=member_name)
    curves = {
        "IPA": predict_ipa(observed_stars, strategy, new_pace),
        "GPA": predict_gpa(observed_stars, strategy, new_pace),
    }
    for (label, curve), color, linestyle in zip(curves.items(), (BLUE, RED), ("-", "--")):
        axes.plot(new_pace, curve, linestyle, color=color, lw=2.2, label=label)
        axes.plot(new_pace[curve.argmax()], curve.max(), "o", ms=17, mfc="none", mec=BLACK)
    axes.set(title=name, xlabel="pace of the film $q$", xticks=pace, xlim=(-2.35, 2.35), ylim=(0.6, 5.4))
    assert curves["GPA"].argmax() == 0 < curves["IPA"].argmax()
    assert np.allclose(predict_ipa(observed_stars, strategy, pace), strategy(stars, axis=0))
panels[0].set(ylabel="stars")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, columnspacing=1)
display_figure(
    figure,
    alt="Under both strategies GPA's line falls with pace, as Ann's does. IPA rises under Average, and peaks "
    "in the middle under Least Misery.",
    caption="What each route learns about the synthetic household. Markers are known ratings, faint lines "
    "are the members' own fits, and a ring marks the film that a route would recommend.",
)

# %% [markdown]
# Under either strategy GPA recommends the calmest film, although two of the three members like it least. Its
# profile is mostly Ann's, because she gave most of the ratings. That is the first weakness: **GPA speaks for
# whoever rates most**. It matters, since in {doc}`the paper's data <data>` most of a household's films were
# rated by one member alone.
#
# IPA gives each member one voice. Here it is exact, but only because we made the tastes straight lines with
# no noise, so that two ratings reveal a person.
#
# ## When the strategy is wrong
#
# The second weakness would remain even if every prediction were perfect: **both routes must be told the
# strategy**. Real households may take turns, or give in to a child. To see the cost, we draw synthetic
# households of three, with independent likings of 20 films. Each picks a film by a rule of its own, and we
# guess that film from the true likings.

# %%
shape = (3, 5000, 20)  # members, households, films
utilities = np.random.default_rng(0).standard_normal(shape)


def compute_agreement(rule, strategy, utilities):
    chosen = rule(utilities).argmax(axis=1)
    predicted = strategy(utilities, axis=0).argmax(axis=1)
    return np.mean(chosen == predicted)


# %% tags=["hide-input"]
rule_labels = {
    "average": "the best average",
    "least-misery": "the least misery",
    "most-pleasure": "the happiest member",
    "dictator": "one member's word",
}
agreements = pd.DataFrame(
    {
        name: [compute_agreement(AGGREGATION_RULES[rule], strategy, utilities) for rule in rule_labels]
        for name, strategy in strategies.items()
    },
    pd.Index(rule_labels.values(), name="the household goes by"),
)
display_table(
    agreements.map("{:.0%}".format),
    caption="How often each strategy names the film that a synthetic household picks. A blind guess is right "
    "one time in twenty.",
)
assert (agreements.to_numpy()[2:] < 0.5).all()

# %% [markdown]
# With the wrong strategy, even perfect knowledge of the members often names the wrong film. Members with
# more alike tastes would lose less, as Exercise 3 shows.
#
# ## Learn from what the group chose
#
# There is a record of how a household settles its disagreements: the films that it has watched. Write
# $x_{gi} = 1$ if group $g$ chose item $i$, and $x_{gi} = 0$ if not. (In the chapters on groups, $x$ is no
# longer a unit's input.) These **choices** need no strategy. The task
# changes with them. We no longer predict stars, but **rank** the unchosen items, so that the group's next
# choices come first.
#
# Choices alone ignore what the members have rated, though. Hu et al.'s model, **DLGR**, uses both, in two
# stages that take a page each:
#
# 1. The {doc}`collective deep belief network <collective>` reads the members' ratings and finds what they
#    have in common.
# 2. The {doc}`dual-wing RBM <dual-wing>` joins that to the group's choices, and ranks the items.
#
# A strategy keeps only a small part there. It says how much to trust each choice.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: exercise
# Suppose that every member has rated all five films. Show that GPA and IPA then agree under Average, for
# any ratings at all. Do they under Least Misery?
# :::
#
# :::{dropdown} The reasoning
# Stack the films' vectors $(1, q_i)$ as the rows of $Q$. Least squares turns a column of ratings $r$ into the
# line $(Q^\top Q)^{-1} Q^\top r$. That is a linear map, and the same one for every member, so it does not
# matter whether we average before or after it. A missing rating removes a row of $Q$ for one member only,
# which spoils the argument. The minimum is not linear: the lowest of several lines is a tent, as in the
# figure, and GPA can only answer with a line.
# :::

# %% tags=["solution"]
random_stars = np.random.default_rng(1).uniform(1, 5, (3, 5))
assert np.allclose(
    predict_gpa(random_stars, np.nanmean, new_pace),
    predict_ipa(random_stars, np.nanmean, new_pace),
)
gpa_curve = predict_gpa(stars, np.nanmin, new_pace)
ipa_curve = predict_ipa(stars, np.nanmin, new_pace)
difference = np.abs(gpa_curve - ipa_curve).max()
print(f"Under Least Misery they differ by up to {difference:.1f} stars in our household.")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: exercise
# Bo turns into a harsh critic. His tastes stay the same, but he takes two stars off every rating (let the
# scale go below 1). With all ratings known, which strategy changes its pick?
# :::
#
# :::{dropdown} The reasoning
# The shift lowers every average by the same amount, so Average keeps its order. Under Least Misery Bo is now
# the unhappiest member more often, and the pick moves his way. That strategy assumes that a star means the
# same to everyone.
# :::

# %% tags=["solution"]
shifted_table = tabulate_ratings(stars - [[0], [2], [0]])
for name in strategies:
    before = full_table[name].idxmax()
    after = shifted_table[name].idxmax()
    print(f"{name}: film {before} before, film {after} after")

# %% [markdown]
# :::{admonition} Exercise 3
# :class: exercise
# People who live together often like the same things. Add a shared part to the likings, so that any two
# members have the correlation $\rho$. How often does Average then name the pick of a household that goes by
# one member's word?
# :::

# %% tags=["solution"]
shared_utilities = np.random.default_rng(2).standard_normal(utilities.shape[1:])
for rho in 0, 0.5, 0.9:
    correlated = np.sqrt(rho) * shared_utilities + np.sqrt(1 - rho) * utilities
    rate = compute_agreement(AGGREGATION_RULES["dictator"], np.nanmean, correlated)
    print(f"correlation {rho:.1f}: {rate:.0%}")

"""Synthetic households with known latent factors, to test whether a model recovers them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbmbook.group_protocols import GroupSplit, hold_out_choices
from rbmrec.data.groups import Groups
from rbmrec.data.ratings import Ratings
from rbmrec.linalg.arrays import FloatArray, IntArray

#: How a household aggregates its members' utilities, of shape (member_count, item_count), into its own.
AGGREGATION_RULES: dict[str, Callable[[FloatArray], FloatArray]] = {
    "average": lambda utility: utility.mean(axis=0),
    "least-misery": lambda utility: utility.min(axis=0),
    "most-pleasure": lambda utility: utility.max(axis=0),
    "dictator": lambda utility: utility[0],
}
_INVERSE_TEMPERATURE = 1.5


@dataclass(frozen=True, eq=False)
class SyntheticHouseholds:
    """A split and its ground truth. The ids of households, users and items are the arrays' indices."""

    split: GroupSplit
    collective_factors: IntArray  # (household_count, factor_count), 0 or 1
    individual_factors: IntArray  # (user_count, factor_count), 0 or 1
    user_households: IntArray  # (user_count,), the household of each user
    household_utility: FloatArray  # (household_count, item_count), from which the choices were sampled


def generate_households(
    household_count: int = 200,
    item_count: int = 300,
    factor_count: int = 3,
    rating_count: int = 40,
    choice_count: int = 4,
    test_count: int = 5,
    individuality: float = 0.6,
    rule: str = "average",
    seed: int = 0,
) -> SyntheticHouseholds:
    """Generate households of one to four members.

    A member's utility of an item is its popularity plus a linear function of the member's latent factors.

    Args:
        household_count: The number of households.
        item_count: The number of items.
        factor_count: The number of a household's collective factors, and of a member's individual factors.
        rating_count: The number of items that each member rates alone.
        choice_count: The number of each household's choices in training. Some of its members rate each.
        test_count: The number of each household's further choices, which are held out.
        individuality: The weight of the individual factors, relative to the collective ones.
        rule: The key in `AGGREGATION_RULES` of the rule by which the households choose.
        seed: The seed of all random draws.
    """
    rng = np.random.default_rng(seed)
    households = np.arange(household_count)
    household_sizes = rng.choice([1, 2, 3, 4], household_count, p=[0.1, 0.4, 0.3, 0.2])
    user_households = np.repeat(households, household_sizes)
    user_count = len(user_households)

    collective_factors = rng.integers(2, size=(household_count, factor_count))
    individual_factors = rng.integers(2, size=(user_count, factor_count))
    user_factors = np.hstack(
        [2 * collective_factors[user_households] - 1, individuality * (2 * individual_factors - 1)]
    )
    popularity = 0.5 * rng.normal(size=item_count)
    item_factors = rng.normal(size=(2 * factor_count, item_count))
    utility = popularity + user_factors @ item_factors / np.sqrt(factor_count)
    stars = np.clip(np.rint(2 + utility + rng.normal(0, 0.5, utility.shape)), 1, 5)
    aggregate = AGGREGATION_RULES[rule]
    household_utility = np.array([aggregate(utility[user_households == index]) for index in households])

    chosen_items = _sample_items(household_utility, choice_count + test_count, rng)
    is_rated_alone = np.zeros(utility.shape, bool)
    np.put_along_axis(is_rated_alone, _sample_items(utility, rating_count, rng), True, axis=1)
    # The member with the lowest draw rates a choice, and each other member does with probability 0.5.
    draws = pd.DataFrame(rng.random((user_count, choice_count + test_count)))
    takes_part = (draws < 0.5) | (draws == draws.groupby(user_households).transform("min"))
    is_rated_choice = np.zeros(utility.shape, bool)
    np.put_along_axis(is_rated_choice, chosen_items[user_households], takes_part.to_numpy(), axis=1)

    users, items = np.nonzero(is_rated_choice)
    choices = pd.DataFrame({"group": user_households[users], "item": items, "rating": stars[users, items]})
    groups = Groups.from_frames(pd.DataFrame({"group": user_households, "user": range(user_count)}), choices)
    users, items = np.nonzero(is_rated_alone | is_rated_choice)
    ratings = Ratings.from_arrays(users, items, stars[users, items])
    test_items = chosen_items[:, choice_count:].ravel()
    test = pd.DataFrame({"group": np.repeat(households, test_count), "item": test_items})
    split = hold_out_choices(ratings, groups, test)
    return SyntheticHouseholds(
        split, collective_factors, individual_factors, user_households, household_utility
    )


def _sample_items(utility: FloatArray, count: int, rng: np.random.Generator) -> IntArray:
    """Sample `count` items a row from a softmax of `utility`, without replacement and in random order."""
    perturbed_utility = _INVERSE_TEMPERATURE * utility + rng.gumbel(size=utility.shape)
    return rng.permuted(np.argsort(-perturbed_utility, axis=1)[:, :count], axis=1)

"""What the group models share: checks of their data, and recommendations for an ad hoc group (a party)."""

from dataclasses import dataclass
from typing import Annotated, NoReturn, Self

import numpy as np
from scipy.sparse import csr_array

from rbmrec.data.group_data import GroupData
from rbmrec.data.groups import Groups
from rbmrec.data.ratings import Ratings
from rbmrec.data.vocabulary import Ids, Vocabulary
from rbmrec.errors import InputError
from rbmrec.linalg.arrays import FloatArray, IntArray
from rbmrec.log import logger
from rbmrec.models.base import AdHocScores, Callback, Model, get_known_indices
from rbmrec.models.state import ModelIds

_UNKNOWN_USER_MESSAGE = (
    "The model does not know the user {}. A party is made of known users; "
    "for a new user, pass `history` to the ordinal model."
)


@dataclass
class GroupParameters:
    """What every group model keeps."""

    rated: Annotated[csr_array, "user_count, item_count"]  # 1 where a user rated an item


class GroupModel[Parameters: GroupParameters](Model[GroupData, Parameters]):
    """A model that ranks items for groups."""

    _unknown_id_message = (
        "The model does not know the group {}. For a new group of known users, pass `party`."
    )

    def fit(
        self,
        ratings: Ratings,
        groups: Groups | None = None,
        *,
        watch: Callback[Self] | None = None,
        every: int = 10,
    ) -> Self:
        """Train from newly initialized parameters, and return the model. An error leaves it as it was.

        Args:
            ratings: The users' own ratings or interactions.
            groups: The groups' members, and optionally their choices. It is required.
            watch: A callback, called as `watch(epoch, model)`. It may query the model.
            every: The callback's interval, in epochs.
        """
        if not isinstance(ratings, Ratings) or not isinstance(groups, Groups):
            raise InputError(
                f"The {self.name} model needs Ratings and Groups. The ordinal model needs Ratings alone."
            )
        data = GroupData.from_ratings(ratings, groups)
        _check_coverage(data)
        return self._train(data, ModelIds(data.groups, data.items, data.users), data.choices, watch, every)

    @property
    def users(self) -> Vocabulary:
        """The ids of all users who have a rating or are a member."""
        assert self.state.ids.users is not None
        return self.state.ids.users

    def predict(self, users: Ids, items: Ids) -> NoReturn:
        """Raise InputError: a group model's scores give an order, and are not ratings."""
        raise InputError(
            f"The {self.name} model ranks items and predicts no ratings. The ordinal model does."
        )

    predict_stars = predict

    def _score_party(self, user_indices: IntArray) -> FloatArray:
        """Return the scores of a new group of distinct, sorted users, with shape (1, item_count)."""
        raise NotImplementedError

    def _score_ad_hoc(self, query: Ids) -> AdHocScores:
        """A party has made no choices, so what any of its members has rated counts as seen."""
        user_indices = np.unique(get_known_indices(self.users, query, _UNKNOWN_USER_MESSAGE))
        if not len(user_indices):
            raise InputError("A party needs at least one user.")
        name = "+".join(map(str, self.users.labels[user_indices]))
        return AdHocScores(
            name, self._score_party(user_indices)[0], self.parameters.rated[user_indices].indices
        )


def _check_coverage(data: GroupData) -> None:
    """Report cold-start members and groups, and refuse data in which all are."""
    is_cold_member = np.diff(data.ratings.indptr)[np.unique(data.members.indices)] == 0
    if not data.choices.nnz and is_cold_member.all():
        raise InputError(
            "No group has a choice and no member has a rating. Do the files use the same user ids?"
        )
    if is_cold_member.any():
        logger.warning(f"Members without ratings: {is_cold_member.sum():,} of {len(is_cold_member):,}.")
    if (
        data.choices.nnz
        and data.ratings.nnz
        and not np.isin(data.choices.indices, data.ratings.indices).any()
    ):
        logger.warning("No chosen item has a rating. Do the files use the same item ids?")
    if cold_group_count := np.sum(np.diff(data.choices.indptr) == 0):
        logger.warning(f"Groups without choices: {cold_group_count:,} of {len(data.groups):,}.")

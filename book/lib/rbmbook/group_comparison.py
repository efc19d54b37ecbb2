"""The baselines that GroupRBM is compared with, and the protocols of that comparison."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from rbmbook.ease import compute_ease_scores
from rbmbook.group_baselines import GroupBaseline
from rbmbook.group_protocols import (
    HOLDOUT_RULES,
    GroupSplit,
    load_camra_holdout,
    load_camra_validation,
    load_sampled_split,
    load_sampled_validation,
)
from rbmrec import DLGR, GroupRBM
from rbmrec.data.group_data import GroupData
from rbmrec.data.sparse import binarize
from rbmrec.linalg.arrays import FloatArray
from rbmrec.linalg.blas import limit_blas_threads
from rbmrec.log import suppress_warnings
from rbmrec.models.protocols import ItemScorer

#: For each protocol, the metric by which models are selected and compared.
PRIMARY_METRICS = {"joint": "MAP", "any": "MAP", "camra2011": "NDCG@10", "mafengwo": "NDCG@10"}


class MemberPopularity(GroupBaseline):
    """Scores an item by the number of members who took part in choosing it, over all groups."""

    def compute_score_matrix(self, data: GroupData) -> FloatArray:
        return np.tile(data.choices.sum(axis=0), (len(data.groups), 1))


@dataclass
class GroupEASE(GroupBaseline):
    """EASE on the rows of the groups and the users.

    Attributes:
        penalty: The L2 penalty of the ridge regression.
        identities: If positive, each user who is in several groups adds a column with this value.
    """

    penalty: float
    identities: float = 0

    def compute_score_matrix(self, data: GroupData) -> FloatArray:
        interactions = stack_interactions(data)
        if self.identities:
            identity_users = np.flatnonzero(data.members.sum(axis=0) > 1)
            identity_columns = self.identities * data.members[:, identity_users]
            identity_columns.resize(interactions.shape[0], len(identity_users))
            interactions = sparse.hstack([interactions, identity_columns], "csr")
        scores = compute_ease_scores(interactions, interactions[: len(data.groups)], self.penalty)
        return scores[:, : len(data.items)]


class GroupALS(GroupBaseline):
    """The ALS of `implicit` on the rows of the groups and the users. It receives `settings` unchanged."""

    def __init__(self, seed: int = 0, **settings: Any) -> None:
        self.seed = seed
        self.settings = settings

    def compute_score_matrix(self, data: GroupData) -> FloatArray:
        from implicit.cpu.als import AlternatingLeastSquares  # slow, and it warns in a notebook

        with limit_blas_threads():
            als = AlternatingLeastSquares(random_state=self.seed, num_threads=1, **self.settings)
            als.fit(sparse.csr_matrix(stack_interactions(data)), show_progress=False)
        return als.user_factors[: len(data.groups)] @ als.item_factors.T


#: The classes by their labels in the stored results. Only the stochastic ones take a `seed`.
STOCHASTIC_MODELS: dict[str, Callable[..., Any]] = {"GroupRBM": GroupRBM, "DLGR": DLGR, "ALS": GroupALS}
DETERMINISTIC_MODELS: dict[str, Callable[..., Any]] = {
    "EASE": GroupEASE,
    "EASE with members": GroupEASE,
    "popularity": MemberPopularity,
}


def stack_interactions(data: GroupData) -> csr_array:
    """Return the groups' choice counts, followed by a binary row for each user who has a rating."""
    has_ratings = np.diff(data.ratings.indptr) > 0
    return sparse.vstack([data.choices, binarize(data.ratings)[has_ratings]], "csr")


def load_split(protocol: str, fold: int, validation: bool = False) -> GroupSplit:
    """Return the test split or the validation split of a protocol.

    Args:
        protocol: A hold-out rule on CAMRa, "joint" or "any", or a data set with a sampled protocol.
        fold: The index of the split. A sampled protocol has a single test split, whatever the fold.
        validation: Whether to return a validation split, which contains no test pair.
    """
    if protocol in HOLDOUT_RULES:
        return load_camra_validation(fold, protocol) if validation else load_camra_holdout(fold, protocol)
    return load_sampled_validation(protocol, fold) if validation else load_sampled_split(protocol)


def fit_model(name: str, split: GroupSplit, seed: int, **settings: Any) -> ItemScorer:
    """Return the model labeled `name`, constructed with `settings` and fitted to the training data."""
    if name in STOCHASTIC_MODELS:
        model = STOCHASTIC_MODELS[name](seed=seed, **settings)
    else:
        model = DETERMINISTIC_MODELS[name](**settings)
    with suppress_warnings():
        return model.fit(split.ratings, split.groups)

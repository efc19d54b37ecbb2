"""What fitting gives a model. The field names are those of the model file."""

from dataclasses import dataclass
from typing import Annotated

from scipy.sparse import csr_array

from rbmrec.data.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class ModelIds:
    """The ids that a model knows."""

    who: Annotated[Vocabulary, "query_count"]  # the users or groups that it recommends to
    items: Annotated[Vocabulary, "item_count"]
    users: Annotated[Vocabulary | None, "user_count"] = None  # in a group model: all raters and members


@dataclass(frozen=True, eq=False)
class FittedState[Parameters]:
    """All that a model needs to answer queries."""

    ids: ModelIds
    seen: Annotated[csr_array, "query_count, item_count"]  # the items that are left out of top-N lists
    learned: Parameters


def require(condition: object, description: str) -> None:
    """Raise ValueError unless `condition`, an invariant of a loaded state, is true."""
    if not condition:
        raise ValueError(f"expected {description}.")

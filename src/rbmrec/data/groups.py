"""Group memberships, and the items that the groups chose."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rbmrec.data.ratings import Ratings
from rbmrec.data.readers.tables import Source, read_choices, read_members
from rbmrec.data.sparse import binarize
from rbmrec.data.vocabulary import Vocabulary
from rbmrec.log import format_count


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """Groups of any size. A user may be a member of several."""

    ids: Vocabulary
    users: Vocabulary
    members: csr_array  # (group_count, user_count), float32 ones
    choices: pd.DataFrame | None = None  # group, item[, rating], sorted; NaN where a member gave no rating

    @classmethod
    def read(cls, members: Source, choices: Source | None = None, **columns: str | int) -> Self:
        """Read memberships and, optionally, choices.

        Args:
            members: The path of a table of `group,user` rows or of `group user,user,...` lines.
            choices: The path of a table of `group,item[,rating]`, one row for each member who took part.
            **columns: A field's column name in either table, such as `group="Haushalt"`.
        """
        memberships = Ratings.from_arrays(*read_members(members, columns))
        group_ids = memberships.users
        matrix = binarize(memberships.matrix)
        frame = None if choices is None else read_choices(choices, group_ids, np.diff(matrix.indptr), columns)
        return cls(group_ids, memberships.items, matrix, frame)

    @classmethod
    def from_frames(cls, members: pd.DataFrame, choices: pd.DataFrame | None = None, **columns: str) -> Self:
        """Build groups from data frames, with the same rules and parameters as `read`."""
        return cls.read(members, choices, **columns)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        suffix = "" if self.choices is None else f", with {format_count(len(self.choices), 'row')} of choices"
        return f"<{format_count(len(self), 'group')} of {format_count(len(self.users), 'user')}{suffix}>"

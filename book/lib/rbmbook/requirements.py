"""Whether the data sets and extras that a notebook requires are available."""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec


def find_missing_requirement(requirements: Iterable[str]) -> str | None:
    """Return instructions for obtaining the first missing requirement, or None if all are available.

    A requirement is "ml-100k", "ml-1m", "camra2011", "mafengwo", or "peers", the extra that installs myFM.
    """
    for requirement in requirements:
        if instructions := _check_requirement(requirement):
            return instructions
    return None


@cache
def _check_requirement(requirement: str) -> str | None:
    if requirement == "peers":
        return None if find_spec("myfm") else 'myFM is not installed: pip install -e ".[peers]"'

    from rbmrec.data import public

    try:
        if requirement.startswith("ml-"):
            public.movielens(requirement.removeprefix("ml-"))
        else:
            public.group_files(requirement)
    except public.DataUnavailable as error:
        return str(error)
    return None

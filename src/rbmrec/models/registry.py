"""Models by the name that `--model` and a model file use. Nothing is imported until it is needed."""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from rbmrec.errors import InputError

if TYPE_CHECKING:
    from rbmrec.models.group import GroupModel
    from rbmrec.models.rating import RatingModel

MODEL_REGISTRY = {
    "ordinal": "OrdinalRBM",
    "user": "UserRBM",
    "item": "ItemRBM",
    "hybrid": "HybridRBM",
    "neighborhood": "NeighborhoodRBM",
    "group": "GroupRBM",
    "one-class": "OneClassRBM",
    "dlgr": "DLGR",
}


def get_model_class(name: str) -> type[Any]:
    """Return the class of the model `name`."""
    if name not in MODEL_REGISTRY:
        raise InputError(f"There is no model {name!r}. The models are: {', '.join(MODEL_REGISTRY)}.")
    return getattr(import_module("rbmrec"), MODEL_REGISTRY[name])


def load(path: str | PathLike[str]) -> RatingModel[Any] | GroupModel[Any]:
    """Return the fitted model that `save` or `rbmrec fit` wrote to `path`, in this or an earlier release.

    Raises:
        InputError: If the file is missing, damaged, no model, or of a newer format.
    """
    from rbmrec.models.persistence import read_model_file, restore_state

    header, arrays = read_model_file(path)
    try:
        model = get_model_class(header["model"])(**header["settings"])
        model.state = restore_state(arrays, model.parameters_type)
        model.check_state()
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or comes from a newer rbmrec: {error}") from error
    return model

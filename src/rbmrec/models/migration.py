"""Model files of earlier formats, converted to the current one as they are read."""

import re
from typing import Any

import numpy as np

#: Format 1's names under `learned.`, as patterns, and their current names. Other names are unchanged.
FORMAT_1_NAMES = {
    r"scale": "baseline.scale.levels",
    r"mean": "baseline.global_mean",
    r"(user|item)_offset": r"baseline.\1_bias",
    r"levels": "level_stars",
    r"(user|item)\.table": r"\1.packed_weights",
    r"(user|item)\.states": r"\1.hidden_activations",
    r"stars": "rating_stars",
    r"W": "autoencoder.encoder_weights",
    r"V": "autoencoder.decoder_weights",
    r"b": "autoencoder.hidden_bias",
    r"a": "autoencoder.item_bias",
    r"features": "hidden_activations",
    r"unit": "rating_mean_std",
    r"(level_values|level_counts|scale_counts)": r"ensemble.\1",
    r"(\d+)\.levels": r"ensemble.members.\1.levels",
    r"(\d+)\.stack\.out": r"ensemble.members.\1.output_weights",
    r"(\d+\.\w+)\.states": r"ensemble.members.\1.hidden_activations",
    r"(\d+\.\w+)\.decoder": r"ensemble.members.\1.decoder_weights",
    r"(\d+\.\w+)\.lifted": r"ensemble.members.\1.projected_activations",
    r"(\d+\.\w+)\.leanings": r"ensemble.members.\1.level_bias",
    r"shared": "identity_users",
    r"(member|collective)": r"lower_layers.\1_features",
    r"middle\.weights": "lower_layers.collective_rbm.individual_weights",
    r"middle\.shared": "lower_layers.collective_rbm.collective_weights",
    r"middle\.(\w+_bias)": r"lower_layers.collective_rbm.\1",
    r"top\.weights": "dual_wing.choice_weights",
    r"top\.wing": "dual_wing.collective_weights",
    r"top\.(\w+_bias)": r"dual_wing.\1",
    r"comprehensive": "comprehensive_features",
    r"average": "mean_choices",
}


def migrate_format_1(
    header: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header and the arrays of a format 1 file under the current names. No value changes."""
    settings = header["settings"]
    if settings.get("strategy") == "none" and settings["base"] <= 1:
        del settings["base"]  # it has no effect without a strategy, and format 1 did not bound it there
    return header, {rename_format_1_array(name): array for name, array in arrays.items()}


def rename_format_1_array(name: str) -> str:
    """Return the current name of the array that format 1 calls `name`."""
    for pattern, replacement in FORMAT_1_NAMES.items():
        if match := re.fullmatch(rf"learned\.{pattern}", name):
            return "learned." + match.expand(replacement)
    return name

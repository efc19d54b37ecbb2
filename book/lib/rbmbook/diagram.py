"""Diagrams of layers of units, drawn on a grid where adjacent units are at distance 1."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import Literal, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from rbmbook.display import BLACK, BLUE, GREY

UNIT_RADIUS = 0.34
NAME_MARGIN = 0.55


class Canvas(NamedTuple):
    figure: Figure
    axes: Axes


def create_canvas(width: float = 6.4, height: float = 2.8) -> Canvas:
    """Return a figure of the given size in inches, with hidden axes of equal scale."""
    figure, axes = plt.subplots(figsize=(width, height))
    axes.set_aspect("equal")
    axes.set_axis_off()
    return Canvas(figure, axes)


def draw_layer(
    axes: Axes,
    labels: Sequence[str],
    x: float = 0,
    y: float = 0,
    color: str = BLUE,
    name: str = "",
    side: Literal["left", "right", "above", "below"] = "left",
    missing: Collection[int] = (),
    vertical: bool = False,
) -> np.ndarray:
    """Draw one unit for each label, centered on (x, y), with the layer's `name` on one `side`.

    The units whose indices are in `missing` are dashed. Returns the others' centers, shape (unit_count, 2).
    """
    offsets = np.arange(len(labels)) - (len(labels) - 1) / 2
    direction = (0, -1) if vertical else (1, 0)
    centers = np.array([x, y]) + np.outer(offsets, direction)
    fill_color = tuple(0.75 + 0.25 * np.array(to_rgb(color)))
    for index, (label, center) in enumerate(zip(labels, centers)):
        circle = Circle(center, UNIT_RADIUS, facecolor=fill_color, edgecolor=color, linewidth=1.5, zorder=3)
        text_color = BLACK
        if index in missing:
            circle.set(facecolor="white", edgecolor=GREY, linestyle="--")
            text_color = GREY
        axes.add_patch(circle)
        axes.text(center[0], center[1], label, ha="center", va="center", color=text_color, zorder=4)
    left, bottom = centers.min(axis=0) - NAME_MARGIN
    right, top = centers.max(axis=0) + NAME_MARGIN
    match side:
        case "left":
            axes.text(left, y, name, ha="right", va="center", color=BLACK)
        case "right":
            axes.text(right, y, name, ha="left", va="center", color=BLACK)
        case "above":
            axes.text(x, top, name, ha="center", va="bottom", color=BLACK)
        case "below":
            axes.text(x, bottom, name, ha="center", va="top", color=BLACK)
        case _:
            raise ValueError(f"side must be 'left', 'right', 'above' or 'below', not {side!r}.")
    axes.autoscale_view()
    return np.delete(centers, list(missing), axis=0)


def connect_layers(
    axes: Axes,
    source_centers: np.ndarray,
    target_centers: np.ndarray,
    label: str = "",
    color: str = GREY,
    arrow: bool = False,
) -> None:
    """Draw a line, or with `arrow` an arrow, from every source unit to every target unit."""
    source_centers = np.atleast_2d(source_centers)
    target_centers = np.atleast_2d(target_centers)
    line_style = {
        "arrowstyle": "-|>" if arrow else "-",
        "color": color,
        "lw": 0.8,
        "shrinkA": 0,
        "shrinkB": 0,
    }
    for start, end in product(source_centers, target_centers):
        radius_offset = UNIT_RADIUS * (end - start) / np.linalg.norm(end - start)
        axes.annotate(
            "", tuple(end - radius_offset), tuple(start + radius_offset), arrowprops=line_style, zorder=1
        )
    if label:
        x, y = (source_centers.mean(axis=0) + target_centers.mean(axis=0)) / 2
        background = {"facecolor": "white", "edgecolor": "none", "pad": 2}
        axes.text(x, y, label, ha="center", va="center", bbox=background, zorder=4)

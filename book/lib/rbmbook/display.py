"""Display figures, tables and numbers in the book's style. Importing this module configures Matplotlib."""

import base64
import html
import io
import re
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Markdown, display
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

# Okabe and Ito's palette for color-blind readers.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY_BLUE = "#56B4E9"
# Darker and lighter colors for further models.
INDIGO = "#332288"
WINE = "#882255"
OLIVE = "#999933"
TEAL = "#44AA99"
BROWN = "#8C6D31"
SAND = "#C9B458"
# Text, secondary elements and grid lines.
BLACK = "#222222"
GREY = "#808080"
LIGHT_GREY = "#D9D9D9"

DEFAULT_DIGITS = 3


class _ModelStyle(NamedTuple):
    names: list[str]
    color: str
    marker: str


#: Models that appear in the same figure share neither color nor marker.
_MODEL_STYLES = [
    _ModelStyle(["user", "U-RBM", "UserRBM"], SKY_BLUE, "^"),
    _ModelStyle(["item", "I-RBM", "ItemRBM"], ORANGE, "v"),
    _ModelStyle(["hybrid", "UI-RBM", "HybridRBM"], BLUE, "o"),
    _ModelStyle(["neighborhood", "I-RBM+INB", "NeighborhoodRBM"], GREEN, "s"),
    _ModelStyle(["ordinal", "OrdinalRBM"], RED, "D"),
    _ModelStyle(["one-class", "OCRBM", "OneClassRBM"], SKY_BLUE, "^"),
    _ModelStyle(["dlgr"], BLUE, "o"),
    _ModelStyle(["group", "GroupRBM"], RED, "D"),
    _ModelStyle(["popularity", "baseline", "mean", "biases"], GREY, "."),
    _ModelStyle(["kNN"], SAND, "v"),
    _ModelStyle(["MF-GPA"], OLIVE, "<"),
    _ModelStyle(["MF-IPA"], BROWN, ">"),
    _ModelStyle(["SVD", "Surprise"], OLIVE, "<"),
    _ModelStyle(["OCMF", "ALS", "implicit"], TEAL, "P"),
    _ModelStyle(["myFM"], INDIGO, "X"),
    _ModelStyle(["EASE"], PURPLE, "p"),
]
_STYLES_BY_NAME = {name.lower(): style for style in _MODEL_STYLES for name in style.names}
#: The marker for a value that a paper reports: `axes.plot(x, y, **PAPER_STYLE)`.
PAPER_STYLE: dict[str, Any] = {
    "color": BLACK,
    "marker": "*",
    "markersize": 11,
    "linestyle": "none",
    "zorder": 5,
}

plt.rcParams.update(
    {
        "figure.figsize": (6.4, 3.6),
        "figure.constrained_layout.use": True,
        "font.size": 11,
        "axes.titlesize": 11,
        "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY_BLUE]),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": LIGHT_GREY,
        "lines.linewidth": 1.8,
        "lines.markersize": 5,
        "legend.frameon": False,
        "legend.fontsize": 10,
        "image.cmap": "cividis",
    }
)


def get_model_style(label: str) -> dict[str, str]:
    """Return the color and marker of the first model named in a `label` such as "DLGR, least misery"."""
    for word in re.findall(r"[\w+-]+", label.lower()):
        if style := _STYLES_BY_NAME.get(word):
            return {"color": style.color, "marker": style.marker}
    raise KeyError(f"The label {label!r} contains none of the model names: {', '.join(_STYLES_BY_NAME)}")


def get_model_color(label: str) -> str:
    """Return the color of the first model named in `label`."""
    return get_model_style(label)["color"]


def display_figure(figure: Figure, alt: str, caption: str = "") -> None:
    """Display a figure with its alternative text and a caption, in which $formulas$ are typeset."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, bbox_inches="tight", metadata={"Software": None})
    plt.close(figure)
    # The dark theme inverts line plots, but not heat maps, whose lightness encodes a value.
    is_heat_map = any(axes.images or axes.findobj(QuadMesh) for axes in figure.axes)
    caption_html = re.sub(r"\$(.+?)\$", r'<span class="math">\\(\1\\)</span>', html.escape(caption))
    data_url = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    figure_html = (
        f'<figure class="plot {"heat" if is_heat_map else "lines"}">'
        f'<img alt="{html.escape(alt)}" style="width:640px;max-width:100%" src="{data_url}">'
        f"<figcaption>{caption_html}</figcaption></figure>"
    )
    display({"text/html": figure_html, "text/plain": alt}, raw=True)


def format_value(value: Any, digits: int = DEFAULT_DIGITS) -> str:
    """Format `value` with thousands separators and `digits` decimals. A missing value is empty."""
    if pd.isna(value):
        return ""
    if isinstance(value, Real) and not isinstance(value, bool):
        return f"{value:,}" if isinstance(value, Integral) else f"{value:,.{digits}f}"
    return str(value)


def format_markdown_table(frame: pd.DataFrame, digits: int | dict[str, int] = DEFAULT_DIGITS) -> str:
    """Format `frame` as a Markdown table. Its index is included unless it is unnamed and integer."""
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        # Column names must be unique, so each unnamed level gets a different number of spaces.
        index_names = [name or " " * (level + 1) for level, name in enumerate(frame.index.names)]
        frame = frame.reset_index(names=index_names)
    column_digits: dict[Any, int] = (
        digits if isinstance(digits, dict) else dict.fromkeys(frame.columns, digits)
    )
    headers = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    alignments = ["--:" if pd.api.types.is_numeric_dtype(dtype) else ":--" for dtype in frame.dtypes]
    columns = [
        [format_value(value, column_digits.get(name, DEFAULT_DIGITS)) for value in column]
        for name, column in frame.items()
    ]
    return "\n".join(_format_markdown_row(row) for row in [headers, alignments, *zip(*columns)])


def _format_markdown_row(cells: Iterable[str]) -> str:
    escaped_cells = [cell.replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(escaped_cells)} |"


def display_table(
    frame: pd.DataFrame, digits: int | dict[str, int] = DEFAULT_DIGITS, caption: str = ""
) -> None:
    """Display every row of `frame`. Cells and `caption` are Markdown, so they may hold formulas and links."""
    text = format_markdown_table(frame, digits)
    if caption:
        text += f'\n\n<div class="caption">\n\n{caption}\n\n</div>'
    display_markdown(text)


def display_markdown(text: str) -> None:
    """Display computed Markdown, for a sentence whose wording depends on a result."""
    display(Markdown(text))


def glue(**values: Any) -> None:
    """Name values for the prose, which quotes one as {glue:text}`name`.

    This writes the record that `myst_nb.glue` does, without importing Sphinx, which takes a second.
    """
    prefix = "application/papermill.record/"
    for name, value in values.items():
        metadata = {"scrapbook": {"name": name, "mime_prefix": prefix}}
        display({prefix + "text/plain": repr(format_value(value))}, raw=True, metadata=metadata)

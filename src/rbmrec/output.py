"""Output of results: a table on a terminal, and CSV anywhere else."""

import sys

import pandas as pd

#: A spreadsheet evaluates a value that begins like this as a formula, unless it is a plain number.
_FORMULA_PATTERN = r"(?:\s*[=+\-@]|[\t\r])"
_NUMBER_PATTERN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CONTROL_CHARACTER_PATTERN = r"[\x00-\x1f\x7f-\x9f]"  # a terminal would interpret these


def print_frame(frame: pd.DataFrame, verbatim: bool = False) -> None:
    """Print `frame` on standard output. With `verbatim`, CSV has no guard against formulas."""
    is_terminal = sys.stdout.isatty()
    frame = pd.DataFrame({name: _format_column(frame[name], is_terminal, verbatim) for name in frame})
    if is_terminal:
        print(frame.to_string(index=False, na_rep="") if len(frame) else "  ".join(frame.columns))
    else:
        frame.to_csv(sys.stdout.buffer, index=False, lineterminator="\n", encoding="utf-8")
    sys.stdout.flush()


def _format_column(column: pd.Series, is_terminal: bool, verbatim: bool) -> pd.Series:
    if column.dtype.kind == "f":
        template = "{:.4f}" if is_terminal else "{:.6g}"
        return column.map(("{:.15g}" if column.name == "stars" else template).format, na_action="ignore")
    if column.dtype.kind in "iu":
        return column
    text = column.astype(str)
    if is_terminal:
        return text.str.replace(_CONTROL_CHARACTER_PATTERN, " ", regex=True)
    if verbatim:
        return text
    return text.mask(text.str.match(_FORMULA_PATTERN) & ~text.str.fullmatch(_NUMBER_PATTERN), "'" + text)

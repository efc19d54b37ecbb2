"""Compare a cell's outputs with its stored ones, allowing for CPUs that round differently."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

type CellOutputs = Iterable[Mapping[str, Any]]

DECIMAL_PATTERN = re.compile(r"(-?\d+\.\d+(?:e[-+]\d+)?|-?\d+e-\d+)")
MIN_TOLERANCE = Decimal("1e-5")


def are_outputs_equivalent(actual: CellOutputs, expected: CellOutputs) -> bool:
    """Return whether words and integers are equal, and decimals differ by at most one in the last digit."""
    # Splitting alternates between text, at even indices, and decimals, at odd indices.
    actual_parts = DECIMAL_PATTERN.split(_extract_text(actual))
    expected_parts = DECIMAL_PATTERN.split(_extract_text(expected))
    if _remove_whitespace(actual_parts[::2]) != _remove_whitespace(expected_parts[::2]):
        return False
    return all(map(_are_decimals_close, actual_parts[1::2], expected_parts[1::2], strict=True))


def _remove_whitespace(texts: list[str]) -> list[str]:
    return ["".join(text.split()) for text in texts]


def _are_decimals_close(actual_text: str, expected_text: str) -> bool:
    actual = Decimal(actual_text)
    expected = Decimal(expected_text)
    exponent = min(int(actual.as_tuple().exponent), int(expected.as_tuple().exponent))
    return abs(actual - expected) <= max(Decimal(10) ** exponent, MIN_TOLERANCE)


def _extract_text(outputs: CellOutputs) -> str:
    """Concatenate all outputs except images and standard error."""
    parts = []
    for output in outputs:
        if output.get("name") == "stdout":
            parts.append(output["text"])
        data = output.get("data", {})
        parts += [str(data[mime_type]) for mime_type in sorted(data) if not mime_type.startswith("image/")]
    return re.sub(r"data:image/png;base64,[\w+/=]*", "", "".join(parts))

import pytest

from rbmbook.outputs import are_outputs_equivalent


@pytest.mark.parametrize(
    ("actual_text", "stored_text", "expected"),
    [
        ("MAE 0.691", "MAE 0.690", True),
        ("[-0.00  3e-08]", "[0.00 1.2e-07]", True),
        ("MAE 0.692", "MAE 0.690", False),
        ("MAE -0.690", "MAE 0.690", False),
        ("[0.5]", "[0.590]", False),
        ("874 pairs", "875 pairs", False),
        ("reproduced", "not reproduced", False),
        ("0.1 0.2", "0.1", False),
    ],
)
def test_outputs_may_differ_only_by_rounding(actual_text, stored_text, expected):
    actual_outputs = [{"name": "stdout", "text": actual_text}]
    stored_outputs = [{"name": "stdout", "text": stored_text}]
    assert are_outputs_equivalent(actual_outputs, stored_outputs) == expected

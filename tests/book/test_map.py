"""The map has every numbered equation, table and figure, and all its references resolve."""

import re
from pkgutil import resolve_name

import pytest

from rbmbook.ledger import load_claims
from rbmbook.paths import get_book_path, get_repository_path
from rbmbook.specs import load_notebook_specs

LABEL_COUNTS = {"georgiev": {"eq": 6, "table": 2, "figure": 4}, "hu": {"eq": 19, "table": 2, "figure": 3}}
TARGETS = [
    f"{paper}-{kind}-{number}"
    for paper, counts in LABEL_COUNTS.items()
    for kind, count in counts.items()
    for number in range(1, count + 1)
]
MAP_TEXT = get_book_path("reference", "map.md").read_text("utf-8")
NOTEBOOK_TEXT = "".join(source.read_text("utf-8") for source in load_notebook_specs())


@pytest.mark.parametrize("target", TARGETS)
def test_map_entry_references_derivation_code_and_check(target):
    ((code, check),) = re.findall(rf"<{target}>`.*\| Code: (.*)<br>Check: (.*) \|", MAP_TEXT)
    assert NOTEBOOK_TEXT.count(f"\n# ({target})=\n") == 1

    if experiments := re.findall(r"<\.\./experiments/(.*?)>", code):
        assert all(get_book_path("experiments", f"{name}.py").exists() for name in experiments)
    else:
        name = code.strip("`")
        assert callable(resolve_name(name if name.startswith("rbmbook.") else f"rbmrec.{name}"))

    if check.endswith("<ledger>`"):
        paper, kind, number = target.split("-")
        assert any(f"{kind.title()} {number}" in claim.location for claim in load_claims(paper))
    else:
        test_file, test_name = check.strip("`").split("::")
        assert f"\ndef {test_name}(" in get_repository_path("tests", test_file).read_text("utf-8")

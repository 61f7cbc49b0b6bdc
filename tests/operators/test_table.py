"""docs/operators.md says what the code does."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "operators.md"


def test_the_table_is_current():
    script = runpy.run_path(ROOT / "scripts" / "operator_table.py")
    assert PAGE.read_text() == script["current_page"](), "run scripts/operator_table.py"


def test_every_operator_has_a_row():
    names = re.findall(r"^WN_OP\((\w+)", (ROOT / "src/graph/ops.def").read_text(), re.M)
    assert len(names) >= 110
    assert [name for name in names if f"\n| {name} |" not in PAGE.read_text()] == []


@pytest.mark.parametrize(
    ("header", "name", "words"),
    [
        ("src/import/limits.h", "WN_MAX_MODEL_NODES", "| {:,} nodes |"),
        ("src/import/limits.h", "WN_MAX_MODEL_NESTING", "| {} levels |"),
        ("src/import/limits.h", "WN_MAX_LOOP_NESTING", "| {} deep |"),
        ("src/import/limits.h", "WN_MAX_UNROLLED_NODES", "| {:,} more |"),
        ("src/import/limits.h", "WN_NEWEST_OPSET", "opsets 7 to {}"),
        ("include/wavenn/tensor.h", "WAVENN_MAX_RANK", "| {} axes |"),
    ],
)
def test_the_limits_are_current(header, name, words):
    limit = int(re.search(rf"{name}\W+(\d+)", (ROOT / header).read_text())[1])
    assert words.format(limit) in PAGE.read_text()

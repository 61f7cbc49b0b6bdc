"""Rewrites the table in docs/operators.md from src/graph/ops.def."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "operators.md"
ROW = re.compile(r"^WN_OP\((.*?)\)$", re.M | re.S)
TYPES = {"BYTE": "8-bit integer", "SIGNED": "signed number"}


def table() -> str:
    source = (ROOT / "src" / "graph" / "ops.def").read_text().replace("\\\n", "")
    macros = dict(re.findall(r"^#define (\w+) (.*)$", source, re.M))
    lines = [
        "| Operator | Family | Traits | First input | Inputs | Deciding inputs | Attributes |",
        "|---|---|---|---|---|---|---|",
    ]
    for row in sorted(re.split(r",\s+", text) for text in ROW.findall(source)):
        name, family, traits, _, types, least, most, _, deciding, attributes = row
        spelled = " ".join(macros.get(word, word) for word in attributes.split())
        cells = [
            name,
            family.lower(),
            ", ".join(re.findall(r"[a-z]+", traits.lower())),
            TYPES.get(types, types.lower()),
            least if least == most else f"{least}+" if most == "MANY" else f"{least}-{most}",
            ", ".join(re.findall(r"IN\((\d)\)", deciding)),
            ", ".join(sorted(re.findall(r"(\w+):", spelled))),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def current_page() -> str:
    """The page as it should be. The table is the last thing on it."""
    return PAGE.read_text().partition("| Operator |")[0] + table()


if __name__ == "__main__":
    PAGE.write_text(current_page())

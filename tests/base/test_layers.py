"""Who may include whom. cmake/library.cmake has the table."""

import graphlib
import json
import re
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2] / "src"


def includes():
    for path in SOURCE.rglob("*.[ch]"):
        for header in re.findall(r'#include "([^"]+)"', path.read_text()):
            yield path.relative_to(SOURCE), Path(header)


@pytest.mark.parametrize(
    ("folder", "header", "seen"),
    [
        ("session", "package/package.h", True),
        ("session", "import/model.h", False),
        ("tasks", "compiler/compile.h", False),
        ("compiler", "tools/qualify.h", False),
        ("oracle", "cpu/engine.h", False),
    ],
)
def test_the_build_hides_the_folders_above(build, folder, header, seen):
    commands = json.loads((build / "compile_commands.json").read_text())
    command = next(c["command"] for c in commands if f"wavenn_{folder}.dir" in c["command"])
    flags = [word for word in shlex.split(command) if word.startswith("-I")]
    probe = f'#if __has_include("{header}")\nseen\n#endif\n'
    done = subprocess.run(["cc", "-E", *flags, "-"], input=probe.encode(), capture_output=True)
    assert (SOURCE / header).exists() and (b"seen" in done.stdout) == seen


def test_no_include_goes_round_the_table():
    assert not [path for path, header in includes() if ".." in header.parts or header.is_absolute()]


def test_no_folders_side_by_side_include_each_other():
    uses = defaultdict(set)
    for path, header in includes():
        for ours, theirs in zip(path.parents[-2::-1], header.parents[-2::-1], strict=False):
            if ours != theirs:
                uses[ours].add(theirs)
                break
    assert Path("graph") in graphlib.TopologicalSorter(uses).static_order()

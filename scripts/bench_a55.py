#!/usr/bin/env python3
"""Prints llvm-mca's estimate of the CPU engine's inner loops on a Cortex-A55.

It compiles the kernels as `make aarch64` has, so run that first.
"""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache

from bench_tools import BUILD, print_row


@dataclass
class Loop:
    name: str
    file: str
    function: str
    instruction: str  # that does the work
    count: int  # of those in one trip, which tells the function's loops apart


LOOPS = [
    Loop("Float product, 6 x 16", "neon.c", "floats_6x4", "fmla", 96),
    Loop("FP16 product, 6 x 16", "neon_half.c", "halves_6x4", "fmla", 24),
    Loop("`sdot` product, 6 x 16", "neon_dot.c", "integers_6x4", "sdot", 96),
    Loop("Product of bytes without `sdot`, 6 x 16", "neon.c", "integers_6x4", "smlal", 192),
    Loop("Float depthwise, 3 x 3, with its stores", "neon.c", "square_depthwise", "fmla", 54),
    Loop("Float depthwise, 8 outputs x 5 taps", "neon.c", "depthwise", "fmla", 40),
    Loop("`sdot` depthwise, 8 outputs x 5 words", "neon_dot.c", "word_depthwise", "sdot", 40),
]
TRIPS = 100


@cache
def assembly(file: str) -> str:
    commands = json.loads((BUILD / "aarch64/compile_commands.json").read_text())
    entry = next(entry for entry in commands if entry["file"].endswith(f"/kernels/{file}"))
    words = shlex.split(entry["command"])
    words[words.index("-o") + 1] = output = f"{entry['directory']}/{file}.s"
    words[words.index("-c")] = "-S"
    subprocess.run([*words, "-g0", "-w"], cwd=entry["directory"], check=True)
    with open(output) as text:
        return text.read()


def inner_loops(loop: Loop) -> list[list[str]]:
    """The function's loops without a branch inside that have so many of the instruction."""
    body = assembly(loop.file).split(f"\n{loop.function}:")[1].split(".Lfunc_end")[0]
    found = []
    for label, block in re.findall(r"^(\.LBB\w+):(.*?)(?=^\.LBB|\Z)", body, re.M | re.S):
        lines = [line.strip() for line in block.splitlines() if re.match(r"\t[a-z]", line)]
        branches = [i for i, line in enumerate(lines) if ".LBB" in line]
        if branches and lines[branches[0]].endswith(label):
            lines = lines[: branches[0] + 1]
            if sum(line.startswith(loop.instruction) for line in lines) == loop.count:
                found.append(lines)
    return found


def cycles(program: str, lines: list[str]) -> float:
    command = [program, "-mtriple=aarch64", "-mcpu=cortex-a55", f"-iterations={TRIPS}"]
    report = subprocess.check_output(command, input="\n".join(lines), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / TRIPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", default="llvm-mca", help="such as llvm-mca-19")
    program = parser.parse_args().program
    if not shutil.which(program) or not (BUILD / "aarch64").exists():
        parser.error(f"this needs `make aarch64`, and {program} from Debian's llvm")
    print_row(["Inner loop", "Multiply-adds", "Cycles", "Of one a cycle"])
    print_row(["---", "---:", "---:", "---:"])
    for loop in LOOPS:
        candidates = inner_loops(loop)
        if not candidates:
            sys.exit(f"{loop.function} has no loop with {loop.count} {loop.instruction}")
        taken = cycles(program, min(candidates, key=len))  # the others are for edges
        print_row([loop.name, str(loop.count), f"{taken:.0f}", f"{loop.count / taken:.0%}"])


if __name__ == "__main__":
    main()

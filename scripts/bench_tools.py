"""What the benchmarks share: where things are, the command, and the rows of a table."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WAVENN_BUILD", ROOT / "build")).resolve()
os.environ["WAVENN_BUILD"] = str(BUILD)
DATA = Path(os.environ.get("WAVENN_TEST_DATA", ROOT.parent / "shared/data"))
sys.path.insert(0, str(ROOT / "python"))


class Refused(Exception):
    pass


def wavenn(*arguments: str) -> Any:
    command = [str(BUILD / "wavenn"), *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Refused(done.stderr.strip())
    return json.loads(done.stdout)


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)

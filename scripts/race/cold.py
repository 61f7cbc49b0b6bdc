"""Cold starts: from a model's path to its first result, in a process that has loaded no other."""

import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from race.sides import Arrays, Side

STARTS = 3


@dataclass
class Start:
    ms: float
    mib: float  # how far the peak of the resident memory rose


def resident_mib(which: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(which)) / 1024


def start_here(side: Side, file: Path, inputs: Arrays) -> Start:
    runtime = side.load()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, start = resident_mib("VmRSS"), time.perf_counter()
    runner = side.open(runtime, file, inputs, 1)
    runner.run()
    return Start((time.perf_counter() - start) * 1e3, resident_mib("VmHWM") - before)


def cold_starts(sides: list[Side], file: Path, inputs: Arrays) -> dict[Side, Start]:
    """The medians. The sides take turns."""
    starts: dict[Side, list[Start]] = {side: [] for side in sides}
    for side in sides * STARTS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            starts[side].append(process.submit(start_here, side, file, inputs).result())
    return {
        side: Start(statistics.median(s.ms for s in own), statistics.median(s.mib for s in own))
        for side, own in starts.items()
    }

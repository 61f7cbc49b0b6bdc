"""One race: the sides are checked against each other, and then take turns."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench_tools import Refused
from race.sides import OURS, Arrays, Runner, Side

ROUNDS, TURN_SECONDS = 15, 0.025
LEAST_ROUNDS, MOST_SECONDS = 5, 8

# Of an output's spread. Runtimes round integers differently, and each layer adds to that.
FLOAT_TOLERANCE, QUANTISED_TOLERANCE = 0.002, 0.5
NEGLIGIBLE = 1e-6  # Runtimes differ by so much in a probability that is next to zero.


@dataclass
class Race:
    ms: dict[Side, float] = field(default_factory=dict)
    absent: dict[Side, str] = field(default_factory=dict)  # why a peer was not timed

    def fastest_peer_ms(self) -> float | None:
        return min((ms for side, ms in self.ms.items() if side != OURS), default=None)

    def speedup(self) -> float | None:
        fastest = self.fastest_peer_ms()
        return fastest and fastest / self.ms[OURS]


def difference(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    """The root mean square of the error, over that of our values about their mean."""
    if ours.shape != theirs.shape:
        return np.inf
    a, b = ours.astype(float), theirs.astype(float)
    if np.allclose(a, b, rtol=0, atol=NEGLIGIBLE, equal_nan=True):
        return 0
    return float(np.sqrt(np.mean((a - b) ** 2)) / (a.std() or np.abs(a).max() or 1))


def check(ours: Runner, peer: Runner, tolerance: float) -> None:
    theirs = {name: y for names, y in zip(peer.names, peer.run(), strict=True) for name in names}
    for (name,), y in zip(ours.names, ours.run(), strict=True):
        if name not in theirs:
            raise Refused(f"it has no output '{name}'")
        if not (found := difference(y, theirs[name])) <= tolerance:
            raise Refused(f"its '{name}' and wavenn's differ by {found:.2g} of their spread")


def wait_for_idle_threads() -> None:
    """A side's threads spin for a while after a run, and would slow the next side."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.005)
        if time.process_time() - used < 0.001:
            return


def take_turn(runner: Runner) -> list[float]:
    """The first run refills the caches. It counts only if it is too long for that to matter."""
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        runner.run()
        times.append(time.perf_counter() - start)
    return times[1:] or times


def take_turns(runners: dict[Side, Runner], threads: int) -> dict[Side, float]:
    times: dict[Side, list[float]] = {side: [] for side in runners}
    order, start = list(runners), time.perf_counter()
    for done in range(ROUNDS):
        if done >= LEAST_ROUNDS and time.perf_counter() - start > MOST_SECONDS:
            break
        order.append(order.pop(0))
        for side in order:
            if threads > 1:
                wait_for_idle_threads()
            times[side] += take_turn(runners[side])
    return {side: statistics.median(found) * 1e3 for side, found in times.items()}


def race(
    file: Path,
    inputs: Arrays,
    peers: list[Side],
    threads: int,
    quantised: bool,
    admit: Callable[[Runner], None],
) -> Race:
    """`admit` may refuse a side. A peer that fails, or disagrees with wavenn, is not timed."""
    result, runners = Race(), {OURS: OURS.open(OURS.load(), file, inputs, threads)}
    admit(runners[OURS])
    for side in peers:
        try:
            runner = side.open(side.load(), file, inputs, threads)
            check(runners[OURS], runner, QUANTISED_TOLERANCE if quantised else FLOAT_TOLERANCE)
            admit(runner)
            runners[side] = runner
        except Exception as error:  # each runtime has its own kinds
            lines = str(error).strip().splitlines() or [type(error).__name__]
            result.absent[side] = lines[-1][:200]
    result.ms = take_turns(runners, threads)
    return result

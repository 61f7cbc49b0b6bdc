#!/usr/bin/env python3
"""Prints the CPU's tables of docs/performance.md: each model's time beside every peer's."""

import argparse
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from bench_tools import DATA, Refused
from race import hide_avx512
from race.cold import cold_starts
from race.models import MODELS, OWN, Model, marblenet
from race.sides import OURS, PEERS, Runner, Side
from race.tables import Result, print_results
from race.turns import race
from wavenn import WavennError

LENGTHS = [400, 4_000, 40_000]
METHOD = """\
The sides take turns in one process, on one thread each. Each is handed numpy arrays and gives
numpy arrays through its Python API, and each peer's outputs are checked against wavenn's. Times
are medians, and a speed-up is the fastest peer's time over wavenn's.
"""


def shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, sizes = text.rsplit("=", 1)
    return name, tuple(int(size) for size in sizes.split("x"))


def number(text: str) -> tuple[str, int]:
    name, value = text.rsplit("=", 1)
    return name, int(value)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="words of the models' or groups' names, or files of your own")
    add("--models", type=Path, default=DATA / "models", help="the models' folder")
    add("--no-cold-starts", action="store_true", help="leave out load times and memory")
    add("--one-thread", action="store_true", help="leave out the races on two threads")
    add("--no-avx512", action="store_true", help="hide AVX-512 from every side")
    add = parser.add_argument_group("for files of your own").add_argument
    add("--shape", type=shape, action="append", default=[], metavar="NAME=1x3x224x224")
    add("--fix", type=number, action="append", default=[], metavar="NAME=INTEGER")
    add("--quantised", action="store_true", help="let the peers round differently")
    return parser.parse_args()


def choose(options: argparse.Namespace) -> list[Model]:
    chosen = [] if options.names else MODELS
    for name in options.names:
        if (path := Path(name).resolve()).is_file():
            given = dict(options.shape), dict(options.fix)
            named = [Model(path.name, OWN, str(path), *given, options.quantised)]
        else:
            named = [m for m in MODELS if name.lower() in f"{m.name} {m.group}".lower()]
        if not named:
            raise Refused(f"'{name}' is no file, and no part of a model's or a group's name")
        chosen += [model for model in named if model not in chosen]
    return chosen


def find_peers() -> list[Side]:
    found = []
    for side in PEERS:
        try:
            side.load()
            print(f"Peer: {side.name} {metadata.version(side.package)}")
            found.append(side)
        except ImportError as error:
            print(f"{side.name} is not timed: {error}")
    return found


def admission(options: argparse.Namespace) -> Callable[[Runner], None]:
    return hide_avx512.refuse_if_used if options.no_avx512 else lambda _: None


def measure(model: Model, peers: list[Side], options: argparse.Namespace) -> Result:
    file = model.file(options.models)
    inputs = model.inputs(file)
    readers = [side for side in peers if file.suffix in side.suffixes]
    races = {
        threads: race(file, inputs, readers, threads, model.quantised, admission(options))
        for threads in ([1] if options.one_thread else [1, 2])
    }
    starts = {} if options.no_cold_starts else cold_starts(list(races[1].ms), file, inputs)
    return Result(model, races, starts)


def print_scaling(options: argparse.Namespace) -> None:
    times = []
    for model in map(marblenet, LENGTHS):
        file = model.file(options.models)
        times.append(race(file, model.inputs(file), [], 1, False, admission(options)).ms[OURS])
    frames = " / ".join(f"{length:,}" for length in LENGTHS)
    print(f"MarbleNet on {frames} frames: " + " / ".join(f"{ms:.3f}" for ms in times) + " ms.")


def main() -> None:
    options = parse()
    chosen = choose(options)
    if options.no_avx512:
        hide_avx512.restart_without()
        print("AVX-512 is hidden from every side.")
    peers, results = find_peers(), []
    print(METHOD, flush=True)
    for model in chosen:
        print(f"Racing {model.name}", file=sys.stderr)
        try:
            results.append(measure(model, peers, options))
        except (Refused, WavennError) as refusal:
            print(f"{model.name} is left out: {refusal}\n", flush=True)
    if not results:
        raise Refused("No model could be raced; --models names their folder.")
    print_results(results, peers)
    if any(result.model == marblenet(LENGTHS[0]) for result in results):
        print_scaling(options)


if __name__ == "__main__":
    try:
        main()
    except Refused as refusal:
        sys.exit(str(refusal))

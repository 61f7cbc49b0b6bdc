"""The results of the races, as Markdown."""

import statistics
from dataclasses import dataclass

from bench_tools import print_row
from race.cold import Start
from race.models import FLOAT, GROUPS, SMALL, Model
from race.sides import OURS, Side
from race.turns import Race

SMALL_MS = 0.5


@dataclass
class Result:
    model: Model
    races: dict[int, Race]  # by the number of threads
    starts: dict[Side, Start]

    def group(self) -> str:
        """A float model counts as small unless the fastest peer takes more than SMALL_MS."""
        fastest = self.races[1].fastest_peer_ms()
        quick = self.model.group == FLOAT and fastest is not None and fastest <= SMALL_MS
        return SMALL if quick else self.model.group


def cell(number: float | None, digits: int) -> str:
    return "" if number is None else f"{number:.{digits}f}"


def print_head(first: str, others: list[str]) -> None:
    print_row([first, *others])
    print_row(["---"] + ["---:"] * len(others))


def print_group(group: str, results: list[Result], sides: list[Side]) -> None:
    threads = list(results[0].races)
    ratios = ["Speed-up" if count == 1 else f"On {count} threads" for count in threads]
    print_head(group, [f"{side.name} ms" for side in sides] + ratios)
    for result in results:
        one = result.races[1]
        times = ["not timed" if side in one.absent else cell(one.ms.get(side), 3) for side in sides]
        print_row(
            [result.model.name, *times, *(cell(r.speedup(), 2) for r in result.races.values())]
        )
    columns = [[ratio for r in results if (ratio := r.races[n].speedup())] for n in threads]
    for label, summary in (("Geometric mean", statistics.geometric_mean), ("Minimum", min)):
        figures = [cell(summary(column) if column else None, 2) for column in columns]
        print_row([f"**{label}**", *[""] * len(sides), *figures])
    print()


def print_starts(results: list[Result], sides: list[Side]) -> None:
    print_head("Load ms (MiB)", [side.name for side in sides])
    for result in results:
        starts = [result.starts.get(side) for side in sides]
        print_row([result.model.name, *(f"{s.ms:.0f} ({s.mib:.0f})" if s else "" for s in starts)])
    print()


def print_results(results: list[Result], peers: list[Side]) -> None:
    for group in GROUPS:
        if members := [result for result in results if result.group() == group]:
            print_group(group, members, [OURS, *peers])
    if any(result.starts for result in results):
        print_starts(results, [OURS, *peers])
    for result in results:
        absent = {side: why for race in result.races.values() for side, why in race.absent.items()}
        for side, why in absent.items():
            print(f"{side.name} is not timed on {result.model.name}: {why}")

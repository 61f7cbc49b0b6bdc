#!/usr/bin/env python3
"""Prints the NPU's table of docs/performance.md. Cycles are the simulator's estimates."""

import argparse
import sys
import tempfile
import time
from dataclasses import dataclass

from bench_images import SQUEEZENETS, ZOO
from bench_tools import DATA, Refused, print_row, wavenn

PHOTO = str(DATA / "images/goldfish.jpg")
RECORDINGS = DATA / "audio/vad"


@dataclass(frozen=True)
class Case:
    name: str
    chip: str
    file: str
    options: tuple[str, ...]
    is_audio: bool = False


def mobilenet(chip: str) -> Case:
    options = ("--task=classify", "--shape=serving_default_input_1:0=1x224x224x3")
    return Case("MobileNetV2 QDQ", chip, "zoo/mobilenet_v2_224_int8_qdq.onnx", options)


def marblenet(name: str, *options: str) -> Case:
    options = ("--task=vad", "--shape=features=1x80x400", *options)
    return Case(name, "wave", "marblenet_v2_core.onnx", options, is_audio=True)


CALIBRATION = [str(DATA / "audio" / kind / "train") for kind in ("speech", "noise")]
CASES = [
    *(mobilenet(chip) for chip in ("imx8mp", "a311d", "stm32mp25", "wave")),
    *(
        Case(
            model.name.split(",")[0],
            "wave",
            model.file,
            (f"--task={model.task}", *model.options.split()),
        )
        for model in [SQUEEZENETS[0], *ZOO]
    ),
    marblenet("MarbleNet"),
    marblenet("MarbleNet, 8 bits", "--precision=u8", "--calibrate", *CALIBRATION),
]


def measure(case: Case, flags: list[str], qualifies: bool) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        package, file = f"{folder}/package", str(DATA / "models" / case.file)
        wavenn("import", file, "-o", package, f"--target={case.chip}", *case.options)
        start = time.perf_counter()
        report = wavenn("compile", package, *flags)
        seconds = time.perf_counter() - start
        row = {
            "Model": case.name,
            "Chip": f"`{case.chip}`",
            "Cycles": f"{report['cycles']:,}",
            "Floor": f"{report['floor']:,}",
            "DDR MB": f"{report['traffic'] / 1e6:.1f}",
            "Arithmetic / DDR / TP, %": " / ".join(
                f"{100 * report['bounds'][bound] / report['cycles']:.0f}"
                for bound in ("arithmetic", "DDR", "TP")
            ),
            "Compile s": f"{seconds:.0f}",
        }
        if qualifies:
            sample = str(min(RECORDINGS.glob("*.flac"))) if case.is_audio else PHOTO
            snr = wavenn("qualify", package, "--inputs", sample)["receipt"]["snr_db"]
            row["SNR dB"] = "exact" if snr is None else f"{snr:.1f}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the rows whose model or chip holds a word")
    parser.add_argument("--qualify", action="store_true", help="qualify each package too")
    level = parser.add_mutually_exclusive_group()
    for flag in ("--tune", "--no-optimize"):
        level.add_argument(
            flag, dest="flags", action="append_const", const=flag, help="as for compile"
        )
    options = parser.parse_args()
    words = [name.lower() for name in options.names] or [""]
    chosen = [case for case in CASES if any(w in f"{case.name} {case.chip}".lower() for w in words)]
    if not (DATA / "models").exists():
        parser.error(f"{DATA} has no models; WAVENN_TEST_DATA names the test data's folder")
    for case in chosen:
        row = measure(case, options.flags or [], options.qualify)
        if case is chosen[0]:
            print_row(list(row))
            print_row(["---"] * 2 + ["---:"] * (len(row) - 2))
        print_row(list(row.values()))


if __name__ == "__main__":
    try:
        main()
    except Refused as refusal:
        sys.exit(str(refusal))

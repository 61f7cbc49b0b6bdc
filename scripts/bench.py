#!/usr/bin/env python3
"""Prints the CPU's table of docs/performance.md: each model's time beside ONNX Runtime's."""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WAVENN_BUILD", ROOT / "build")).resolve()
os.environ["WAVENN_BUILD"] = str(BUILD)
DATA = Path(os.environ.get("WAVENN_TEST_DATA", ROOT.parent / "shared/data"))
sys.path.insert(0, str(ROOT / "python"))

COLD_STARTS = 5
LENGTHS = [400, 4_000, 40_000]

Row = dict[str, str]


@dataclass
class Model:
    name: str
    file: str
    shapes: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    image: bool = True

    def arguments(self) -> list[str]:
        shapes = [f"--shape={name}={shape}" for name, shape in self.shapes.items()]
        return [self.file, *shapes, *(f"--fix={name}={n}" for name, n in self.numbers.items())]


def marblenet(frames: int) -> Model:
    return Model("MarbleNet", "marblenet_v2_core.onnx", {"features": f"1x80x{frames}"}, image=False)


MODELS = [
    marblenet(400),
    Model(
        "Silero step",
        "silero_vad.onnx",
        {"input": "1x576", "state": "2x1x128"},
        {"sr": 16000},
        image=False,
    ),
    Model("GTCRN step", "zoo/gtcrn_stream.onnx", image=False),
    Model("SqueezeNet 1.1", "squeezenet1.1_fp32.onnx"),
    Model("FastestDet", "zoo/fastestdet.onnx"),
    Model("MNIST", "zoo/mnist.onnx"),
    Model(
        "MobileNetV2 int8",
        "zoo/mobilenet_v2_224_int8_qdq.onnx",
        {"serving_default_input_1:0": "1x224x224x3"},
    ),
    Model("PP-OCR angle", "zoo/ppocr_mobile_v2_cls.onnx", {"x": "1x3x48x192"}),
    Model("Selfie segmentation", "zoo/selfie_segmentation.onnx"),
    Model("YOLOX nano", "zoo/yolox_nano.onnx"),
    Model("YuNet", "zoo/yunet_n_320.onnx"),
]


class Refused(Exception):
    pass


def wavenn(*arguments: str) -> Any:
    command = [str(BUILD / "wavenn"), *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Refused(done.stderr.strip())
    return json.loads(done.stdout)


def bench(model: Model, threads: int) -> Any:
    return wavenn("bench", *model.arguments(), "--mode=cpu", f"--threads={threads}")


def resident_mib(which: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(which)) / 1024


def cold_start(side: str, file: str, inputs: dict[str, Any]) -> tuple[float, float]:
    """In a new process: milliseconds from the file to a result, and the MiB that it took."""
    if side == "wavenn":
        import wavenn as runtime

        ctypes.CDLL(str(BUILD / "libwavenn.so.0"))  # as importing ONNX Runtime loads its library
        options: dict[str, Any] = {"mode": "cpu"}
    else:
        import onnxruntime as runtime  # type: ignore[no-redef]

        options = {"sess_options": runtime.SessionOptions()}  # type: ignore[attr-defined]
        options["sess_options"].intra_op_num_threads = 1
        options["sess_options"].log_severity_level = 3
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, start = resident_mib("VmRSS"), time.perf_counter()
    runtime.InferenceSession(file, **options).run(None, inputs)
    return (time.perf_counter() - start) * 1e3, resident_mib("VmHWM") - before


def cold_starts(side: str, model: Model, ports: list[Any]) -> list[float]:
    inputs = {
        port["name"]: np.full(port["shape"], model.numbers.get(port["name"], 0), port["type"])
        for port in ports
    }
    runs = []
    for _ in range(COLD_STARTS):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            runs.append(process.submit(cold_start, side, model.file, inputs).result())
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def measure(model: Model, speedups: dict[int, list[float]]) -> Row:
    facts = wavenn("inspect", *model.arguments())
    macs = sum(node["macs"] for node in facts["nodes"])
    row = {"Model": model.name}
    results = {threads: bench(model, threads) for threads in speedups}
    for threads, result in results.items():
        speedups[threads] += [result["speedup"]] if model.image else []
    one = results[1]
    ours, peer = (cold_starts(side, model, facts["inputs"]) for side in ("wavenn", "onnxruntime"))
    return row | {
        "CPU ms": f"{one['median_ms']:.3f}",
        "ORT ms": f"{one['peer_median_ms']:.3f}",
        "Speed-up": f"{one['speedup']:.2f}",
        "On 2 threads": f"{results[2]['speedup']:.2f}",
        "Of peak": f"{macs / (one['median_ms'] / 1e3) / one['peak_macs_per_second']:.0%}",
        "Load ms (ORT)": f"{ours[0]:.0f} ({peer[0]:.0f})",
        "MiB (ORT)": f"{ours[1]:.0f} ({peer[1]:.0f})",
    }


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_scaling() -> None:
    times = [bench(marblenet(frames), 1)["median_ms"] for frames in LENGTHS]
    frames = " / ".join(f"{length:,}" for length in LENGTHS)
    print(f"MarbleNet on {frames} frames: " + " / ".join(f"{ms:.3f}" for ms in times) + " ms.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the models whose names hold these words")
    parser.add_argument("--models", type=Path, default=DATA / "models", help="the models' folder")
    options = parser.parse_args()
    words = [name.lower() for name in options.names] or [""]
    chosen = [model for model in MODELS if any(word in model.name.lower() for word in words)]
    missing = [model.file for model in chosen if not (options.models / model.file).exists()]
    if len(missing) == len(chosen):
        parser.error(f"no such model is in {options.models}; name the folder with --models")
    if missing:
        print("Left out, as missing:", *missing, file=sys.stderr)
    chosen = [model for model in chosen if model.file not in missing]
    os.chdir(options.models)

    speedups: dict[int, list[float]] = {1: [], 2: []}
    for model in chosen:
        row = measure(model, speedups)
        if model is chosen[0]:
            print_row(list(row))
            print_row(["---"] + ["---:"] * (len(row) - 1))
        print_row(list(row.values()))
    print()
    if speedups[1]:
        one, two = map(statistics.geometric_mean, speedups.values())
        print(f"Image models' geometric mean speed-up: {one:.2f}; on two threads {two:.2f}.")
    if MODELS[0] in chosen:
        print_scaling()


if __name__ == "__main__":
    try:
        main()
    except Refused as refusal:
        sys.exit(str(refusal))

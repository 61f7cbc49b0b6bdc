#!/usr/bin/env python3
"""Prints the table of docs/classify.md: how the float image models qualify on the simulated Wave.
It takes several minutes.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass

from bench_tools import DATA, Refused, print_row, wavenn

UNIT = f"--scale {1 / 255}"
CAFFE = "--resize 256 --crop 224 --bgr --mean 104,117,123"


@dataclass(frozen=True)
class Model:
    name: str
    file: str
    options: str
    task: str = "classify"
    photos: tuple[int, ...] = (1,)  # of those in images/expected.json


SQUEEZENETS = [
    Model(
        f"SqueezeNet 1.1, {kind.upper()} file",
        f"squeezenet1.1_{kind}.onnx",
        CAFFE,
        photos=(0, 1, 2, 3),
    )
    for kind in ("fp32", "fp16")
]
ZOO = [
    Model("MNIST", "zoo/mnist.onnx", UNIT),
    Model("YuNet", "zoo/yunet_n_320.onnx", "--bgr", "detect"),
    Model(
        "PP-OCR angle",
        "zoo/ppocr_mobile_v2_cls.onnx",
        f"--shape x=1x3x48x192 --mean 127.5 --scale {1 / 127.5}",
    ),
    Model("Selfie segmentation", "zoo/selfie_segmentation.onnx", UNIT, "segment"),
    Model("FastestDet", "zoo/fastestdet.onnx", f"--bgr {UNIT}", "detect"),
    Model("YOLOX nano", "zoo/yolox_nano.onnx", "--bgr", "detect"),
]


def qualify(package: str, photos: list[str]) -> str:
    """Returns the gate that it needed."""
    checks = wavenn("qualify", package, "--inputs", *photos)["receipt"]["checks"]
    return "`rounding`" if any(check["gate"] == "rounding" for check in checks) else "`fp16`"


def measure(model: Model, photos: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        package, file = f"{folder}/package", str(DATA / "models" / model.file)
        wavenn("compile", file, "-o", package, "--task", model.task, *model.options.split())
        gate = qualify(package, [photos[i] for i in model.photos])
        report = wavenn("inspect", package)
    snr = f"{report['receipt']['snr_db']:.1f}"
    return [model.name, str(report["partitions"]), gate, snr]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the models whose names hold these words")
    words = [name.lower() for name in parser.parse_args().names] or [""]
    index = DATA / "images/expected.json"
    if not index.exists():
        parser.error(f"{index} is missing; WAVENN_TEST_DATA names the test data's folder")
    photos = [
        str(index.parent / image["file"]) for image in json.loads(index.read_text())["images"]
    ]
    print_row(["Model", "NPU partitions", "Gate", "Lowest SNR (dB)"])
    print_row(["---", "---:", "---", "---:"])
    for model in SQUEEZENETS + ZOO:
        if any(word in model.name.lower() for word in words):
            print_row(measure(model, photos))


if __name__ == "__main__":
    try:
        main()
    except Refused as refusal:
        sys.exit(str(refusal))

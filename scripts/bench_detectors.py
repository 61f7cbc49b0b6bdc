#!/usr/bin/env python3
"""Prints a table of docs/vision.md: how many of LiteRT's boxes each detector keeps as a package,
beside LiteRT's other kernels. All get the same pixels. The exit code is 1 if a package matches
under 90% of the boxes, or adds over 10%.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from bench_tools import DATA, Refused, print_row
from bench_tools import wavenn as command

# isort: split
import vision_peer as peer
from wavenn import Vision
from wavenn._native import MODES, Mode

MODELS = DATA / "models/vision"
LEAST_MATCHED, MOST_NEW = 0.9, 0.1


@dataclass(frozen=True)
class Detector:
    name: str
    file: str
    peer: Callable[[peer.LiteRT, peer.Array], list[peer.Found]]
    letterbox: bool = True
    is_float: bool = False


DETECTORS = [
    Detector("YOLOv8n, float", "yolov8n_224_float.tflite", peer.yolov8, is_float=True),
    Detector("YOLOv8n, int8", "yolov8n_224_int8.tflite", peer.yolov8),
    Detector("SSD MobileNetV2", "ssd_mobilenet_v2_fpnlite_256_int8.tflite", peer.ssd, False),
]


@dataclass
class Tally:
    expected: int = 0
    matched: int = 0
    new: int = 0

    def add(self, expected: list[peer.Found], actual: list[peer.Found]) -> None:
        matched = peer.count_matches(expected, actual)
        self.expected += len(expected)
        self.matched += matched
        self.new += len(actual) - matched

    def passes(self) -> bool:
        keeps_enough = self.matched >= LEAST_MATCHED * self.expected > 0
        return keeps_enough and self.new <= MOST_NEW * self.expected

    def cells(self) -> list[str]:
        return [f"{n} ({n / max(self.expected, 1):.0%})" for n in (self.matched, self.new)]


def spread(photos: list[Path], count: int) -> list[Path]:
    """They are sorted by class, so the first ones are all of animals."""
    return photos[:: max(len(photos) // count, 1)][:count]


def compare(detector: Detector, vision: Vision, photos: list[Path]) -> tuple[Tally, Tally]:
    """The package's tally, and that of LiteRT's other kernels."""
    model, other = (peer.LiteRT(MODELS / detector.file, xnnpack) for xnnpack in (True, False))
    ours, theirs = Tally(), Tally()
    for file in photos:
        photo = np.asarray(Image.open(file).convert("RGB"))
        pixels = peer.place(photo, model.width, model.height, detector.letterbox).pixels
        expected = detector.peer(model, pixels)
        ours.add(expected, peer.boxes_of(vision.run(pixels)))
        theirs.add(expected, detector.peer(other, pixels))
    return ours, theirs


def measure(detector: Detector, target: str, mode: Mode, photos: list[Path]) -> tuple[Tally, Tally]:
    with tempfile.TemporaryDirectory() as folder:
        package, file = f"{folder}/package", str(MODELS / detector.file)
        flags = ["--task", "detect", "--target", target]
        if detector.is_float and target != "wave":
            flags += ["--calibrate", str(DATA / "photos/calibration")]
        if mode in ("cpu", "oracle"):
            command("import", file, "-o", package, *flags)
        else:
            command("compile", file, "-o", package, *flags, "--qualify", str(photos[0]))
        with Vision(package, mode=mode) as vision:
            return compare(detector, vision, photos)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the models whose names hold these words")
    parser.add_argument("--target", default="wave")
    parser.add_argument("--mode", choices=MODES, default="cpu", help="hybrid takes the simulator")
    parser.add_argument("--photos", type=int, default=50, help="spread over the test photos")
    options = parser.parse_args()
    photos = spread(sorted((DATA / "photos/test").glob("*")), max(options.photos, 1))
    if not photos:
        parser.error(f"{DATA} has no photos; WAVENN_TEST_DATA names the test data's folder")
    words, passes = [name.lower() for name in options.names] or [""], True
    print_row(["Model", "Target", "LiteRT's boxes", "Matched", "New", "Its own kernels"])
    print_row(["---", "---", *["---:"] * 4])
    for detector in DETECTORS:
        if any(word in detector.name.lower() for word in words):
            ours, theirs = measure(detector, options.target, options.mode, photos)
            figures = [str(ours.expected), *ours.cells(), ", ".join(theirs.cells())]
            print_row([detector.name, f"`{options.target}`", *figures])
            passes &= ours.passes()
    return int(not passes)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Refused as refusal:
        sys.exit(str(refusal))

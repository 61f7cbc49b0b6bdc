"""Detectors as their makers run them, in numpy, OpenCV and LiteRT: the peer of wavenn's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

from wavenn import VisionResult

Array = NDArray[Any]

BARS = 114
MAX_OVERLAP = 0.45
MATCHED_OVERLAP = 0.5


class Found(NamedTuple):
    number: int  # of its class
    score: float
    corners: Array  # left, top, right, bottom


def overlap(a: Array, b: Array) -> float:
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return float(shared and shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared))


def suppress(corners: Array, scores: Array, least: float) -> list[Found]:
    """`scores` has a row for each box, and a column for each class."""
    best, kept = scores.max(axis=1), list[Found]()
    for place in np.argsort(-best, kind="stable")[: np.count_nonzero(best >= least)]:
        box = Found(int(scores[place].argmax()), float(best[place]), corners[place])
        rivals = (other for other in kept if other.number == box.number)
        if all(overlap(other.corners, box.corners) <= MAX_OVERLAP for other in rivals):
            kept.append(box)
    return kept


def boxes_of(result: VisionResult) -> list[Found]:
    return [
        Found(box.index, box.score, np.array([box.left, box.top, box.right, box.bottom]))
        for box in result.boxes
    ]


def count_matches(expected: list[Found], actual: list[Found]) -> int:
    free = list(actual)
    for box in expected:
        fits = [overlap(box.corners, one.corners) * (one.number == box.number) for one in free]
        if max(fits, default=0) >= MATCHED_OVERLAP:
            del free[int(np.argmax(fits))]
    return len(actual) - len(free)


@dataclass(frozen=True)
class Placed:
    pixels: Array
    origin: Array  # of the photo in them: x and y
    size: Array  # of the photo in them


def place(photo: Array, width: int, height: int, letterbox: bool) -> Placed:
    whole = size = np.array([width, height])
    if letterbox:
        sides = np.array(photo.shape[1::-1])
        size = np.rint(sides * min(whole / sides)).astype(int)
    x, y = origin = (whole - size) // 2
    pixels = np.full((height, width, 3), BARS, np.uint8)
    pixels[y : y + size[1], x : x + size[0]] = cv2.resize(photo, size.tolist())
    return Placed(pixels, origin, size)


class LiteRT:
    """With XNNPACK's kernels, which are its default, or with its own."""

    def __init__(self, file: Path, xnnpack: bool = True) -> None:
        kinds = OpResolverType
        kernels = kinds.AUTO if xnnpack else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(str(file), experimental_op_resolver_type=kernels)
        self.interpreter.allocate_tensors()
        (self.input,) = self.interpreter.get_input_details()
        self.outputs = self.interpreter.get_output_details()
        self.height, self.width = self.input["shape"][1:3]

    def invoke(self, stored: Array) -> list[Array]:
        self.interpreter.set_tensor(self.input["index"], stored)
        self.interpreter.invoke()
        return [self.interpreter.get_tensor(port["index"]) for port in self.outputs]

    def run(self, real: Array) -> list[Array]:
        """Takes one image and gives its outputs, all in real numbers."""
        (scale, zero), kind = self.input["quantization"], self.input["dtype"]
        if scale:
            real = np.clip(np.rint(real / scale + zero), np.iinfo(kind).min, np.iinfo(kind).max)
        outputs = []
        for port, stored in zip(self.outputs, self.invoke(real[None].astype(kind)), strict=True):
            scale, zero = port["quantization"]
            outputs.append((stored[0].astype(float) - zero) * (scale or 1))
        return outputs

    def in_photo(self, boxes: list[Found], placed: Placed, photo: Array) -> list[Found]:
        """From corners that are shares of the input's sides."""
        sides, moved = np.array(photo.shape[1::-1]), []
        for box in boxes:
            pixels = box.corners.reshape(2, 2) * [self.width, self.height]
            corners = np.clip((pixels - placed.origin) / placed.size, 0, 1) * sides
            moved.append(box._replace(corners=corners.ravel()))
        return moved


def yolov8(model: LiteRT, photo: Array) -> list[Found]:
    placed = place(photo, model.width, model.height, letterbox=True)
    table = model.run(placed.pixels / 255)[0].T
    centres, sizes = table[:, :2], table[:, 2:4]
    corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
    return model.in_photo(suppress(corners, table[:, 4:], 0.25), placed, photo)


def ssd(model: LiteRT, photo: Array) -> list[Found]:
    """ST's: scores with the background first, the corners' offsets, and the anchors."""
    placed = place(photo, model.width, model.height, letterbox=False)
    scale, zero = model.input["quantization"]
    scores, offsets, anchors = model.run((placed.pixels.astype(float) - zero) * scale)
    corners = np.clip(anchors + offsets * np.tile(anchors[:, 2:] - anchors[:, :2], 2), 0, 1)
    return model.in_photo(suppress(corners, scores[:, 1:], 0.5), placed, photo)

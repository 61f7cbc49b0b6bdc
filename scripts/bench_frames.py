#!/usr/bin/env python3
"""Prints the table of docs/frames.md: the CPU time of the work before and after a detector, beside
the fastest of OpenCV's usual ways on one thread. The results are compared before they are timed.
"""

import ctypes as c
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
import onnx

from bench_tools import BUILD, print_row
from bench_tools import wavenn as command

# isort: split
import vision_peer as peer
from wavenn import Vision
from wavenn._tensors import to_tensor
from wavenn._vision import CResult, frame_of

WIDTH, HEIGHT = 1920, 1080
CLASSES, OBJECTS, PLACES_OF_AN_OBJECT = 80, 10, 10
STEP, ZERO = 1 / 255, -128
ROUNDS, CALLS = 31, 20

Array = peer.Array
Way = Callable[[], Any]

steps = c.CDLL(str(BUILD / "libbench_frames.so"))
steps.bench_prepare.restype = c.c_void_p
steps.bench_decode.restype = c.POINTER(CResult)


def count_places(side: int) -> int:
    return sum((side // stride) ** 2 for stride in (8, 16, 32))


@contextmanager
def detector(side: int, kind: str) -> Iterator[Vision]:
    """One with YOLOv8's ports, which finds nothing. Floats are NCHW, and bytes NHWC."""
    shape = f"1,3,{side},{side}" if kind == "float" else f"1,{side},{side},3"
    table = f"1,{4 + CLASSES},{count_places(side)}"
    last, output = "QuantizeLinear(t, step, zero)", "int8"
    if kind == "float":
        last, output = "Identity(t)", kind
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        ports ({kind}[{shape}] x) => ({output}[{table}] y) <float none = {{0}},
                float step = {{{STEP}}}, int8 zero = {{{ZERO}}}, int64[3] size = {{{table}}}> {{
            f = Cast<to=1>(x)
            m = ReduceMax<keepdims=0>(f)
            n = Min(m, none)
            r = Relu(n)
            t = Expand(r, size)
            y = {last}
        }}"""
    )
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, f"{folder}/model.onnx")
        command("import", f"{folder}/model.onnx", f"-o{folder}/p", "--task=detect", "--head=yolov8")
        with Vision(f"{folder}/p", mode="cpu") as vision:
            yield vision


def camera(format: str) -> Array:
    blobs = np.random.default_rng(0).integers(64, 192, (18, 32, 3), np.uint8)
    bgr = cv2.resize(blobs, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    if format == "bgr":
        return bgr
    luma, chroma = np.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420), [HEIGHT])
    return np.vstack([luma, chroma.reshape(2, -1).T.reshape(-1, WIDTH)])


def preparations(frame: Array, side: int, kind: str) -> list[Way]:
    """They keep their buffers, and so their bars, from one frame to the next."""
    height = side * HEIGHT // WIDTH
    canvas = np.full((side, side, 3), peer.BARS, np.uint8)
    inner, signed = canvas[(side - height) // 2 :][:height], np.empty_like(canvas)
    whole, planes = np.empty((HEIGHT, WIDTH, 3), np.uint8), np.empty((3, side, side), np.float32)

    def convert_first() -> None:
        cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, whole), (side, height), inner)

    def scale_first() -> None:
        luma = cv2.resize(frame[:HEIGHT], (side, height))
        chroma = cv2.resize(frame[HEIGHT:].reshape(-1, WIDTH // 2, 2), (side // 2, height // 2))
        cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2RGB_NV12, inner)

    def from_bgr() -> None:
        cv2.cvtColor(cv2.resize(frame, (side, height), inner), cv2.COLOR_BGR2RGB, inner)

    ends: dict[str, list[Way]] = {
        "uint8": [lambda: canvas],
        "int8": [lambda: np.bitwise_xor(canvas, 0x80, out=signed).view(np.int8)],
        "float": [
            lambda: cv2.dnn.blobFromImage(canvas, STEP),
            lambda: np.multiply(canvas.transpose(2, 0, 1), np.float32(STEP), out=planes),
        ],
    }

    def joined(start: Way, end: Way) -> Way:
        return lambda: (start(), end())[1]

    starts = [from_bgr] if frame.ndim == 3 else [convert_first, scale_first]
    return [joined(start, end) for start in starts for end in ends[kind]]


def scene(side: int, kind: str) -> Array:
    """YOLOv8's table, in which several places see each object and the others nothing."""
    random, count = np.random.default_rng(0), count_places(side)
    table = random.uniform(0, 0.02, (4 + CLASSES, count))
    for places in random.choice(count, (OBJECTS, PLACES_OF_AN_OBJECT), replace=False):
        box = random.uniform([0.3, 0.3, 0.1, 0.1], [0.7, 0.7, 0.3, 0.3])
        table[:4, places] = box[:, None] + random.uniform(0, 0.01, (4, len(places)))
        table[4 + random.integers(CLASSES), places] = random.uniform(0.3, 0.9, len(places))
    if kind == "float":
        return table.astype(np.float32)
    return np.asarray(np.rint(table / STEP + ZERO), np.int8)


def decodings(table: Array, side: int) -> list[Way]:
    """Each gives the classes of the boxes. Bytes are compared as they are stored."""
    scores = table[4:]
    step, zero = (STEP, ZERO) if table.dtype == np.int8 else (1, 0)

    def decode(best: Array) -> Array:
        places = np.flatnonzero(best >= 0.25 / step + zero)
        rows = (table[:, places].astype(np.float32) - zero) * step
        classes, boxes = rows[4:].argmax(axis=0), rows[:4].T * side
        boxes[:, :2] -= boxes[:, 2:] / 2
        suppress: Any = cv2.dnn.NMSBoxesBatched
        kept = suppress(boxes, rows[4:].max(axis=0), classes, 0.25, peer.MAX_OVERLAP)
        return np.asarray(classes[kept])

    ways: list[Way] = [lambda: decode(scores.max(axis=0))]
    if table.dtype == np.float32:
        ways.append(lambda: decode(cv2.reduce(scores, 0, cv2.REDUCE_MAX)[0]))
    return ways


def print_times(name: str, ours: Way, theirs: list[Way]) -> None:
    """All take turns, and each has its median."""
    rounds: list[list[float]] = [[] for _ in range(1 + len(theirs))]
    for _ in range(ROUNDS):
        for way, times in zip([ours, *theirs], rounds, strict=True):
            way()
            start = time.process_time()
            for _ in range(CALLS):
                way()
            times.append((time.process_time() - start) / CALLS * 1e6)
    own, *others = map(statistics.median, rounds)
    print_row([name, f"{own:.0f}", f"{min(others):.0f}", f"{own / min(others):.2f}"])


def measure_frame(format: str, side: int, kind: str) -> None:
    frame = camera(format)
    view, theirs = frame_of(frame, format), preparations(frame, side, kind)
    with detector(side, kind) as vision:

        def ours() -> Any:
            return steps.bench_prepare(vision._pointer, c.byref(view))

        for way in theirs:
            expected = way().ravel()
            actual = np.frombuffer(c.string_at(ours(), expected.nbytes), expected.dtype)
            level = STEP if kind == "float" else 1
            assert np.abs(actual.astype(float) - expected).mean() < 3 * level
        print_times(f"1080p {format.upper()} to {side} × {side}, {kind}", ours, theirs)


def measure_decoding(side: int, kind: str) -> None:
    table = scene(side, kind)
    output, theirs = to_tensor("y", table[None]), decodings(table, side)
    with detector(side, kind) as vision:

        def ours() -> Any:
            return steps.bench_decode(vision._pointer, c.byref(output), side, side)

        seen = ours().contents
        for way in theirs:
            assert sorted(way()) == sorted(box.index for box in seen.boxes[: seen.box_count])
        print_times(f"YOLOv8's {table.shape[1]:,} places to boxes, {kind}", ours, theirs)


def main() -> None:
    cv2.setNumThreads(1)
    print_row(["Step", "wavenn (µs)", f"OpenCV {cv2.__version__} (µs)", "Ratio"])
    print_row(["---", *["---:"] * 3])
    for format in ("nv12", "bgr"):
        for side, kind in [(224, "int8"), (416, "uint8"), (640, "uint8"), (640, "float")]:
            measure_frame(format, side, kind)
    for side in (224, 640):
        for kind in ("int8", "float"):
            measure_decoding(side, kind)


if __name__ == "__main__":
    main()

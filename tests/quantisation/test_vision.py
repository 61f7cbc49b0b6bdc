"""Real vision models, quantised for an 8-bit chip, beside ONNX Runtime on the model as it came.

Photos are prepared, and outputs decoded, by this file's own code, which forgives no tie. For a
trial, WAVENN_VISION_OPTIONS adds options to the import, such as "--precision u8", and
WAVENN_VISION_PHOTOS is how many of the test photos to take. `pytest -s` shows the figures.
"""

import os
import shlex
import time
from dataclasses import dataclass

import numpy as np
import onnxruntime
import pytest
from PIL import Image

pytestmark = pytest.mark.slow
OPTIONS = shlex.split(os.environ.get("WAVENN_VISION_OPTIONS", ""))
PLAIN = ["--precision", "u8", "--equalise", "none", "--ranges", "minmax", "--min-task-snr", 0]
PHOTOS = int(os.environ.get("WAVENN_VISION_PHOTOS", "0")) or None


@dataclass(frozen=True)
class Model:
    file: str
    task: str
    side: int
    sizing: str = "resize"
    mean: tuple = (0, 0, 0)
    scale: tuple = (1, 1, 1)
    bgr: bool = False

    def flags(self):
        mean, scale = (",".join(map(str, numbers)) for numbers in (self.mean, self.scale))
        sizing = ["--resize", 256] if self.sizing == "resize" else [f"--{self.sizing}"]
        colours = ["--mean", mean, "--scale", scale] + ["--bgr"] * self.bgr
        return ["--task", self.task, *sizing, *colours]

    def pixels(self, path):
        photo, side = Image.open(path).convert("RGB"), self.side
        factor = 256 / min(photo.size) if self.sizing == "resize" else side / max(photo.size)
        size = [side if self.sizing == "stretch" else round(n * factor) for n in photo.size]
        frame = Image.new("RGB", (side, side), (114,) * 3)
        frame.paste(photo.resize(size, Image.BILINEAR), [int((side - n) / 2) for n in size])
        return (np.asarray(frame)[..., :: -1 if self.bgr else 1] - np.array(self.mean)) * self.scale


UNIT = (1 / 255,) * 3
TORCHVISION = {"mean": (123.675, 116.28, 103.53), "scale": (0.017125, 0.017507, 0.017429)}
CAFFE = {"mean": (104, 117, 123), "bgr": True}
CLASSIFIERS = {
    "mobilenet_v3_small": Model("vision/mobilenet_v3_small.onnx", "classify", 224, **TORCHVISION),
    "mobilenet_v3_large": Model("vision/mobilenet_v3_large.onnx", "classify", 224, **TORCHVISION),
    "squeezenet": Model("squeezenet1.1_fp32.onnx", "classify", 224, **CAFFE),
    "mobilenet_v2": Model("zoo/mobilenet_v2_224_int8_qdq.onnx", "classify", 224),
}
YOLOX = Model("zoo/yolox_nano.onnx", "detect", 416, "letterbox", bgr=True)
FASTESTDET = Model("zoo/fastestdet.onnx", "detect", 352, "stretch", scale=UNIT, bgr=True)
SELFIE = Model("zoo/selfie_segmentation.onnx", "segment", 256, "stretch", scale=UNIT)


@pytest.fixture
def labels(data):
    """Photos that are spread over the classes, each with its own."""
    rows = [line.split("\t") for line in data("photos/test.tsv").read_text().splitlines()[1:]]
    rows = rows[:: max(len(rows) // (PHOTOS or len(rows)), 1)][:PHOTOS]
    return {data(f"photos/test/{file}"): int(label) for file, label in rows}


@pytest.fixture
def quantised(wavenn, data, tmp_path):
    """Imports a model into the folder of that name. Gives ONNX Runtime's session of its source."""

    def run(model, name, options):
        file = data(f"models/{model.file}")
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        # Its fused kernels for a QDQ model saturate on some processors.
        settings.add_session_config_entry("session.disable_quant_qdq", "1")
        source = onnxruntime.InferenceSession(file, settings)
        port, plane = source.get_inputs()[0], f"{model.side}x{model.side}"
        shape = f"1x{plane}x3" if port.shape[3] == 3 else f"1x3x{plane}"
        flags = ["--target", "imx8mp", "--shape", f"{port.name}={shape}", *model.flags()]
        flags += ["--calibrate", data("photos/calibration"), *options]
        start = time.monotonic()
        done = wavenn("import", file, "-o", tmp_path / name, *flags)
        print(f"\n{done.stderr}{done.stdout}import took {time.monotonic() - start:.0f} s")
        return source

    return run


@pytest.fixture
def outputs(wavenn, quantised, labels, tmp_path):
    """Imports a model. Yields the package's first output and the source's, for each photo."""

    def run(model):
        source, package = quantised(model, "package", OPTIONS), tmp_path / "package"
        port, result = source.get_inputs()[0], source.get_outputs()[0].name
        channels_last, is_float = port.shape[3] == 3, port.type == "tensor(float)"
        given, got = tmp_path / "given.npz", tmp_path / "got.npz"
        for photo in labels:
            pixels = model.pixels(photo)[None].astype(np.float32 if is_float else np.uint8)
            feed = {port.name: pixels if channels_last else pixels.transpose(0, 3, 1, 2).copy()}
            np.savez(given, **feed)
            wavenn("run", package, "--mode", "cpu", "--inputs", given, "-o", got, "--force")
            with np.load(got) as arrays:
                yield arrays[result][0], source.run([result], feed)[0][0]

    return run


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_keeps_its_accuracy_at_under_twice_the_cycles(
    wavenn, sdk, quantised, outputs, labels, tmp_path, name
):
    ours, theirs = np.array([(a.argmax(), b.argmax()) for a, b in outputs(CLASSIFIERS[name])]).T
    kept, had = (100 * np.mean(top == list(labels.values())) for top in (ours, theirs))
    print(f"{name}: top-1 {kept:.1f}%, from {had:.1f}%; {np.mean(ours == theirs):.1%} the same")
    assert had > 40, "the photos are prepared wrongly"
    assert kept >= had - 1.5

    quantised(CLASSIFIERS[name], "plain", PLAIN)
    mixed, plain = (wavenn.json("compile", tmp_path / p)["cycles"] for p in ("package", "plain"))
    print(f"{name}: {mixed:,} cycles, {mixed / plain:.2f} times those of plain u8")
    assert mixed < 2 * plain


def overlap(a, b):
    """Of two boxes, each a centre and a size."""
    sides = np.minimum(a[:2] + a[2:] / 2, b[:2] + b[2:] / 2)
    sides -= np.maximum(a[:2] - a[2:] / 2, b[:2] - b[2:] / 2)
    shared = sides.clip(0).prod()
    return shared / (a[2:].prod() + b[2:].prod() - shared)


def suppress(boxes, scores, threshold):
    """The class and the box of what is detected, the best first."""
    best, kept = scores.max(1), []
    for place in np.argsort(-best, kind="stable")[: min(np.sum(best >= threshold), 1000)]:
        label, box = scores[place].argmax(), boxes[place]
        if all(label != other or overlap(box, its) <= 0.45 for other, its in kept):
            kept.append((label, box))
    return kept


def cells(side):
    return np.mgrid[:side, :side][::-1].reshape(2, -1).T


def decode_yolox(table):
    grids = {stride: cells(YOLOX.side // stride) for stride in (8, 16, 32)}
    strides = np.concatenate([np.full((len(grid), 1), stride) for stride, grid in grids.items()])
    centres = table[:, :2] + np.concatenate(list(grids.values()))
    boxes = np.hstack([centres, np.exp(table[:, 2:4])]) * strides
    return suppress(boxes, table[:, 4:5] * table[:, 5:], 0.3)


def decode_fastestdet(planes):
    side, table = planes.shape[1], planes.reshape(len(planes), -1).T
    centres = (cells(side) + np.tanh(table[:, 1:3])) / side
    boxes = np.hstack([centres, 1 / (1 + np.exp(-table[:, 3:5]))])
    return suppress(boxes, table[:, :1].clip(0) ** 0.6 * table[:, 5:].clip(0) ** 0.4, 0.65)


def count_matches(ours, theirs):
    free = list(ours)
    for label, box in theirs:
        overlaps = [overlap(box, its) * (label == other) for other, its in free]
        if max(overlaps, default=0) >= 0.5:
            del free[np.argmax(overlaps)]
    return len(ours) - len(free)


@pytest.mark.parametrize(
    ("model", "decode"),
    [(YOLOX, decode_yolox), (FASTESTDET, decode_fastestdet)],
    ids=["yolox", "fastestdet"],
)
def test_a_detector_keeps_its_boxes(outputs, model, decode):
    found = [(decode(a), decode(b)) for a, b in outputs(model)]
    ours, theirs = (sum(map(len, boxes)) for boxes in zip(*found, strict=True))
    matched = sum(count_matches(*pair) for pair in found)
    assert theirs > len(found) / 4, "the photos are prepared wrongly"
    kept, new = matched / theirs, (ours - matched) / theirs
    print(f"{model.file}: of {theirs} boxes, {kept:.1%} matched and {new:.1%} new")
    assert kept >= 0.9
    assert new <= 0.1


def test_the_segmenter_keeps_its_masks(outputs):
    masks = ((a > 0.5, b > 0.5) for a, b in outputs(SELFIE))
    shared, either = np.array([(np.sum(a & b), np.sum(a | b)) for a, b in masks]).T
    pooled, mean = shared.sum() / either.sum(), np.mean(shared[either > 0] / either[either > 0])
    print(f"selfie: overlap {pooled:.3f} of all pixels; {mean:.3f} as a mean over the photos")
    assert pooled >= 0.97

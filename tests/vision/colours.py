"""Models that find red, green and blue, so that a test knows what a picture holds."""

import numpy as np
from onnx import TensorProto
from onnx.helper import make_node as node
from PIL import Image, ImageDraw

from session import samples

SIDE = 96
INPUT = {"x": (1, 3, SIDE, SIDE)}
UNIT = ["--scale", 1 / 255]
NAMES = ["red", "green", "blue"]


def scene(boxes, size=(192, 120)):
    """A black picture with a rectangle for each class in `boxes`."""
    picture = Image.new("RGB", size)
    for colour, (left, top, right, bottom) in boxes.items():
        ink = tuple(255 * (channel == colour) for channel in range(3))
        ImageDraw.Draw(picture).rectangle((left, top, right - 1, bottom - 1), ink)
    return picture


def floats(**constants):
    return {name: np.array(value, np.float32) for name, value in constants.items()}


def detector(path, unit=1):
    """A row for each colour: the corners around it in `unit` pixels, its brightness, its class."""
    steps = np.arange(SIDE)
    constants = floats(half=0.5, side=SIDE, unit=unit, classes=[[[0], [1], [2]]])
    constants |= floats(rising=steps + 1, falling=SIDE - steps)
    nodes = [node("Greater", ["x", "half"], ["is_lit"])]
    nodes += [node("Cast", ["is_lit"], ["lit"], to=TensorProto.FLOAT)]
    for name, across in {"x": 2, "y": 3}.items():
        nodes += [node("ReduceMax", ["lit"], [f"{name}s"], axes=[across], keepdims=0)]
        for way in ("rising", "falling"):
            nodes += [
                node("Mul", [f"{name}s", way], [f"{name}s_{way}"]),
                node("ReduceMax", [f"{name}s_{way}"], [f"{name}_{way}"], axes=[2]),
            ]
        nodes += [node("Sub", ["side", f"{name}_falling"], [f"{name}_first"])]
    nodes += [
        node("Concat", ["x_first", "y_first", "x_rising", "y_rising"], ["pixels"], axis=2),
        node("Div", ["pixels", "unit"], ["corners"]),
        node("Mul", ["x", "lit"], ["shown"]),
        node("ReduceMax", ["shown"], ["row_peaks"], axes=[3], keepdims=0),
        node("ReduceMax", ["row_peaks"], ["scores"], axes=[2]),
        node("Concat", ["corners", "scores", "classes"], ["y"], axis=2),
    ]
    return samples.save(path, nodes, INPUT, {"y": None}, constants)


def segmenter(path, threshold=0.5, channels=slice(None), gain=20):
    """Class 0 is the background, and the colours follow. One channel alone gives logits."""
    weights = gain * np.vstack([np.zeros(3), np.eye(3)])[channels, :, None, None]
    constants = floats(w=weights, b=gain * np.array([0, *[-threshold] * 3])[channels])
    return samples.save(path, [node("Conv", ["x", "w", "b"], ["y"])], INPUT, {"y": None}, constants)


def classifier(path, weights):
    """Its scores are the mean colour times `weights`."""
    nodes = [
        node("GlobalAveragePool", ["x"], ["mean"]),
        node("Flatten", ["mean"], ["colour"]),
        node("MatMul", ["colour", "w"], ["y"]),
    ]
    return samples.save(path, nodes, INPUT, {"y": None}, floats(w=weights))


def names_file(path, names=NAMES):
    path.write_text("".join(f"{name}\n" for name in names))
    return path


def boxes_of(entry):
    return {found["class"]: found["box"] for found in entry["detections"]}


def assert_boxes(entry, expected, slack=2.1):
    actual = boxes_of(entry)
    assert actual.keys() == expected.keys()
    for colour, box in expected.items():
        np.testing.assert_allclose(actual[colour], box, atol=slack)

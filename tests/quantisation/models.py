"""Small float and quantised models, and inputs for them."""

import json

import numpy as np
import onnx
from onnx import helper, numpy_helper

from operators.running import run_peer

CHIPS = ["wave", "a311d", "imx8mp", "stm32mp25"]


class Sketch:
    """Builds a model with the input "x" and the output "y". A node is named like its result."""

    def __init__(self, shape, seed=0, dtype=np.float32):
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants = [], []

    def constant(self, array, dtype=np.float32):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def node(self, op, *inputs, name=None, **attributes):
        name = name or f"{op.lower()}{len(self.nodes)}"
        inputs = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def weights(self, outputs, inputs, taps):
        gain = np.sqrt(2 / (inputs * taps * taps))
        return gain * self.random.standard_normal((outputs, inputs, taps, taps))

    def conv(self, x, weights, bias=None, **options):
        bias = 0.1 * self.random.standard_normal(len(weights)) if bias is None else bias
        return self.node("Conv", x, weights, bias, pads=[weights.shape[2] // 2] * 4, **options)

    def rounded(self, x, scale, zero, dtype, **options):
        """A QuantizeLinear and DequantizeLinear pair. `zero` is counted from the type's lowest."""
        grid = self.constant(scale), self.constant(zero + np.iinfo(dtype).min, dtype)
        return self.node(
            "DequantizeLinear", self.node("QuantizeLinear", x, *grid), *grid, **options
        )

    def stored(self, array, dtype, axis=0):
        """Dequantised weights and their scale: int8 for each channel, or uint8 for the tensor."""
        if dtype == np.int8:
            others = tuple(i for i in range(array.ndim) if i != axis)
            scale = np.abs(array).max(others, keepdims=True) / 127
            steps, zero = np.rint(array / scale), np.zeros(scale.size)
            scale = scale.ravel()
        else:
            scale, zero = np.abs(array).max() / 120, 131
            steps = np.rint(array / scale) + zero
        operands = self.constant(steps, dtype), scale, self.constant(zero, dtype)
        return self.node("DequantizeLinear", *operands, axis=axis), np.float32(scale)

    def quantised_conv(self, x, input_scale, weights, dtype, **options):
        stored, scale = self.stored(weights, dtype)
        step = np.float32(input_scale) * scale
        steps = self.constant(np.rint(0.1 * self.random.standard_normal(len(weights)) / step), "i4")
        bias = self.node("DequantizeLinear", steps, step, axis=0)
        return self.node("Conv", x, stored, bias, pads=[weights.shape[2] // 2] * 4, **options)

    def save(self, path, dtype=np.float32):
        """The last node gives the output."""
        self.nodes[-1].output[0] = "y"
        kinds = [helper.np_dtype_to_tensor_dtype(np.dtype(item)) for item in (self.dtype, dtype)]
        ports = [helper.make_tensor_value_info("x", kinds[0], self.shape)]
        results = [helper.make_tensor_value_info("y", kinds[1], None)]
        graph = helper.make_graph(self.nodes, "sketch", ports, results, self.constants)
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
        return path


def inverted_residual(path, dtype, channels=8):
    """MobileNet's block in QDQ form, as converters write it."""
    net = Sketch((1, channels, 12, 12))
    wide = 4 * channels
    x = net.rounded("x", 0.031, 127, dtype)
    y = net.quantised_conv(x, 0.031, net.weights(wide, channels, 1), dtype, name="expand")
    y = net.rounded(net.node("Clip", y, 0, 6), 6 / 255, 0, dtype)
    y = net.quantised_conv(y, 6 / 255, net.weights(wide, 1, 3), dtype, name="depthwise", group=wide)
    y = net.rounded(net.node("Clip", y, 0, 6), 6 / 255, 0, dtype)
    y = net.quantised_conv(y, 6 / 255, net.weights(channels, wide, 1), dtype, name="project")
    net.rounded(net.node("Add", x, net.rounded(y, 0.047, 121, dtype)), 0.061, 130, dtype)
    return net.save(path)


def uneven_depthwise(path, activation=("Relu",)):
    """One channel of the depthwise layer is 100 times the rest, and the next layer undoes that."""
    net = Sketch((1, 16, 8, 8))
    gains = np.ones(16)
    gains[3] = 100
    if activation[0] == "Clip":  # there the others are small, as a large one would be clipped
        gains /= 100
    y = net.node("Relu", net.conv("x", net.weights(16, 16, 1), name="first"))
    weights = net.weights(16, 1, 3) * gains[:, None, None, None]
    y = net.conv(y, weights, 0.1 * gains, name="depthwise", group=16)
    y = net.node(activation[0], y, *activation[1:])
    net.conv(y, net.weights(8, 16, 1) / gains[None, :, None, None], name="last")
    return net.save(path), net.shape


def small_differences(path):
    """Its third layer gives large numbers whose small differences are the signal."""
    net = Sketch((1, 8, 12, 12))
    y = net.node("Relu", net.conv("x", net.weights(8, 8, 1), name="first"))
    y = net.node("Relu", net.conv(y, net.weights(8, 8, 3), name="second"))
    y = net.conv(y, net.weights(8, 8, 1), np.full(8, 300), name="raise")
    y = net.node("Relu", net.conv(y, np.eye(8)[:, :, None, None], np.full(8, -300), name="lower"))
    net.conv(y, net.weights(8, 8, 3), name="last")
    return net.save(path)


def sample(shape, seed):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def samples(folder, shape, seeds):
    folder.mkdir()
    for seed in seeds:
        np.savez(folder / f"{seed}.npz", x=sample(shape, seed))
    return folder


def snr(actual, expected):
    expected = expected.astype(np.float64)
    noise = np.sum((actual - expected) ** 2)
    return 10 * np.log10(np.sum(expected**2) / noise) if noise else np.inf


def peer_answer(model, x):
    return run_peer(model, {"x": x})["y"]


def quantisation_of(package):
    return json.loads((package / "manifest.json").read_text())["quantisation"]


def parameters_of(package, name):
    (found,) = [item for item in quantisation_of(package)["rewrites"] if item["name"] == name]
    return found["parameters"]


def assert_exact_on_the_nn_engine(result):
    """`result` is that of `compile --qualify --json`."""
    convs = [
        node["engine"] for node in result["nodes"] if "Conv" in node["op"] or "Mul" in node["op"]
    ]
    assert set(convs) == {"NN"}
    assert result["qualified"] and result["partitions"] == 1
    assert {check["exact_fraction"] for check in result["receipt"]["checks"]} == {1}

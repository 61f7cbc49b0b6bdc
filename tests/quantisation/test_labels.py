"""Outputs whose numbers name things are judged by the share that is equal."""

import numpy as np
import onnx
import pytest
from onnx import helper

from operators.running import run, run_peer
from quantisation import models
from quantisation.models import Sketch

SHAPE = (1, 8, 12, 12)
ENDS = ["ArgMax", "TopK", "Greater"]


def labelling(path, end, offset):
    """With an `offset` that all classes share, 8 bits cannot tell them apart."""
    net = Sketch(SHAPE)
    y = net.conv("x", net.weights(20, 8, 1), np.full(20, offset))
    if end == "Greater":
        net.node(end, y, offset + 3)  # few are, so a result that is all false would nearly agree
        return net.save(path, np.bool_)
    if end == "TopK":
        rows = net.node("Reshape", y, net.constant([1, -1], np.int64))
        net.node(end, rows, net.constant([200], np.int64))
        net.nodes[-1].output.append("places")
        y = "places"
    net.node("Identity", y if end == "TopK" else net.node(end, y, axis=1))
    return net.save(path, np.int64)


@pytest.mark.parametrize("end", ENDS)
def test_labels_that_are_kept_pass(quantise, tmp_path, end):
    package = quantise(labelling(tmp_path / "m.onnx", end, 0), SHAPE)
    gate = models.quantisation_of(package)["record"]["task_gate"]
    assert (gate["metric"], gate["minimum"]) == ("labels", 0.95) and gate["value"] > 0.9


@pytest.mark.parametrize("end", ENDS)
def test_labels_that_are_lost_make_no_package(wavenn, tmp_path, end):
    model, seen = labelling(tmp_path / "m.onnx", end, 1000), tmp_path / "seen"
    flags = ["--precision", "u8", "--calibrate", models.samples(seen, SHAPE, range(8))]
    refusal = wavenn("import", model, "-o", tmp_path / "p", *flags, code=1).stderr
    assert "labels in output 'y' equal the source model's" in refusal


def test_bands_keep_the_places_of_a_max_pool(wavenn, quantise, tmp_path):
    net, gains = Sketch(SHAPE), 0.5 ** (np.arange(16) % 8).reshape(16, 1, 1, 1)
    y = net.conv("x", gains * net.weights(16, 8, 3), np.zeros(16))
    y = net.node("Mul", y, net.node("Sigmoid", y))
    y = net.node("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2])
    net.nodes[-1].output.append("places")
    net.conv(y, net.weights(8, 16, 1) / gains.swapaxes(0, 1))
    model = onnx.load(net.save(tmp_path / "m.onnx"))
    model.graph.output.append(helper.make_tensor_value_info("places", onnx.TensorProto.INT64, None))
    onnx.save(model, tmp_path / "m.onnx")
    flags = ["--target", "imx8mp", "--equalise", "activations"]
    package = quantise(tmp_path / "m.onnx", SHAPE, *flags, precision="i16")
    feed = {"x": models.sample(SHAPE, 1)}
    ours = run(wavenn, package, feed, "oracle", tmp_path)["places"]
    assert np.mean(ours == run_peer(tmp_path / "m.onnx", feed)["places"]) > 0.98

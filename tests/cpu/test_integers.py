"""Bare models that come quantised run on their integers, and give the oracle's bytes."""

import numpy as np
import pytest

from operators.running import run
from quantisation import models
from quantisation.models import Sketch


@pytest.fixture
def answers(wavenn, tmp_path):
    """The CPU engine's outputs, and the oracle's."""
    return lambda model, inputs: [
        run(wavenn, model, inputs, mode, tmp_path) for mode in ("cpu", "oracle")
    ]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_a_block_in_qdq_form(answers, tmp_path, dtype):
    model = models.inverted_residual(tmp_path / "m.onnx", dtype, channels=40)
    x = models.sample((1, 40, 12, 12), 1)
    ours, oracles = answers(model, {"x": x})
    np.testing.assert_array_equal(ours["y"], oracles["y"])
    assert models.snr(ours["y"], models.peer_answer(model, x)) > 45


def test_a_bias_between_steps_is_not_rounded(answers, tmp_path):
    """The sums count in steps of 1, and the result in tenths."""
    net = Sketch((1, 1, 1, 4))
    weights = net.node("DequantizeLinear", net.constant(np.ones((1, 1, 1, 1)), np.int8), 1)
    y = net.node("Conv", net.rounded("x", 1, 0, np.uint8), weights, [0.3])
    net.rounded(y, 0.1, 0, np.uint8)
    x = np.arange(4, dtype=np.float32).reshape(net.shape)
    for outputs in answers(net.save(tmp_path / "m.onnx"), {"x": x}):
        np.testing.assert_allclose(outputs["y"], x + 0.3, atol=1e-6)


def test_pixels_on_ties_are_quantised_as_onnx_says(answers, tmp_path):
    net = Sketch((256,))
    net.rounded("x", 2 / 255, 128, np.uint8)
    model, x = net.save(tmp_path / "m.onnx"), np.arange(256, dtype="f4") / np.float32(127.5) - 1
    for outputs in answers(model, {"x": x}):
        np.testing.assert_array_equal(outputs["y"], models.peer_answer(model, x))


@pytest.mark.parametrize(
    ("op", "scale"), [("Ceil", 0.1), ("Floor", 0.01), ("Round", 0.1), ("ThresholdedRelu", 0.1)]
)
def test_a_function_that_jumps_meets_the_dequantised_floats(wavenn, answers, tmp_path, op, scale):
    net = Sketch((256,))
    net.rounded(net.node(op, net.rounded("x", scale, 128, np.uint8)), 0.125, 128, np.uint8)
    model, x = net.save(tmp_path / "m.onnx"), np.arange(-128, 128, dtype="f4") * np.float32(scale)
    wavenn("import", model, "-o", tmp_path / "p")
    for outputs in answers(model, {"x": x}) + answers(tmp_path / "p", {"x": x}):
        np.testing.assert_array_equal(outputs["y"], models.peer_answer(model, x))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_a_pad_of_integers_may_have_a_constant_in_any_mode(wavenn, answers, tmp_path, mode):
    net = Sketch((1, 4, 6, 6))
    grid = net.constant(1 / 32), net.constant(8, np.int8)
    amounts, fill = net.constant([0, 0, 1, 1] * 2, np.int64), net.constant(20, np.int8)
    padded = net.node("Pad", net.node("QuantizeLinear", "x", *grid), amounts, fill, mode=mode)
    net.node("DequantizeLinear", padded, *grid)
    model, x = net.save(tmp_path / "m.onnx"), models.sample(net.shape, 1)
    wavenn("import", model, "-o", tmp_path / "p")
    for outputs in answers(model, {"x": x}) + answers(tmp_path / "p", {"x": x}):
        np.testing.assert_array_equal(outputs["y"], models.peer_answer(model, x))


@pytest.mark.parametrize(
    "name",
    [
        "mobilenet_v2_224_int8",
        pytest.param("deeplabv3_257_int8", marks=pytest.mark.slow),
        pytest.param("ssd_mobilenet_v2_fpnlite_256_int8", marks=pytest.mark.slow),
        pytest.param("yolov8n_224_int8", marks=pytest.mark.slow),
    ],
)
def test_a_real_model(wavenn, data, name):
    result = wavenn.json("bench", data(f"models/vision/{name}.tflite"), "--pairs", 32)
    assert result["oracle_difference"] == 0

"""Models that come quantised keep their own scales."""

import numpy as np
import pytest

from quantisation import models
from quantisation.models import Sketch

SHAPE = (1, 8, 12, 12)
FORMS = pytest.mark.parametrize("dtype", [np.int8, np.uint8], ids=["per-channel", "per-tensor"])


@pytest.fixture
def prove(wavenn, sdk, tmp_path):
    """Compiles and qualifies a model. Gives the result, and leaves the package in "p"."""

    def call(model, x, target="wave"):
        np.savez(tmp_path / "x.npz", x=x)
        flags = ["--target", target, "--qualify", tmp_path / "x.npz"]
        return wavenn.json("compile", model, "-o", tmp_path / "p", *flags)

    return call


@FORMS
@pytest.mark.parametrize("target", models.CHIPS)
def test_an_inverted_residual_block_qualifies(prove, answer, tmp_path, dtype, target):
    model, x = models.inverted_residual(tmp_path / "m.onnx", dtype), models.sample(SHAPE, 1)
    result = prove(model, x, target)
    models.assert_exact_on_the_nn_engine(result)
    assert result["engines"]["SH"] == 0
    converted = dtype == np.int8 and target != "wave"
    assert ("per_tensor" in models.quantisation_of(tmp_path / "p")["record"]) == converted
    ratio = models.snr(answer(tmp_path / "p", x), models.peer_answer(model, x))
    assert ratio > (30 if converted else 50)


@pytest.mark.parametrize("target", ["wave", "a311d"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_qlinear_operators_keep_their_integer_ports(prove, answer, tmp_path, dtype, target):
    net = Sketch(SHAPE, dtype=dtype)
    low = np.iinfo(dtype).min

    def grid(scale, zero):
        return [net.constant(scale), net.constant(zero + low, dtype)]

    def integers(*shape):
        return net.random.integers(low, low + 256, shape).astype(dtype)

    kernel = [net.constant(integers(6, 8, 3, 3), dtype), *grid(2**-9, 128)]
    bias = net.constant(net.random.integers(-999, 999, 6), np.int32)
    y = net.node("QLinearConv", "x", *grid(0.5, 120), *kernel, *grid(1, 100), bias)
    y = net.node("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2])
    matrix = [net.constant(integers(150, 10), dtype), *grid(2**-11, 128)]
    net.node("QLinearMatMul", net.node("Flatten", y), *grid(1, 100), *matrix, *grid(0.5, 128))
    model, x = net.save(tmp_path / "m.onnx", dtype), integers(*SHAPE)
    result = prove(model, x, target)
    models.assert_exact_on_the_nn_engine(result)
    assert result["npu_mac_fraction"] == 1
    np.testing.assert_array_equal(answer(tmp_path / "p", x), answer(model, x), strict=True)
    assert np.abs(answer(model, x).astype(int) - models.peer_answer(model, x)).max() <= 1


def bias_after_a_product(net, x):
    weights, _ = net.stored(0.2 * net.random.standard_normal((12, 5)), np.int8, axis=1)
    return net.node("Add", net.node("MatMul", x, weights), net.random.standard_normal(5))


def transposed_weights(net, x):
    weights, _ = net.stored(0.2 * net.random.standard_normal((5, 12)), np.int8)
    return net.node("MatMul", x, net.node("Transpose", weights))


def float_bias_and_relu(net, x):
    weights, _ = net.stored(net.weights(8, 8, 1), np.int8)
    return net.node("Relu", net.node("Conv", x, weights, net.random.standard_normal(8)))


def bound_for_each_channel(net, x):
    y = net.quantised_conv(x, 0.03, net.weights(8, 8, 1), np.int8)
    bounds = np.linspace(-1, 2, 8).reshape(1, 8, 1, 1)
    return net.node("Min", net.rounded(y, 0.04, 100, np.int8), bounds)


def difference(net, x):
    y = net.quantised_conv(x, 0.03, net.weights(8, 8, 1), np.int8)
    return net.node("Sub", net.rounded(y, 0.0517, 140, np.int8), x)


@pytest.mark.parametrize(
    "form",
    [
        bias_after_a_product,
        transposed_weights,
        float_bias_and_relu,
        bound_for_each_channel,
        difference,
    ],
)
def test_exporters_forms_run_in_integers(wavenn, prove, answer, tmp_path, form):
    net = Sketch(SHAPE)
    net.rounded(form(net, net.rounded("x", 0.03, 128, np.int8)), 0.04, 100, np.int8)
    model, x = net.save(tmp_path / "m.onnx"), models.sample(SHAPE, 1)
    (check,) = prove(model, x)["receipt"]["checks"]
    assert (check["gate"], check["exact_fraction"]) == ("one-step", 1)
    files = ["--inputs", tmp_path / "x.npz", "--outputs", tmp_path / "y.npz"]
    wavenn("run", tmp_path / "p", "--mode", "strict", *files)
    steps = np.abs(np.load(tmp_path / "y.npz")["y"] - models.peer_answer(model, x)) / 0.04
    assert steps.max() < 1.01 and np.mean(steps > 0.5) < 0.01


def test_integers_that_are_read_with_two_scales_keep_both(wavenn, answer, tmp_path):
    net = Sketch(SHAPE)
    zero = net.constant(128, np.uint8)
    stored = net.node("QuantizeLinear", "x", 0.03, zero)
    net.node("Mul", *(net.node("DequantizeLinear", stored, scale, zero) for scale in (0.03, 0.5)))
    model, x = net.save(tmp_path / "m.onnx"), models.sample(SHAPE, 1)
    wavenn("import", model, "-o", tmp_path / "p")
    np.testing.assert_allclose(answer(tmp_path / "p", x), models.peer_answer(model, x), rtol=1e-6)


@FORMS
def test_a_quantised_model_can_be_quantised_afresh(quantise, answer, tmp_path, dtype):
    net = Sketch(SHAPE)
    y = net.quantised_conv(net.rounded("x", 0.03, 128, dtype), 0.03, net.weights(8, 8, 1), dtype)
    y = net.rounded(y, 0.02, 0, dtype)  # a scale from zero, which stands for a Relu
    net.rounded(net.quantised_conv(y, 0.02, net.weights(8, 8, 3), dtype), 0.05, 128, dtype)
    model, x = net.save(tmp_path / "m.onnx"), models.sample(SHAPE, 1)
    package = quantise(model, SHAPE, "--target", "a311d")
    assert models.quantisation_of(package)["record"]["type"] == "uint8"
    assert models.snr(answer(package, x), models.peer_answer(model, x)) > 28


def test_integer_ports_outlast_a_fresh_quantisation(wavenn, answer, tmp_path):
    net = Sketch(SHAPE, dtype=np.uint8)
    grid = net.constant(0.03), net.constant(128, np.uint8)
    y = net.node("DequantizeLinear", "x", *grid)
    y = net.quantised_conv(y, 0.03, net.weights(8, 8, 1), np.int8)
    net.node("QuantizeLinear", y, 0.1, grid[1])
    model = net.save(tmp_path / "m.onnx", np.uint8)
    seen, x = net.random.integers(0, 256, (2, *SHAPE), np.uint8)
    np.savez(tmp_path / "seen.npz", x=seen)
    flags = ["--precision", "i16", "--calibrate", tmp_path / "seen.npz"]
    wavenn("import", model, "-o", tmp_path / "p", *flags)
    ours = answer(tmp_path / "p", x)
    assert ours.dtype == np.uint8
    assert np.abs(ours.astype(int) - models.peer_answer(model, x)).max() <= 1

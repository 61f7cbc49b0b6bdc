"""Post-training quantisation: precisions, ranges, equalisation and options."""

import numpy as np
import pytest

from quantisation import models
from quantisation.models import Sketch
from session.samples import files

SHAPE = (1, 8, 12, 12)
ANY_LOSS = ["--min-task-snr", 0.1]


@pytest.fixture
def network(tmp_path):
    """Most of what a classifier is made of."""
    net = Sketch(SHAPE)
    moments = [net.random.uniform(0.5, 1.5, 16) for _ in range(4)]
    y = net.node("BatchNormalization", net.conv("x", net.weights(16, 8, 3)), *moments)
    y = net.node("MaxPool", net.node("Relu", y), kernel_shape=[2, 2], strides=[2, 2])
    branch = net.node("Clip", net.conv(y, net.weights(16, 1, 3), group=16), 0, 6)
    y = net.node("Relu", net.node("Add", y, net.conv(branch, net.weights(16, 16, 1))))
    parts = [net.node("Relu", net.conv(y, net.weights(8, 16, taps))) for taps in (1, 3)]
    y = net.node("Flatten", net.node("GlobalAveragePool", net.node("Concat", *parts, axis=1)))
    net.node("Gemm", y, net.random.standard_normal((10, 16)), np.ones(10), transB=1)
    return net.save(tmp_path / "network.onnx")


@pytest.mark.parametrize(
    ("precision", "target", "least"),
    [
        ("u8", "wave", 30),
        ("i8", "wave", 30),
        ("i16", "wave", 65),
        ("u8", "stm32mp25", 30),
        ("i8", "a311d", 30),
    ],
)
def test_each_precision_qualifies(wavenn, sdk, network, ratio, tmp_path, precision, target, least):
    seen = models.samples(tmp_path / "seen", SHAPE, range(100, 108))
    flags = ["--target", target, "--precision", precision, "--calibrate", seen]
    flags += ["--qualify", models.samples(tmp_path / "unseen", SHAPE, [1, 2])]
    result = wavenn.json("compile", network, "-o", tmp_path / "p", *flags)
    models.assert_exact_on_the_nn_engine(result)
    assert ratio(tmp_path / "p", network) > least


def test_the_same_inputs_give_the_same_package(quantise, network):
    assert files(quantise(network, SHAPE)) == files(quantise(network, SHAPE))


def test_the_best_choice_is_kept(quantise, network):
    record = models.quantisation_of(quantise(network, SHAPE))["record"]
    assert record["ranges"] == "each"
    assert {item["equalise"] for item in record["tried"]} == {"none", "weights", "activations"}
    best = max(record["tried"], key=lambda item: item["snr_db"])
    assert best["equalise"] == record["equalise"]


def test_range_methods_treat_an_outlier_as_they_should(wavenn, tmp_path):
    shape = (1, 8, 128, 128)
    net = Sketch(shape)
    net.conv("x", net.weights(2, 8, 1))
    model = net.save(tmp_path / "m.onnx")
    x = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    x[0, 0, 0, 0] = 50
    np.savez(tmp_path / "seen.npz", x=x)

    def span(method):
        flags = ["--precision", "u8", "--calibrate", tmp_path / "seen.npz", "--ranges", method]
        wavenn("import", model, "-o", tmp_path / method, *flags, *ANY_LOSS)
        scales = models.parameters_of(tmp_path / method, "quantise")["scales"]
        return 255 * next(item["scale"] for item in scales if item["name"] == "x")

    def squared_error(width):
        step = width / 255
        return np.sum((np.minimum(np.rint(x / step) * step, width - 1) - x) ** 2)

    assert span("minmax") == pytest.approx(51, rel=1e-4)
    assert span("percentile") == pytest.approx(2, rel=0.02)
    least = min(squared_error(width) for width in np.linspace(2, 51, 99))
    assert squared_error(span("mse")) < min(1.05 * least, 0.9 * squared_error(51))


@pytest.mark.parametrize("activation", [("Relu",), ("Clip", 0, 6)], ids=["relu", "relu6"])
def test_equalisation_saves_a_depthwise_layer(quantise, ratio, tmp_path, activation):
    model, shape = models.uneven_depthwise(tmp_path / "m.onnx", activation)
    assert ratio(quantise(model, shape, "--equalise", "none", *ANY_LOSS), model, shape) < 12
    for kind in ("weights", "activations"):
        assert ratio(quantise(model, shape, "--equalise", kind), model, shape) > 25


def test_a_function_of_one_value_is_rounded_once(quantise, ratio, tmp_path):
    net = Sketch(SHAPE)
    y = net.conv("x", net.weights(8, 8, 1), name="before")
    y = net.node("Mul", y, net.node("Sigmoid", y, name="inside"), name="after")
    net.conv(y, net.weights(8, 8, 1))
    model = net.save(tmp_path / "m.onnx")
    package = quantise(model, SHAPE)
    scaled = {item["name"] for item in models.parameters_of(package, "quantise")["scales"]}
    assert scaled == {"x", "before", "after", "y"}
    assert ratio(package, model) > 28


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--precision", "u4"], 2, "fp16, u8, i8, i16 or mixed"),
        (["--precision", "u8", "--ranges", "kl"], 2, "minmax, percentile or mse"),
        (["--precision", "u8", "--equalise", "yes"], 2, "none, weights or activations"),
        (["--precision", "u8", "--budget", 30], 2, "--precision mixed"),
        (["--precision", "u8", "--min-agreement", 2], 2, "at most 1"),
        ([], 2, "--calibrate goes with"),
    ],
)
def test_senseless_options_are_refused(wavenn, network, tmp_path, flags, code, words):
    seen = models.samples(tmp_path / "seen", SHAPE, [0])
    done = wavenn("import", network, "-o", tmp_path / "p", "--calibrate", seen, *flags, code=code)
    assert words in done.stderr and not (tmp_path / "p").exists()


def test_what_cannot_be_calibrated_is_refused(wavenn, tmp_path):
    flags = ["-o", tmp_path / "p", "--precision", "u8"]
    net = Sketch(SHAPE)
    y = net.node("Log", "x")
    assert "--calibrate" in wavenn("import", net.save(tmp_path / "a.onnx"), *flags, code=2).stderr
    flags += ["--calibrate", models.samples(tmp_path / "seen", SHAPE, [7])]
    assert "nothing to quantise" in wavenn("import", tmp_path / "a.onnx", *flags, code=1).stderr
    net.nodes[-1].output[0] = y
    net.conv(y, net.weights(8, 8, 1))
    refusal = wavenn("import", net.save(tmp_path / "b.onnx"), *flags, code=1).stderr
    assert "7.npz" in refusal and "not finite" in refusal

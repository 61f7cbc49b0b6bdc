"""Gates, softmax and layer norm between quantised layers stay on the NPU."""

import numpy as np
import pytest

from quantisation import models
from quantisation.models import Sketch

SHAPE = (1, 8, 12, 12)
WITH_SHADERS = ["imx8mp", "stm32mp25"]


def gated(path):
    """Squeeze-and-excitation behind a stride, and then a gated linear unit."""
    net = Sketch(SHAPE)
    x = net.node("HardSwish", net.conv("x", net.weights(24, 8, 3), strides=[2, 2]))
    gate = net.conv(net.node("GlobalAveragePool", x), 4 * net.weights(24, 24, 1))
    x = net.node("Mul", x, net.node("HardSigmoid", gate), name="excite")
    value, gate = (net.conv(x, net.weights(8, 24, 1)) for _ in range(2))
    net.conv(net.node("Mul", net.node("Sigmoid", gate), value, name="unit"), net.weights(8, 8, 1))
    return net.save(path)


def normalised(path):
    net = Sketch(SHAPE)
    gains, shifts = net.random.uniform(0.5, 1, (2, 12))
    x = net.node("LayerNormalization", net.conv("x", net.weights(8, 8, 1)), gains, shifts)
    x = net.node("Softmax", net.conv(x, net.weights(8, 8, 1)), axis=1, name="between")
    net.node("Softmax", net.conv(x, 4 * net.weights(8, 8, 1)), axis=1, name="final")
    return net.save(path)


def engines_of(result):
    return {node["name"]: node["engine"] for node in result["nodes"]}


@pytest.fixture
def whole(wavenn, sdk, tmp_path):
    """Qualifies a package, which must be one partition that strict mode runs. Gives its summary."""

    def check(package):
        unseen = models.samples(tmp_path / "unseen", SHAPE, [1])
        wavenn("qualify", package, "--inputs", unseen)
        given = next(unseen.glob("*.npz"))
        wavenn("run", package, "--mode", "strict", "--inputs", given, "-o", tmp_path / "y.npz")
        result = wavenn.json("inspect", package)
        assert result["partitions"] == 1
        return result

    return check


@pytest.mark.parametrize(
    ("target", "precision"), [*((chip, "u8") for chip in models.CHIPS), ("a311d", "i16")]
)
def test_gates_stay_in_the_partition(sdk, quantise, whole, tmp_path, target, precision):
    model = gated(tmp_path / "m.onnx")
    flags = ["--target", target, "--mode", "strict"]
    result = whole(quantise(model, SHAPE, *flags, precision=precision, command="compile"))
    assert result["engines"]["SH"] == result["unpriced"] == (2 if target in WITH_SHADERS else 0)
    expected = models.peer_answer(model, models.sample(SHAPE, 1))
    assert models.snr(np.load(tmp_path / "y.npz")["y"], expected) > (
        24 if precision == "u8" else 50
    )


@pytest.mark.parametrize("target", ["a311d", "imx8mp"])
def test_a_product_that_comes_quantised_stays_too(wavenn, sdk, whole, tmp_path, target):
    net = Sketch(SHAPE)
    x = net.rounded("x", 0.03, 128, np.uint8)
    value, gate = (
        net.rounded(
            net.quantised_conv(x, 0.03, net.weights(8, 8, 1), np.uint8), 0.05, 120, np.uint8
        )
        for _ in range(2)
    )
    gate = net.rounded(net.node("Sigmoid", gate), 1 / 256, 0, np.uint8)
    net.rounded(net.node("Mul", value, gate, name="unit"), 0.04, 110, np.uint8)
    flags = ["--target", target, "--mode", "strict"]
    wavenn("compile", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p", *flags)
    assert engines_of(whole(tmp_path / "p"))["unit"] == ("SH" if target in WITH_SHADERS else "NN")


def test_a_mask_on_the_input_stays_float(wavenn, quantise, tmp_path):
    net = Sketch(SHAPE)
    net.node("Mul", "x", net.node("Sigmoid", net.conv("x", net.weights(8, 8, 3))), name="mask")
    package = quantise(net.save(tmp_path / "m.onnx"), SHAPE, "--target", "imx8mp")
    assert engines_of(wavenn.json("inspect", package))["mask"] == "CPU"


@pytest.mark.parametrize("precision", ["u8", "i16"])
def test_shaders_take_a_norm_and_a_softmax(wavenn, sdk, quantise, whole, tmp_path, precision):
    model, flags = normalised(tmp_path / "m.onnx"), ["--target", "imx8mp"]
    package = quantise(model, SHAPE, *flags, precision=precision, command="compile")
    result = whole(package)
    assert (engines_of(result)["between"], engines_of(result)["final"]) == ("SH", "CPU")
    assert result["unpriced"] == 2
    assert "unpriced   2 operations" in wavenn("inspect", package).stdout


def test_without_shaders_they_stay_float(wavenn, quantise, tmp_path):
    package = quantise(normalised(tmp_path / "m.onnx"), SHAPE, "--target", "a311d")
    layers = {item["name"] for item in models.parameters_of(package, "quantise")["layers"]}
    assert len(layers) == 3 and "between" not in layers
    assert engines_of(wavenn.json("inspect", package))["between"] == "CPU"

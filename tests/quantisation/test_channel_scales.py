"""Models with a scale for each channel of their weights, on chips with one for each tensor."""

import numpy as np
import pytest

from quantisation import models
from quantisation.models import Sketch

SHAPE = (1, 8, 12, 12)


def uneven_block(path):
    """One filter is 100 times the rest. Each range clamps often: from zero, and on both sides
    before a reader that pads and before one that does not."""
    net = Sketch(SHAPE)
    loud = net.weights(8, 1, 3)
    loud[0] *= 100
    y, scale = net.rounded("x", 0.03, 128, np.int8), 0.03
    for weights, grid in [
        (loud, (0.007, 0)),
        (net.weights(8, 8, 3), (0.009, 90)),
        (net.weights(8, 8, 1), (0.011, 170)),
        (net.weights(8, 8, 3), (0.03, 128)),
    ]:
        y = net.quantised_conv(y, scale, weights, np.int8, group=8 // weights.shape[1])
        y, scale = net.rounded(y, *grid, np.int8), grid[0]
    return net.save(path)


@pytest.mark.parametrize("target", ["a311d", "imx8mp", "stm32mp25"])
def test_what_8_bits_would_lose_gets_16(wavenn, sdk, tmp_path, target):
    model, x = uneven_block(tmp_path / "m.onnx"), models.sample(SHAPE, 1)
    np.savez(tmp_path / "x.npz", x=x)
    files = "--inputs", tmp_path / "x.npz", "--outputs", tmp_path / "y.npz", "--force"
    operations = []
    for flags in [], ["--no-optimize"]:
        package = tmp_path / f"p{len(flags)}"
        flags += ["--target", target, "--qualify", tmp_path / "x.npz"]
        operations.append(wavenn.json("compile", model, "-o", package, *flags)["engines"]["NN"])
        assert models.quantisation_of(package)["record"]["per_tensor"]["bits"] == 16
        wavenn("run", package, "--mode", "strict", *files)
        assert models.snr(np.load(tmp_path / "y.npz")["y"], models.peer_answer(model, x)) > 35
    assert operations[0] <= operations[1] - 2, "two of the clamps cost nothing"


@pytest.mark.parametrize(
    ("flags", "bits"), [([], 16), (["--min-agreement", "0"], 16), (["--min-task-snr", "3"], 8)]
)
def test_the_loss_is_measured_and_shown(wavenn, answer, tmp_path, flags, bits):
    model, x = uneven_block(tmp_path / "m.onnx"), models.sample(SHAPE, 1)
    shown = wavenn("import", model, "-o", tmp_path / "p", "--target", "imx8mp", *flags).stderr
    loss = models.quantisation_of(tmp_path / "p")["record"]["per_tensor"]
    assert loss["bits"] == bits and f"{loss['snr_db']:.1f} dB" in shown and "--calibrate" in shown
    true_loss = models.snr(answer(tmp_path / "p", x), models.peer_answer(model, x))
    assert loss["snr_db"] == pytest.approx(true_loss, abs=4) and (true_loss < 20) == (bits == 8)
    assert (loss["layers"][0]["worst_channel_snr_db"] < 15) == (bits == 8)


@pytest.mark.parametrize("hiding", ["Softmax", "Relu"])
def test_a_loss_that_seeded_inputs_do_not_show_is_not_taken_for_none(wavenn, tmp_path, hiding):
    """On them one class is always certain, or all results are zero."""
    net = Sketch(SHAPE)
    loud = net.weights(8, 1, 3)
    loud[0] *= 100
    y = net.quantised_conv(net.rounded("x", 0.03, 128, np.int8), 0.03, loud, np.int8, group=8)
    weights, _ = net.stored(net.weights(8, 8, 1), np.int8)
    y = net.rounded(y, 0.02, 128, np.int8)
    if hiding == "Softmax":
        y = net.rounded(net.node("Conv", y, weights, [20, *[0] * 7]), 0.1, 50, np.int8)
    else:
        y = net.node("Conv", y, weights, [-20] * 8)
    net.rounded(
        net.node(hiding, y, **{"axis": 1} if hiding == "Softmax" else {}), 1 / 256, 0, np.int8
    )
    wavenn("import", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p", "--target", "imx8mp")
    assert models.quantisation_of(tmp_path / "p")["record"]["per_tensor"]["bits"] == 16

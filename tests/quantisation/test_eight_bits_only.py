"""A chip that has no int16."""

import numpy as np

from quantisation import models
from quantisation.models import Sketch

CHIP = "--target", "s905d3"
SHAPE = (1, 8, 12, 12)


def on_the_cpu(wavenn, package):
    nodes = wavenn.json("inspect", package)["nodes"]
    return {node["name"]: node["reason"] for node in nodes if node["engine"] == "CPU"}


def test_16_bits_are_refused_and_never_advised(wavenn, tmp_path):
    seen = models.samples(tmp_path / "seen", SHAPE, range(8))
    flags = models.small_differences(tmp_path / "m.onnx"), "-o", tmp_path / "p", *CHIP
    flags += "--calibrate", seen, "--equalise", "none"
    assert "have no int16" in wavenn("import", *flags, "--precision", "i16", code=1).stderr
    shown = wavenn("import", *flags, "--precision", "u8", code=1).stderr
    assert "keeps such layers on the CPU" in shown and "16 bits" not in shown.split("error")[1]


def test_what_8_bits_do_not_hold_stays_float(wavenn, older_sdk, tmp_path):
    model, package = models.small_differences(tmp_path / "m.onnx"), tmp_path / "p"
    seen = models.samples(tmp_path / "seen", SHAPE, range(8))
    unseen = models.samples(tmp_path / "unseen", SHAPE, [9])
    flags = "--calibrate", seen, "--equalise", "none", "--qualify", unseen
    shown = wavenn("compile", model, "-o", package, *CHIP, *flags).stderr
    assert "2 of them stay float, as 8 bits" in shown
    assert {"raise", "lower"} <= on_the_cpu(wavenn, package).keys()


def test_a_product_names_the_lack(wavenn, tmp_path):
    net = Sketch(SHAPE)
    a, b = (net.conv("x", net.weights(8, 8, 1)) for _ in range(2))
    net.conv(net.node("Mul", a, b, name="product"), net.weights(8, 8, 1))
    seen = models.samples(tmp_path / "seen", SHAPE, range(8))
    wavenn(
        "import", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p", *CHIP, "--calibrate", seen
    )
    assert "needs int16 or a shader" in on_the_cpu(wavenn, tmp_path / "p")["product"]


def test_scales_for_each_channel_are_rounded_to_8_bits(wavenn, tmp_path):
    model = models.inverted_residual(tmp_path / "m.onnx", np.int8)
    shown = wavenn("import", model, "-o", tmp_path / "p", *CHIP, "--min-task-snr", 90).stderr
    assert "were rounded again;" in shown
    assert wavenn.json("inspect", tmp_path / "p")["npu_mac_fraction"] == 1

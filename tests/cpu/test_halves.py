"""Which models the board's program computes in FP16, under qemu-user."""

import json

import numpy as np
import pytest

from clients.boards import SYSROOT, qemu
from quantisation import models
from quantisation.models import Sketch

SHAPE = (1, 32, 4, 4)
X = models.sample(SHAPE, 1)


@pytest.fixture
def on_board(build, lacking, tmp_path):
    """Gives the result, and whether it was computed in FP16."""
    program = build / "aarch64/wavenn"
    if not program.exists() or not SYSROOT.exists():
        lacking("`make aarch64`, or its libc")

    def run(path, x=X, processor="cortex-a76"):
        np.savez(tmp_path / "in.npz", x=x)
        files = "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz", "--force"
        done = qemu("-cpu", processor, program, "run", path, "--mode", "cpu", "--json", *files)
        return np.load(tmp_path / "out.npz")["y"], json.loads(done.stdout)["evidence"][
            "cpu_in_fp16"
        ]

    return run


def two_layers(path, inner=1.0, outer=1.0, offset=0.0):
    """The second layer's weights sum to nothing, so that an offset before it has no effect."""
    net = Sketch(SHAPE)
    y = net.conv("x", inner * net.weights(32, 32, 1), np.full(32, offset))
    weights = 0.01 * outer * net.weights(32, 32, 1)
    net.conv(net.node("Abs", y), weights - weights.mean(1, keepdims=True), np.zeros(32))
    return net.save(path)


@pytest.mark.parametrize("gains", [(1, 1), (1e6, 1e-6), (1e-8, 1e8)])
def test_an_fp16_package_is_computed_in_fp16_at_any_level(wavenn, on_board, tmp_path, gains):
    model = two_layers(tmp_path / "m.onnx", *gains)
    wavenn("import", model, "-o", tmp_path / "p")
    y, in_fp16 = on_board(tmp_path / "p")
    assert in_fp16 and 50 < models.snr(y, models.peer_answer(model, X)) < 90


def test_float32_stays_for_a_bare_model_and_without_the_unit(wavenn, on_board, tmp_path):
    model = two_layers(tmp_path / "m.onnx")
    wavenn("import", model, "-o", tmp_path / "p")
    for y, in_fp16 in on_board(model), on_board(tmp_path / "p", processor="cortex-a53"):
        assert not in_fp16 and models.snr(y, models.peer_answer(model, X)) > 110


def test_float32_stays_where_fp16_would_ruin_the_answer(wavenn, on_board, tmp_path):
    model = two_layers(tmp_path / "m.onnx", offset=4000)
    wavenn("import", model, "-o", tmp_path / "p")
    y, in_fp16 = on_board(tmp_path / "p")
    assert not in_fp16 and models.snr(y, models.peer_answer(model, X)) > 50


def test_float32_stays_once_a_qualification_has_failed(wavenn, sdk, on_board, tmp_path):
    """Only the user's inputs have the offset."""
    net, x = Sketch(SHAPE), X + np.float32(8000)
    weights = 0.01 * net.weights(32, 32, 1)
    net.conv("x", weights - weights.mean(1, keepdims=True), np.zeros(32))
    model, package = net.save(tmp_path / "m.onnx"), tmp_path / "p"
    wavenn("compile", model, "-o", package)
    assert on_board(package)[1]
    np.savez(tmp_path / "x.npz", x=x)
    wavenn("qualify", package, "--inputs", tmp_path / "x.npz", code=1)
    y, in_fp16 = on_board(package, x)
    assert not in_fp16 and models.snr(y, models.peer_answer(model, x)) > 45

"""A board that compiles slowly, or refuses what the simulator takes."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper

from session.samples import npz, sample, save


@pytest.fixture
def pooled(tmp_path):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["a"], name="first", pads=[1] * 4),
        helper.make_node("Conv", ["a", "w"], ["b"], name="second", pads=[1] * 4),
        helper.make_node("MaxPool", ["b"], ["y"], name="pool", kernel_shape=[3, 3]),
    ]
    shape, weights = (1, 4, 12, 12), {"w": np.abs(sample(2, (4, 4, 3, 3))) / 30}
    path = save(tmp_path / "model.onnx", nodes, {"x": shape}, {"y": None}, weights)
    return path, npz(tmp_path / "in.npz", x=np.abs(sample(1, shape)))


@pytest.mark.parametrize("has_plans", [False, True])
def test_a_refusal_is_narrowed_down_to_its_node(wave, pooled, tmp_path, has_plans):
    (model, inputs), package, outputs = pooled, tmp_path / "package", tmp_path / "out.npz"
    wave.board.fault = "refuse-pools"
    if has_plans:
        wave.wavenn("compile", model, "-o", package, "--device", "sim")
    notices = wave("compile", *([package] if has_plans else [model, "-o", package])).stderr
    assert notices.count("runs on the CPU, because the driver refused it") == 1
    assert "node 'pool' (MaxPool)" in notices and "vxPoolingLayer2 returned null" in notices
    assert ("the simulator's plans are not used" in notices) == has_plans
    wave("qualify", package, "--inputs", inputs)
    evidence = wave.json("run", package, "--inputs", inputs, "--outputs", outputs)["evidence"]
    assert (evidence["confirmed_native_calls"], evidence["fallback_reason"]) == (1, None)
    (expected,) = onnxruntime.InferenceSession(model).run(None, dict(np.load(inputs)))
    np.testing.assert_allclose(np.load(outputs)["y"], expected, atol=0.02)
    assert (wave.state(), wave.board.staged()) == ("READY", [])


def test_a_refusal_that_does_not_repeat_moves_nothing(wave, pooled, tmp_path):
    (token := tmp_path / "token").touch()
    wave.board.settings["STAND_IN_TOKEN"] = str(token)
    wave.board.fault = "refuse-plan-once"
    wave("compile", pooled[0], "-o", tmp_path / "package", "--mode", "strict")
    assert wave.launches() == 2 and not token.exists()


def test_a_crash_is_not_narrowed_down(wave, pooled, tmp_path):
    wave.board.fault = "graph-abort"
    wave("compile", pooled[0], "-o", tmp_path / "package", code=22)
    assert (wave.launches(), wave.state()) == (1, "HALTED")


def test_python_and_the_provider_set_the_limit(stock_board, model):
    board = stock_board("unknown")
    board("doctor")
    board.fault = "slow-plan"
    board.play("little_time", model[0])

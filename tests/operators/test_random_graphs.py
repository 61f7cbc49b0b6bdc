"""The oracle, the CPU engine, ONNX Runtime and the simulator agree on random graphs."""

import pytest

from operators.random_graphs import random_model
from operators.running import assert_within_range, run, run_peer, seeds


@pytest.mark.parametrize("seed", seeds(120, 1500))
def test_the_cpu_engine(wavenn, tmp_path, seed):
    model = tmp_path / "model.onnx"
    inputs = random_model(seed, model, layers=2 + seed % 11, largest=(9, 20, 36)[seed % 3])
    expected = run(wavenn, model, inputs, "oracle", tmp_path)
    assert_within_range(expected, run_peer(model, inputs), 1e-4, "the oracle:")
    actual = run(wavenn, model, inputs, "cpu", tmp_path, "--threads", str(1 + seed % 2))
    assert_within_range(actual, expected, 1e-4, "the CPU engine:")


@pytest.mark.parametrize("seed", seeds(12, 200))
def test_the_simulator(wavenn, sdk, tmp_path, seed):
    model, package = tmp_path / "model.onnx", tmp_path / "package"
    inputs = random_model(seed, model, layers=3 + seed % 6, largest=(8, 14)[seed % 2])
    expected = run(wavenn, model, inputs, "oracle", tmp_path)
    assert_within_range(run(wavenn, model, inputs, "cpu", tmp_path), expected, 1e-4, "the CPU:")
    wavenn("compile", model, "-o", package, "--device", "sim", *["--tune"] * (seed % 4 == 3))
    if not wavenn.json("inspect", package)["partitions"]:
        return
    qualify = ("qualify", package, "--inputs", tmp_path / "in.npz", "--device", "sim")
    if not any(output.any() for output in expected.values()):  # as x - x is
        assert "all-zero" in wavenn(*qualify, code=1).stderr
    else:
        wavenn(*qualify)
        actual = run(wavenn, package, inputs, "hybrid", tmp_path, "--device", "sim")
        assert_within_range(actual, expected, 1e-2, "the simulator:")

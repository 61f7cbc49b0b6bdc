"""Odd random graphs are right on every chip, in every precision."""

import itertools

import numpy as np
import pytest
from onnxruntime import quantization

from operators.odd_graphs import odd_model
from operators.running import run, run_peer, seeds

CHIPS = ["wave", "a311d", "imx8mp", "stm32mp25"]
QDQ = {
    "qdq-u8": quantization.QuantType.QUInt8,
    "qdq-i8": quantization.QuantType.QInt8,
    "qdq-u16": quantization.QuantType.QUInt16,
}
# Their count shares no factor with the turns of the flags, so each build meets each of those.
BUILDS = [
    *itertools.product(CHIPS, ["u8", "i8", "i16", "mixed", "qdq-u8"]),
    *[("wave", "fp16")] * 6,
    ("wave", "qdq-i8"),
    ("wave", "qdq-u16"),
    ("imx8mp", "qdq-i8"),
]
# On the older SDK: the chips whose own it is, and then those that can choose it.
OLDER_BUILDS = [
    ("a733", "mixed"),
    ("t527", "qdq-i8"),
    ("s905d3", "u8"),
    ("a733", "qdq-u8"),
    ("t527", "i16"),
    ("stm32mp25", "u8"),
    *itertools.product(["a733", "t527"], ["u8", "i8"]),
    ("a733", "i16"),
    ("a733", "qdq-i8"),
    ("t527", "mixed"),
    *itertools.product(["s905d3"], ["mixed", "qdq-u8", "qdq-i8"]),
    *itertools.product(["a311d", "imx8mp", "stm32mp25"], ["i16", "qdq-u8"]),
]
FLAGS = [[], [], ["--no-optimize"], [], [], ["--no-optimize"], ["--tune", "--tune-seconds", 1]]

# In dB, against ONNX Runtime: far under what rounding leaves, and far over a wrong lowering.
LEAST_SNR = {"fp16": 40, "i16": 40, "qdq-u16": 25}
LEAST_SNR_OF_BYTES = 12

# The task's gate is the quantiser's test, and is set out of the way here.
ANY_ACCURACY = ["--min-task-snr", 0.01]


def quantise(model, runs, activations):
    """In place, as ONNX Runtime's own tool does."""

    class Reader(quantization.CalibrationDataReader):
        remaining = iter(runs)

        def get_next(self):
            return next(self.remaining, None)

    quantization.quantize_static(model, model, Reader(), activation_type=activations)


def snr(actual, expected):
    noise = np.sum(np.square(actual - expected, dtype=np.float64))
    return 10 * np.log10((np.sum(np.square(expected, dtype=np.float64)) + 1e-20) / (noise + 1e-30))


def check_odd_graph(wavenn, tmp_path, seed, target, precision, device):
    model, package = tmp_path / "model.onnx", tmp_path / "package"
    runs = odd_model(seed, model, runs=6)
    files = [tmp_path / f"{i}.npz" for i in range(len(runs))]
    for file, inputs in zip(files, runs, strict=True):
        np.savez(file, **inputs)

    flags = ["--target", target, "--device", device, "--watchdog", 60, *FLAGS[seed % len(FLAGS)]]
    if precision in QDQ:
        quantise(model, runs, QDQ[precision])
    elif precision != "fp16":
        flags += ["--precision", precision, "--calibrate", *files[1:]]
    if precision != "qdq-u16":  # which no NPU takes, though it is fitted to one
        flags += ["--qualify", files[0], *ANY_ACCURACY * (precision != "fp16")]
    # The driver may refuse a node, which then moves. It may not run away with one.
    assert "far more than" not in wavenn("compile", model, "-o", package, *flags).stderr

    # On an input that calibrated it, so that nothing saturates.
    actual = run(wavenn, package, runs[1], "hybrid", tmp_path, "--device", "sim", "--no-verify")
    for name, expected in run_peer(model, runs[1]).items():
        assert snr(actual[name], expected) >= LEAST_SNR.get(precision, LEAST_SNR_OF_BYTES)


@pytest.mark.parametrize("seed", seeds(len(BUILDS), 20 * len(BUILDS)))
def test_an_odd_graph(wavenn, sdk, tmp_path, seed):
    check_odd_graph(wavenn, tmp_path, seed, *BUILDS[seed % len(BUILDS)], "sim")


@pytest.mark.parametrize("seed", seeds(6, 10 * len(OLDER_BUILDS)))
def test_an_odd_graph_on_the_older_sdk(wavenn, older_sdk, tmp_path, seed):
    check_odd_graph(wavenn, tmp_path, seed, *OLDER_BUILDS[seed % len(OLDER_BUILDS)], "sim:6.42.0")

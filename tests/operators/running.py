"""Runs a model on one of wavenn's engines, or on ONNX Runtime."""

import json
import subprocess

import numpy as np
import onnxruntime
import pytest


class Refused(Exception):
    """wavenn declined the model, and said why."""


def seeds(quick, slow):
    """Parameters of which the first are tried in every run, and the rest by `make test-slow`."""
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.slow) for n in range(quick, slow))]


def run(wavenn, model, inputs, mode, folder, *flags):
    """The outputs by name. Anything but a result or a clean refusal fails the test."""
    with open(folder / "in.npz", "wb") as file:
        np.savez(file, **inputs)
    files = ["--inputs", folder / "in.npz", "--outputs", folder / "out.npz", "--force"]
    command = [wavenn.path, "run", model, "--mode", mode, "--json", *files, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 1:
        raise Refused(json.loads(done.stdout)["error"]["message"])
    assert done.returncode == 0, f"{model} on {mode}: exit {done.returncode}\n{done.stderr}"
    with np.load(folder / "out.npz") as outputs:
        return dict(outputs)


def run_peer(model, inputs):
    """Without its optimiser, which would change the rounding of quantised models."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(str(model), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_within_range(actual, expected, share, what=""):
    """Every output agrees to within `share` of its range, or of its size if it is all one value."""
    assert list(actual) == list(expected), what
    for name, wanted in expected.items():
        got = actual[name]
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), f"{what} {name}"
        if wanted.size:
            wanted = wanted.astype(np.float64)
            span = max(wanted.max(), 0) - min(wanted.min(), 0)
            error = np.abs(got - wanted).max()
            assert error <= share * span, f"{what} {name}: off by {error:.3g} in {span:.3g}"

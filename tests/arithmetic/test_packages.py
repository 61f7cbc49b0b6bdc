"""The model gives the simulator's bits for the compiler's own plans, with their views."""

import numpy as np
import pytest

from stream.test_packages import CHANNELS, Model


@pytest.mark.parametrize("seed", range(2))
def test_a_stream_of_convolutions(wavenn, sdk, on_model, tmp_path, seed):
    model, package, inputs = Model(seed), tmp_path / "package", tmp_path / "in.npz"
    x = model.add("Relu", model.conv("x", stride=1 + seed))
    x = model.add("Add", x, model.conv(model.add("Tanh", model.conv(x))))
    np.savez(inputs, x=model.random.normal(0, 1, (1, CHANNELS, 40)).astype(np.float32))
    flags = ["--stream-axis", "x:2", "--shape", f"x=1x{CHANNELS}x8", "--qualify", inputs]
    wavenn("compile", model.save(tmp_path / "model.onnx", x), "-o", package, *flags)
    found = []
    for env in None, on_model(package):
        command = ["run", package, "--inputs", inputs, "--outputs", tmp_path / "out.npz", "--force"]
        evidence = wavenn.json(*command, "--mode", "strict", env=env)["evidence"]
        assert ("neither an NPU nor" in evidence["device_report"]["driver_log"]) == bool(env)
        found.append(np.load(tmp_path / "out.npz")[x])
    np.testing.assert_array_equal(*found)

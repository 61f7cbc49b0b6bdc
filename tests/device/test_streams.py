"""A stream's state stays with a resident worker, and travels to a board that has none."""

import numpy as np

from stream.test_packages import CHANNELS, Model


def test_the_results_are_the_same_wherever_the_state_is(local_board, wave, tmp_path):
    model, inputs = Model(0), tmp_path / "in.npz"
    x = model.add("Conv", "x", model.weights(CHANNELS, CHANNELS, 1))
    x = model.add("Conv", x, model.weights(CHANNELS, CHANNELS, 7), pads=[6, 0])
    source = model.save(tmp_path / "model.onnx", x)
    np.savez(inputs, x=model.random.normal(0, 1, (1, CHANNELS, 12)).astype(np.float32))
    flags = ["--stream-axis", "x:2", "--shape", f"x=1x{CHANNELS}x4", "--qualify", inputs]
    local_board.start_phase()
    found = []
    for rig, kept in (local_board, 1), (wave, 0):
        package, outputs = tmp_path / f"package-{kept}", tmp_path / f"out-{kept}.npz"
        rig("compile", source, "-o", package, *flags)
        evidence = rig.json("run", package, "--inputs", inputs, "--outputs", outputs)["evidence"]
        assert (evidence["runs"], evidence["fallback_reason"]) == (3, None)
        assert evidence["states_on_device"] == kept and rig.state() == "READY"
        found.append((np.load(outputs)[x].tobytes(), evidence["outputs_sha256"]))
    assert found[0] == found[1]

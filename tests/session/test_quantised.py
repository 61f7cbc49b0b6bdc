"""The two gates of a quantised package."""

import shutil

import numpy as np
import pytest
from onnx import helper

from session import samples

pytestmark = pytest.mark.usefixtures("sdk")


def calibration(folder, shape=samples.SHAPE):
    folder.mkdir()
    for seed in range(10, 14):
        samples.npz(folder / f"{seed}.npz", x=samples.sample(seed, shape))
    return folder


@pytest.fixture(scope="module")
def original(wavenn, sdk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantised")
    flags = ["--precision", "u8", "--calibrate", calibration(folder / "seen")]
    wavenn("compile", samples.network(folder / "m.onnx"), "-o", folder / "p", *flags)
    return folder


@pytest.fixture
def package(original, tmp_path):
    return shutil.copytree(original / "p", tmp_path / "package")


def test_both_gates_pass_and_it_runs_in_strict_mode(wavenn, run, package, inputs):
    receipt = wavenn.json("qualify", package, "--inputs", inputs)["receipt"]
    assert [(check["gate"], check["passed"]) for check in receipt["checks"]] == [("one-step", True)]
    done = run(package, "--mode", "strict")
    answer = samples.expected(samples.sample())
    snr = 10 * np.log10(
        np.sum((answer - answer.mean()) ** 2) / np.sum((done.outputs["y"] - answer) ** 2)
    )
    assert receipt["task_gate"]["value"] == pytest.approx(snr, abs=0.01)
    assert snr > receipt["task_gate"]["minimum"] == 20
    assert (done.evidence["provider"], done.evidence["verified_runs"]) == ("npu", 1)


def test_an_exact_npu_does_not_excuse_a_lossy_quantisation(wavenn, run, package, tmp_path):
    loud = samples.npz(tmp_path / "loud.npz", x=samples.sample() * 10)
    result = wavenn.json("qualify", package, "--inputs", loud, "--layers", code=1)
    receipt = result["receipt"]
    assert receipt["checks"][0]["passed"] and not receipt["task_gate"]["passed"]
    assert receipt["blame"] == receipt["diagnosis"]["blame"] == "quantisation"
    assert "not qualified" in run(package, "--mode", "strict", code=1).stderr
    shown = wavenn("qualify", package, "--inputs", loud, "--layers", "--min-task-snr", 1).stdout
    assert "second" in shown and receipt["diagnosis"]["verdict"] in shown


def test_calibration_inputs_do_not_judge(wavenn, original, package, inputs, tmp_path):
    np.savez_compressed(tmp_path / "resaved.npz", x=samples.sample(10))
    for seen in (original / "seen", tmp_path / "resaved.npz"):
        assert "used to calibrate" in wavenn("qualify", package, "--inputs", seen, code=1).stderr
    receipt = wavenn.json("qualify", package, "--inputs", original / "seen", inputs)["receipt"]
    assert (len(receipt["inputs"]), receipt["task_gate"]["inputs"]) == (5, 1)


def test_a_detector_is_judged_by_its_decisions(wavenn, run, tmp_path):
    shape = (1, 80, 64)
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["scores"]),
        helper.make_node("Transpose", ["scores"], ["y"], perm=[0, 2, 1]),
    ]
    weights = {"w": samples.sample(2, (1, 80, 1)) + 0.02 * samples.sample(3, (2, 80, 1))}
    model = samples.save(tmp_path / "m.onnx", nodes, {"x": shape}, {"y": (1, 64, 2)}, weights)
    flags = ["--precision", "u8", "--calibrate", calibration(tmp_path / "seen", shape)]
    command = ["compile", model, "-o", tmp_path / "p", *flags]
    assert "decisions equal" in wavenn(*command, code=1).stderr
    wavenn(*command, "--min-agreement", 0.5)
    inputs = samples.npz(tmp_path / "x.npz", x=samples.sample(shape=shape))
    qualify = ["qualify", tmp_path / "p", "--inputs", inputs]
    assert "decisions equal" in wavenn(*qualify, code=1).stderr
    gate = wavenn.json(*qualify, "--min-agreement", 0.5)["receipt"]["task_gate"]
    ours, theirs = (run(path, inputs=inputs).outputs["y"] for path in (tmp_path / "p", model))
    clear = np.ptp(theirs, axis=2) > 0.1  # the others are ties
    assert gate["value"] == pytest.approx(np.mean((ours.argmax(2) == theirs.argmax(2))[clear]))
    assert gate["metric"] == "decisions" and gate["snr_db"] > 20


def test_a_classifier_is_judged_by_its_top_class(wavenn, tmp_path):
    shape = (1, 3, 4, 4)
    weights = {"w": samples.sample(2, (10, 3, 4, 4))}
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"])]
    model = samples.save(tmp_path / "m.onnx", nodes, {"x": shape}, {"y": (1, 10, 1, 1)}, weights)
    flags = ["--precision", "u8", "--calibrate", calibration(tmp_path / "seen", shape)]
    inputs = samples.npz(tmp_path / "x.npz", x=samples.sample(shape=shape))
    flags += ["--task", "classify", "--qualify", inputs]
    gate = wavenn.json("compile", model, "-o", tmp_path / "p", *flags)["receipt"]["task_gate"]
    assert (gate["metric"], gate["value"]) == ("top-1", 1)


@pytest.mark.parametrize("target", ["a311d", "imx8mp", "stm32mp25"])
def test_an_eight_bit_chip_asks_for_calibration(wavenn, original, inputs, tmp_path, target):
    command = ["compile", original / "m.onnx", "-o", tmp_path / "p", "--target", target]
    assert f"--target {target} --calibrate" in wavenn(*command, code=1).stderr
    flags = ["--calibrate", original / "seen", "--qualify", inputs]
    result = wavenn.json(*command, *flags)
    assert (result["target"], result["qualified"], result["engines"]["SH"]) == (target, True, 0)


def test_a_chain_of_both_widths_qualifies(wavenn, original, inputs, tmp_path):
    nodes, values = [], ["x", *(f"r{i}" for i in range(7)), "y"]
    for i in range(8):
        nodes.append(helper.make_node("Conv", [values[i], f"w{i}"], [f"c{i}"], pads=[0, 1, 0, 1]))
        nodes.append(helper.make_node("Relu", [f"c{i}"], [values[i + 1]]))
    weights = {f"w{i}": samples.weights(i) for i in range(8)}
    model = samples.save(
        tmp_path / "m.onnx", nodes, {"x": samples.SHAPE}, {"y": samples.SHAPE}, weights
    )
    flags = ["--precision", "mixed", "--budget", 35, "--calibrate", original / "seen"]
    result = wavenn.json("compile", model, "-o", tmp_path / "p", *flags, "--qualify", inputs)
    assert 0 < len(result["quantisation"]["wide_layers"]) < 8
    assert result["receipt"]["checks"][0]["exact_fraction"] > 0.98

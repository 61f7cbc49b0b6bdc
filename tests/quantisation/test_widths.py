"""The mix of 8 and 16 bits, and import's verdict on what it has made."""

import numpy as np
import pytest

import wavenn as library
from quantisation import models
from quantisation.models import Sketch

SHAPE = (1, 8, 12, 12)


@pytest.fixture
def sensitive(tmp_path):
    return models.small_differences(tmp_path / "sensitive.onnx")


def record_of(package):
    return models.quantisation_of(package)["record"]


def test_only_the_sensitive_layer_gets_sixteen_bits(quantise, sensitive, ratio):
    package = quantise(sensitive, SHAPE, "--budget", 26, precision="mixed")
    assert record_of(package)["wide_layers"] == ["lower"]
    assert ratio(package, sensitive) > 25
    package = quantise(sensitive, SHAPE, "--budget", 55, precision="mixed")
    record = record_of(package)
    assert len(record["wide_layers"] + record["float_layers"]) == 5 and record["snr_db"] > 50


def test_a_value_that_sixteen_bits_do_not_hold_stays_float(wavenn, answer, tmp_path):
    """A barometer beside an accelerometer, which the model itself normalises."""
    net = Sketch(SHAPE)
    mean = np.float32([101325] + [0] * 7).reshape(8, 1, 1)
    y = net.conv(net.node("Sub", "x", mean, name="centre"), net.weights(8, 8, 3), name="first")
    net.conv(net.node("Relu", y), net.weights(8, 8, 1), name="last")
    model = net.save(tmp_path / "m.onnx")
    *seen, unseen = (models.sample(SHAPE, seed) + mean for seed in range(9))
    for number, x in enumerate(seen):
        np.savez(tmp_path / f"{number}.npz", x=x)
    flags = ["-o", tmp_path / "p", "--target", "imx8mp", "--calibrate", *tmp_path.glob("*.npz")]
    refusal = wavenn("import", model, *flags, "--precision", "i16", code=1).stderr
    assert "`--precision mixed` leaves them float" in refusal
    assert "stay float" in wavenn("import", model, *flags).stderr
    assert record_of(tmp_path / "p")["float_layers"] == ["centre"]
    assert models.snr(answer(tmp_path / "p", unseen), models.peer_answer(model, unseen)) > 28


def test_a_budget_does_not_lower_the_gate(quantise, sensitive):
    low = ["--budget", 3]
    assert record_of(quantise(sensitive, SHAPE, *low, precision="mixed"))["wide_layers"]
    lossy = quantise(sensitive, SHAPE, *low, "--min-task-snr", 3, precision="mixed")
    assert not record_of(lossy)["wide_layers"]


@pytest.mark.parametrize("target", models.CHIPS)
def test_a_mix_runs_whole_on_the_npu(wavenn, sdk, quantise, sensitive, ratio, tmp_path, target):
    precision = "mixed" if target == "wave" else None
    package = quantise(sensitive, SHAPE, "--target", target, precision=precision, command="compile")
    assert "lower" in record_of(package)["wide_layers"]
    assert ratio(package, sensitive) > 28
    wavenn("qualify", package, "--inputs", models.samples(tmp_path / "unseen", SHAPE, [1]))
    result = wavenn.json("inspect", package)
    assert result["precision"] == "mixed" and result["partitions"] == 1
    assert {node["engine"] for node in result["nodes"] if node["op"] == "Conv"} == {"NN"}
    assert result["engines"]["SH"] == 0


@pytest.mark.parametrize("target", models.CHIPS)
@pytest.mark.parametrize("precision", ["u8", "i16"])
def test_a_deep_sum_costs_by_its_elements(wavenn, sdk, quantise, tmp_path, target, precision):
    """The same elements as 1,024 channels and as 256, in a ResNet's block."""
    cycles = {}
    for channels, side in [(256, 8), (1024, 4)]:
        shape = (1, 16, side, side)
        net = Sketch(shape)
        skip = net.node("Relu", net.conv("x", net.weights(channels, 16, 1)))
        y = net.conv(net.conv(skip, net.weights(16, channels, 1)), net.weights(channels, 16, 1))
        net.conv(net.node("Relu", net.node("Add", y, skip)), net.weights(16, channels, 1))
        model = net.save(tmp_path / "m.onnx")
        package = quantise(model, shape, "--target", target, precision=precision, command="compile")
        cycles[channels] = wavenn.json("inspect", package)["cycles"]
    wavenn("qualify", package, "--inputs", models.samples(tmp_path / "unseen", shape, [9]))
    assert cycles[1024] < 2.5 * cycles[256]  # with four times the weights, and two copies


def test_a_robust_model_stays_in_eight_bits(quantise, tmp_path):
    net = Sketch(SHAPE)
    net.conv(net.node("Relu", net.conv("x", net.weights(8, 8, 3))), net.weights(8, 8, 1))
    package = quantise(net.save(tmp_path / "m.onnx"), SHAPE, "--target", "imx8mp", precision=None)
    scales = models.parameters_of(package, "quantise")["scales"]
    assert {item["type"] for item in scales} == {"uint8"}


@pytest.mark.parametrize("command", ["import", "compile"])
def test_a_lost_task_makes_no_package(wavenn, sdk, sensitive, tmp_path, command):
    seen = models.samples(tmp_path / "seen", SHAPE, range(8))
    flags = ["-o", tmp_path / "p", "--target", "imx8mp", "--precision", "u8", "--calibrate", seen]
    refusal = wavenn(command, sensitive, *flags, code=1).stderr
    assert "arises in 'raise' into 'lower'" in refusal and "leave out --precision" in refusal
    assert "'second'" not in refusal and not (tmp_path / "p").exists()
    wavenn(command, sensitive, *flags, "--min-task-snr", 5)
    record = record_of(tmp_path / "p")
    assert (record["calibration_inputs"], record["held_back"]) == (8, 2)
    assert record["task_gate"]["minimum"] == 5 and 5 < record["snr_db"] < 20


def test_only_a_command_that_writes_no_receipt_turns_the_gate_off(wavenn, sdk, sensitive, tmp_path):
    seen, package = models.samples(tmp_path / "seen", SHAPE, range(8)), tmp_path / "p"
    flags = ["--precision", "u8", "--calibrate", seen, "--min-agreement", 0]
    wavenn("compile", sensitive, "-o", package, *flags)
    unseen = ["--inputs", models.samples(tmp_path / "unseen", SHAPE, [9])]
    assert "--min-task-snr" in wavenn("qualify", package, *unseen, code=1).stderr
    wavenn("qualify", package, *unseen, "--min-agreement", 0, code=2)


def test_python_has_the_same_gate(sdk, sensitive, tmp_path, build, monkeypatch):
    monkeypatch.setenv("WAVENN_BUILD", str(build))
    options = {"target": "imx8mp", "calibration": [models.samples(tmp_path / "s", SHAPE, range(8))]}
    with pytest.raises(library.WavennError, match="leave out --precision"):
        library.compile(sensitive, tmp_path / "p", precision="u8", **options)
    library.compile(sensitive, tmp_path / "lossy", precision="u8", min_task_snr=5, **options)
    library.compile(sensitive, tmp_path / "mixed", **options)
    assert record_of(tmp_path / "lossy")["snr_db"] < 20 < record_of(tmp_path / "mixed")["snr_db"]


def test_the_verdict_is_on_inputs_that_set_no_range(wavenn, tmp_path):
    """Of four inputs the third strongest is held back. It alone excites the second filter."""
    net = Sketch(SHAPE)
    y = net.node(
        "Conv", "x", np.float32([1, 0, 0, 0, 0, 0, 0, 0, 0] + [40] + [0] * 6).reshape(2, 8, 1, 1)
    )
    net.node("Conv", net.node("Relu", y), np.ones((1, 2, 1, 1)))
    model = net.save(tmp_path / "m.onnx")
    for name, channel, peak in [("a", 0, 4), ("b", 0, 3), ("c", 1, 2), ("d", 0, 1)]:
        x = np.zeros(SHAPE, np.float32)
        x[0, channel] = np.linspace(0, peak, 144).reshape(12, 12)
        np.savez(tmp_path / f"{name}.npz", x=x)
    flags = ["-o", tmp_path / "p", "--target", "imx8mp", "--calibrate"]
    inputs = sorted(tmp_path.glob("*.npz"))
    assert "calibrate on more inputs" in wavenn("import", model, *flags, *inputs, code=1).stderr
    wavenn("import", model, *flags, *inputs[:3])
    assert record_of(tmp_path / "p")["held_back"] == 0


def test_copies_count_once_and_constants_are_refused(wavenn, sensitive, tmp_path):
    def calibrate(x, code):
        for number in range(8):
            np.savez(tmp_path / f"{number}.npz", x=x * np.float32(1 if x.any() else (-1) ** number))
        flags = ["-o", tmp_path / "p", "--target", "imx8mp", "--calibrate", *tmp_path.glob("*.npz")]
        return wavenn("import", sensitive, *flags, code=code).stderr

    assert "one number throughout" in calibrate(np.zeros(SHAPE, np.float32), 1)
    assert "none is held back" in calibrate(models.sample(SHAPE, 1), 0)

"""No ruined package qualifies, and nothing harmless stops a right one."""

import functools
import re
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper

from quantisation import models
from quantisation.models import Sketch
from session import samples

pytestmark = pytest.mark.usefixtures("sdk")
SHAPE = (1, 3, 8, 8)
RUINS = [
    "dead channel",
    "swapped classes",
    "lost clamp",
    "faint output",
    "wrong sign",
    "shifted zero point",
    "transposed kernel",
    "scores drowned beside boxes",
    "lost bias",
    "wrong activation",
    "one wrong weight",
]


def detector(path, precision, ruin=None):
    """Boxes in hundreds beside logits in hundredths. Its table lets the NPU be steps off."""
    net = Sketch(SHAPE)
    first, second = net.weights(8, 3, 3), net.weights(8, 8, 1)
    boxes, logits = 100 * net.weights(4, 8, 1), 0.004 * net.weights(8, 8, 1)
    bias = 0.003 * net.random.standard_normal(8)
    match ruin:
        case "dead channel":
            logits[5], bias[5] = 0, 0
        case "swapped classes":
            logits[[2, 3]], bias[[2, 3]] = logits[[3, 2]], bias[[3, 2]]
        case "faint output":
            logits, bias = 0.7 * logits, 0.7 * bias
        case "wrong sign":
            logits[6], bias[6] = -logits[6], -bias[6]
        case "shifted zero point":
            bias += 0.001
        case "transposed kernel":
            first = first.swapaxes(2, 3)
        case "scores drowned beside boxes":
            logits = np.rint(logits / 0.005) * 0.005
        case "lost bias":
            bias *= 0
        case "one wrong weight":
            second[1, 2] += 0.5

    def rounded(x, scale, zero=128):
        return x if precision == "fp16" else net.rounded(x, scale, zero, np.uint8)

    def layer(x, weights, bias):
        if precision == "fp16":
            return net.conv(x, weights, bias)
        stored, _ = net.stored(weights, np.uint8)
        return net.node("Conv", x, stored, bias, pads=[weights.shape[2] // 2] * 4)

    y = rounded(layer(rounded("x", 0.03), first, np.zeros(8)), 0.04)
    gate = net.node("Tanh" if ruin == "wrong activation" else "Sigmoid", y)
    y = rounded(net.node("Mul", y, gate), 0.02, 20)
    y = rounded(layer(y, second, np.zeros(8)), 0.04)
    y = rounded(net.node("Clip", y, -1, 4 if ruin == "lost clamp" else 1), 0.02, 60)
    parts = rounded(layer(y, boxes, np.zeros(4)), 3), rounded(layer(y, logits, bias), 2e-4)
    net.node("Concat", *parts, axis=1)
    return net.save(path)


@pytest.fixture(scope="module")
def compiled(wavenn, sdk, tmp_path_factory):
    @functools.cache
    def call(precision, ruin=None, task=None):
        folder = tmp_path_factory.mktemp("detector")
        model = detector(folder / "m.onnx", precision, ruin)
        wavenn("compile", model, "-o", folder / "p", *(["--task", task] if task else []))
        return folder / "p"

    return call


@pytest.fixture
def photo(tmp_path):
    return samples.npz(tmp_path / "photo.npz", x=samples.sample(shape=SHAPE))


@pytest.mark.parametrize("task", [None, "segment"])
@pytest.mark.parametrize("precision", ["fp16", "u8"])
def test_the_sound_package_qualifies(wavenn, compiled, photo, tmp_path, precision, task):
    package = shutil.copytree(compiled(precision, None, task), tmp_path / "p")
    wavenn("qualify", package, "--inputs", photo)
    assert not wavenn.json("inspect", package)["weaker_gates"]


@pytest.mark.parametrize("ruin", RUINS)
@pytest.mark.parametrize("precision", ["fp16", "u8"])
def test_no_ruined_package_qualifies(wavenn, compiled, photo, tmp_path, precision, ruin):
    for task in (None, "segment"):
        package = shutil.copytree(compiled(precision, None, task), tmp_path / str(task))
        samples.swap_nbg_and_reseal(package, compiled(precision, ruin))
        receipt = wavenn.json("qualify", package, "--inputs", photo, code=1)["receipt"]
        assert receipt["blame"] == "npu" and "of layer 'conv" in receipt["failure"]


def test_a_run_has_the_gates_of_its_receipt(wavenn, run, compiled, photo, tmp_path):
    package = shutil.copytree(compiled("fp16", None, None), tmp_path / "p")
    wavenn("qualify", package, "--inputs", photo)
    small = samples.npz(tmp_path / "small.npz", x=0.01 * samples.sample(shape=SHAPE))
    seal = samples.swap_nbg_and_reseal(package, compiled("fp16", "dead channel"))
    samples.reseal(samples.only(package, "receipt.json"), build_seal=seal)
    assert "NPU's result is wrong" in run(package, "--mode", "strict", inputs=small, code=19).stderr
    samples.reseal(samples.only(package, "receipt.json"), gates=None)
    assert run(package, "--mode", "strict", inputs=small).evidence["verified_runs"] == 1
    assert "weaker gates" in wavenn("inspect", package).stdout


@pytest.fixture
def qualify(wavenn, tmp_path):
    """Compiles a sketch, and gives the receipt for one sample."""

    def call(net, *flags, code=0, **options):
        wavenn("compile", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p", "--force")
        inputs = samples.npz(tmp_path / "x.npz", x=models.sample(net.shape, 1))
        command = ["qualify", tmp_path / "p", "--inputs", inputs, *flags]
        return wavenn.json(*command, code=code, **options)["receipt"]

    return call


def two_layers(inner, outer, bias=0):
    net = Sketch((1, 8, 8, 8))
    y = net.conv("x", inner * net.weights(8, 8, 1), np.zeros(8), name="inner")
    net.conv(net.node("Relu", y), outer * net.weights(8, 8, 1), np.full(8, bias), name="outer")
    return net


@pytest.mark.parametrize(
    ("gains", "layer", "cause"),
    [
        ((1e-7, 1e5), "inner", "too faint"),
        ((3e4, 1e-4), "inner", "overflows"),
        ((1, 1, 8000), "outer", "finer differences"),
    ],
)
def test_what_fp16_cannot_hold_is_named(qualify, gains, layer, cause):
    receipt = qualify(two_layers(*gains), code=1)
    assert receipt["blame"] == "rounding" and "--min-snr" not in receipt["failure"]
    assert f"layer '{layer}', whose" in receipt["failure"] and cause in receipt["failure"]


def test_a_faint_layer_stays_scaled_up_where_the_next_can_undo_that(qualify):
    (check,) = qualify(two_layers(1e-4, 100))["checks"]
    assert check["snr_db"] > 40


def test_the_diagnosis_does_not_blame_an_overflow_on_the_npu(qualify):
    found = qualify(two_layers(3e4, 1e-4), "--layers", code=1)["diagnosis"]
    assert (found["blame"], found["layer"]) == ("rounding", "inner")
    assert "npu" not in [layer["blame"] for layer in found["layers"]]


@pytest.mark.parametrize(("gain", "gate"), [(0.005, "fp16"), (2000, "rounding")])
def test_a_right_output_qualifies_at_any_size(qualify, gain, gate):
    (check,) = qualify(two_layers(1, gain))["checks"]
    assert (check["gate"], check["idle"]) == (gate, False) and check["group_snr_db"] > 40


def test_a_quiet_input_stops_nothing_once_the_range_is_known(wavenn, run, tmp_path):
    net, package = two_layers(1, 1), tmp_path / "p"
    loud = samples.npz(tmp_path / "loud.npz", x=models.sample(net.shape, 1))
    quiet = samples.npz(tmp_path / "quiet.npz", x=5e-5 * models.sample(net.shape, 2))
    wavenn("compile", net.save(tmp_path / "m.onnx"), "-o", package)
    assert "too faint" in wavenn("qualify", package, "--inputs", quiet, code=1).stderr
    wavenn("qualify", package)
    assert "too faint" in run(package, "--mode", "strict", inputs=quiet, code=1).stderr
    wavenn("qualify", package, "--inputs", loud, quiet)
    assert run(package, "--mode", "strict", inputs=quiet).evidence["verified_runs"] == 1


def test_scores_that_never_fire_stop_nothing(wavenn, tmp_path):
    net = Sketch((1, 8, 8, 8))
    boxes = net.conv("x", net.weights(4, 8, 1))
    net.node("Sigmoid", net.conv("x", net.weights(8, 8, 1), np.full(8, -14)), name="scores")
    constants = {item.name: numpy_helper.to_array(item) for item in net.constants}
    outputs = {boxes: None, "scores": None}
    model = samples.save(tmp_path / "m.onnx", net.nodes, {"x": net.shape}, outputs, constants)
    inputs = samples.npz(tmp_path / "x.npz", x=models.sample(net.shape, 1))
    result = wavenn.json("compile", model, "-o", tmp_path / "p", "--qualify", inputs)
    idle = {check["name"]: check["idle"] for check in result["receipt"]["checks"]}
    assert idle == {boxes: False, "scores": True}


@pytest.mark.parametrize("tail", [None, "Softmax"])
@pytest.mark.parametrize("level", [-1e4, -1e9, np.finfo(np.float32).min, -np.inf])
def test_a_mask_stops_nothing(qualify, level, tail):
    net = Sketch((1, 12, 16))
    y = net.node("MatMul", "x", 0.4 * net.random.standard_normal((16, 12)))
    y = net.node("Add", y, np.triu(np.full((1, 12, 12), level), 1))
    if tail:
        net.node(tail, y)
    assert min(check["group_snr_db"] for check in qualify(net)["checks"]) > 50


def test_a_mask_may_be_an_input(wavenn, run, tmp_path):
    net, mask = Sketch((1, 12, 16)), np.triu(np.full((1, 12, 12), -1e9, np.float32), 1)
    y = net.node("MatMul", "x", 0.4 * net.random.standard_normal((16, 12)))
    net.node("Softmax", net.node("Add", y, "mask"), name="y")
    constants = {item.name: numpy_helper.to_array(item) for item in net.constants}
    ports = {"x": net.shape, "mask": mask.shape}, {"y": None}
    model = samples.save(tmp_path / "m.onnx", net.nodes, *ports, constants)
    inputs = samples.npz(tmp_path / "x.npz", x=models.sample(net.shape, 1), mask=mask)
    wavenn("compile", model, "-o", tmp_path / "p", "--qualify", inputs)
    shares = run(tmp_path / "p", "--mode", "strict", inputs=inputs).outputs["y"]
    assert np.array_equal(shares == 0, mask < 0)


def test_a_tie_that_onnx_runtime_breaks_otherwise_stops_nothing(qualify):
    net = Sketch((1, 2, 4, 40))
    sizes = net.constant([1, 2, 4, 24], np.int64)
    rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    net.node("Resize", net.conv("x", net.weights(2, 2, 1)), "", "", sizes, **rule)
    library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
    peer = qualify(net, env={"WAVENN_ONNXRUNTIME": library})["engines"]["onnxruntime"]
    assert peer["agrees"] and peer["misses"]


def test_a_deep_eight_bit_silu_network_qualifies(wavenn, run, tmp_path):
    net, y = Sketch((1, 16, 8, 8)), "x"
    for _ in range(16):
        y = net.conv(y, 1.15 * net.weights(16, 16, 3))
        y = net.node("Mul", y, net.node("Sigmoid", y))
    net.conv(y, net.weights(8, 16, 1))
    seen = models.samples(tmp_path / "seen", net.shape, range(100, 116))
    unseen = samples.npz(tmp_path / "unseen.npz", x=models.sample(net.shape, 1))
    flags = ["--target", "imx8mp", "--precision", "u8", "--calibrate", seen, "--qualify", unseen]
    wavenn("compile", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p", *flags)
    assert run(tmp_path / "p", "--mode", "strict", inputs=unseen).evidence["verified_runs"] == 1


def test_the_drivers_own_add_may_be_a_step_off(wavenn, tmp_path):
    """A convolution enlarges that step, as it would any other rounding."""
    net = Sketch((1, 4, 8, 8))
    steps = net.constant(net.random.integers(0, 256, net.shape), np.uint8)
    places = net.node("DequantizeLinear", steps, 0.0212, net.constant(115, np.uint8))
    y = net.node("Add", net.rounded("x", 0.0156, 127, np.uint8), places)
    y = net.rounded(y, 0.0339, 119, np.uint8)
    net.rounded(net.quantised_conv(y, 0.0339, net.weights(4, 4, 3), np.uint8), 0.01, 0, np.uint8)
    wavenn("compile", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p")
    (check,) = wavenn.json("qualify", tmp_path / "p")["receipt"]["checks"]
    assert check["gate"] == "rounding"


def test_the_manual_has_every_threshold():
    root = Path(__file__).parents[2]
    header, manual = (root / name for name in ("src/session/thresholds.h", "docs/gates.md"))
    defined = re.findall(r"#define WN_(\w+) \(?(-?\d[^\s)]*)", header.read_text())
    listed = re.findall(r"^\| `([A-Z_]+)` \| (\S+) \|", manual.read_text(), re.MULTILINE)
    assert dict(listed) == {name: value.removesuffix(".0") for name, value in defined}

"""Gates, recurrent layers, norms and attention as one NBG on the Wave, beside ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper

from npu.networks import NETWORKS, Net, encoder, magnitude, norm, pair, softmax
from operators.running import run, run_peer


def decibels(actual, expected):
    error = np.sum((actual.astype(np.float64) - expected) ** 2)
    return 10 * np.log10(np.sum(expected.astype(np.float64) ** 2) / max(error, 1e-300))


@pytest.fixture
def whole(wavenn, sdk, tmp_path):
    """Compiles and qualifies a net, and gives a function from its input to both answers."""

    def make(net, *flags, typical=None):
        model, package = net.save(tmp_path / "net.onnx"), tmp_path / "net"
        np.savez(tmp_path / "typical.npz", x=typical_input(net) if typical is None else typical)
        qualify = ["--qualify", tmp_path / "typical.npz", "--force"]
        wavenn("compile", model, "-o", package, "--mode", "strict", *qualify, *flags)
        report = wavenn.json("inspect", package)
        assert (report["partitions"], report["engines"]["SH"]) == (1, 0)

        def answers(x):
            inputs = {"x": np.float32(x)}
            actual = run(wavenn, package, inputs, "strict", tmp_path, "--no-verify")
            return actual["y"], run_peer(model, inputs)["y"]

        return answers

    return make


def typical_input(net, seed=0):
    return np.random.default_rng(seed).standard_normal(net.shape, np.float32)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_is_one_nbg(whole, name):
    net = NETWORKS[name]()
    assert decibels(*whole(net)(typical_input(net, 1))) >= 50


def test_a_transformer_encoder_is_one_nbg(whole):
    net = encoder(32, 64, 4, 2)
    ratio = decibels(*whole(net)(typical_input(net, 1)))
    print(f"{ratio:.1f} dB")
    assert ratio >= 45


def test_a_product_needs_no_ranges(whole):
    net = pair("Mul", (200,), (200,))
    answers = whole(net)
    for sizes, least in [((1, 1), 60), ((0.002, 3000), 50), ((0.1, 0.1), 50), ((30, 30), 45)]:
        assert decibels(*answers(typical_input(net, 1) * np.repeat(sizes, 200))) >= least, sizes


def test_each_product_is_near_in_all_of_the_range_of_fp16(whole):
    random = np.random.default_rng(0)
    x = random.choice([-1, 1], 2000) * np.exp(random.uniform(-4, 5.4, 2000))
    actual, expected = whole(pair("Mul", (1000,), (1000,)))(x)
    assert np.abs(actual / expected - 1).max() < 0.03


def test_calibration_moves_the_best_precision_and_no_limit(whole, tmp_path):
    net = pair("Mul", (200,), (200,))
    x = typical_input(net, 1)
    np.savez(tmp_path / "loud.npz", x=30 * typical_input(net, 2))
    plain = decibels(*whole(net)(30 * x))
    calibrated = whole(net, "--calibrate", tmp_path / "loud.npz")
    assert decibels(*calibrated(30 * x)) >= max(plain + 6, 55)
    assert decibels(*calibrated(x)) >= 45


def test_calibration_is_refused_where_fp16_has_no_use_for_it(wavenn, tmp_path):
    net = Net((1, 8))
    net.dense("x", 8, 8)
    np.savez(tmp_path / "x.npz", x=typical_input(net))
    flags = ["-o", tmp_path / "net", "--calibrate", tmp_path / "x.npz"]
    done = wavenn("import", net.save(tmp_path / "net.onnx"), *flags, code=2)
    assert "--calibrate goes with --precision" in done.stderr


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        ("Mul", (300, -300)),
        ("Div", (0.01, 1e-6)),
        ("Div", (-5, 0)),
        ("Div", (300, -6e4)),
        ("Pow", (6e4, -0.1)),
    ],
)
def test_a_result_that_fp16_cannot_reach_is_an_error(whole, wavenn, tmp_path, op, operands):
    whole(pair(op, (4,), (4,)))
    np.savez(tmp_path / "far.npz", x=np.float32([1, 2, 3, operands[0], 1, 2, 3, operands[1]]))
    files = ["--inputs", tmp_path / "far.npz", "--outputs", tmp_path / "y.npz"]
    done = wavenn("run", tmp_path / "net", "--mode", "strict", "--no-verify", *files, code=19)
    assert "element 3 of the NPU's 'y' is not finite" in done.stderr


def test_a_product_does_not_hide_an_overflow_before_it(whole, wavenn, tmp_path):
    net = Net((1, 2, 8))
    large = net.node("Conv", "x", np.full((2, 2, 1), 100))
    net.node("Mul", large, net.node("Sigmoid", net.node("Mul", "x", -0.001)))
    whole(net)
    np.savez(tmp_path / "far.npz", x=np.full(net.shape, 500, np.float32))
    files = ["--inputs", tmp_path / "far.npz", "--outputs", tmp_path / "y.npz"]
    wavenn("run", tmp_path / "net", "--mode", "strict", "--no-verify", *files, code=19)


@pytest.mark.parametrize(
    "net", [norm("LayerNormalization", (5, 64), 64), norm("LpNormalization", (4, 24)), magnitude()]
)
def test_squares_under_a_root_are_right_at_any_size(whole, net):
    answers = whole(net)
    for size in (0.01, 0.2, 3, 23, 400):
        assert decibels(*answers(size * typical_input(net, 1))) >= 45, size


def test_a_softmax_takes_any_logits(whole):
    net = softmax((6, 50), 1)
    answers = whole(net)
    for size in (0.01, 4, 500):
        x = np.float16(size * typical_input(net, 1))
        assert decibels(*answers(x)) >= 45, size


def test_a_division_by_bare_squares_stays_on_the_cpu(wavenn, tmp_path):
    net = Net((4, 16))
    power = net.node("ReduceMean", net.node("Mul", "x", "x"), axes=[1])
    net.node("Div", "x", power, name="quotient")
    report = wavenn.json("inspect", net.save(tmp_path / "net.onnx"))
    assert "'quotient' (Div)" in report["strict_obstacle"]


@pytest.mark.parametrize("op", ["LpNormalization", "ReduceL2"])
def test_a_length_past_fp16_is_an_error(whole, wavenn, tmp_path, op):
    net = norm(op, (2, 400))
    whole(net)
    np.savez(tmp_path / "far.npz", x=np.full(net.shape, 4000, np.float32))
    files = ["--inputs", tmp_path / "far.npz", "--outputs", tmp_path / "y.npz"]
    wavenn("run", tmp_path / "net", "--mode", "strict", "--no-verify", *files, code=19)


def power_of_a_faint_base(net):
    base = net.node("Add", net.node("Relu", "x"), 1e-6)
    net.node("Pow", base, np.linspace(0.1, 0.5, 8), name="culprit")


def flat_power_of_squares(net):
    mean = net.node("ReduceMean", net.node("Mul", "x", "x"), axes=[1])
    net.node("Pow", mean, 0.02, name="culprit")


def mask_that_is_shown(net):
    net.node("Where", net.constant([1, 0] * 4, bool), net.node("Tanh", "x"), -1e9, name="culprit")


def long_softmax(net):
    shares = net.node("Softmax", net.dense("x", 8, 4096), name="culprit")
    net.node("ReduceSum", shares, net.ints(1))


def guarded_row_of_masks(net):
    scores = net.node("Add", net.node("MatMul", "x", net.normal(8, 8)), [[0], [-np.inf]])
    shares = net.node("Softmax", scores, name="culprit")
    net.node("Where", net.node("IsNaN", shares), 0, shares)


def vast_layer(net):
    net.node("MatMul", "x", net.normal(8, 16384), name="culprit")


@pytest.mark.parametrize(
    "build",
    [
        power_of_a_faint_base,
        flat_power_of_squares,
        mask_that_is_shown,
        long_softmax,
        guarded_row_of_masks,
        vast_layer,
    ],
)
def test_what_the_npu_would_get_wrong_stays_on_the_cpu(wavenn, tmp_path, build):
    net = Net((2, 8))
    build(net)
    report = wavenn.json("inspect", net.save(tmp_path / "net.onnx"))
    assert "'culprit'" in report["strict_obstacle"]
    assert "less time" not in report["strict_obstacle"]


def test_a_mask_of_ones_and_zeros_times_the_lowest_float(whole):
    net = Net((2, 4, 8))
    hidden = net.node("Sub", 1, net.part("x", 0, 1, 2))
    scores = net.node("Add", net.part("x", 0, 0, 1), net.node("Mul", hidden, np.finfo("f").min))
    net.dense(net.node("Softmax", scores), 8, 8)
    x = typical_input(net)
    x[1] = np.arange(8) < 5
    assert decibels(*whole(net, typical=x)(x)) >= 50


def test_a_padding_mask_of_booleans(wavenn, sdk, tmp_path):
    net = Net((4, 8))
    mask = net.node("Where", "padding", -np.inf, np.zeros(8))
    net.dense(net.node("Softmax", net.node("Add", "x", mask)), 8, 8)
    model = onnx.load(net.save(tmp_path / "net.onnx"))
    model.graph.input.append(helper.make_tensor_value_info("padding", onnx.TensorProto.BOOL, [8]))
    onnx.save(model, tmp_path / "net.onnx")
    inputs = {"x": typical_input(net), "padding": np.arange(8) > 4}
    np.savez(tmp_path / "x.npz", **inputs)
    flags = ["--mode", "strict", "--qualify", tmp_path / "x.npz"]
    wavenn("compile", tmp_path / "net.onnx", "-o", tmp_path / "net", *flags)
    actual = run(wavenn, tmp_path / "net", inputs, "strict", tmp_path)["y"]
    assert decibels(actual, run_peer(tmp_path / "net.onnx", inputs)["y"]) >= 50


def gated_layers(channels, side):
    net, x = Net((1, channels, side, side)), "x"
    for _ in range(2):
        x = net.conv(x, net.weights(channels, channels, 3))
        x = net.node("Mul", x, net.node("Sigmoid", net.node("GlobalAveragePool", x)))
    return net


def wide_recurrence():
    net = Net((1, 1, 256))
    weights = [net.normal(1, 768, 256, gain=0.06) for _ in range(2)]
    x = net.dense("x", 256, 256)
    net.node("GRU", x, *weights, "", "", "x", hidden_size=256, name="layer")
    return net


@pytest.mark.parametrize(
    ("net", "pays"), [(gated_layers(16, 12), True), (wide_recurrence(), False)]
)
def test_hybrid_mode_takes_the_faster_program(wavenn, sdk, tmp_path, net, pays):
    model = net.save(tmp_path / "net.onnx")
    hybrid = wavenn.json("compile", model, "-o", tmp_path / "hybrid")
    strict = wavenn.json("compile", model, "-o", tmp_path / "strict", "--mode", "strict")
    parts = hybrid["estimate"]
    assert parts.pop("total_us") == pytest.approx(sum(parts.values()))
    assert (parts["cpu_us"] == 0) == pays == (hybrid["strict_obstacle"] is None)
    if pays:
        assert hybrid["cycles"] == strict["cycles"]
    else:
        assert sum(parts.values()) < strict["estimate"]["total_us"]
        assert "`compile --mode strict` moves it" in hybrid["strict_obstacle"]
        assert "by estimate" in wavenn("inspect", tmp_path / "hybrid").stdout


def test_no_gate_is_given_the_logarithms_inside_a_product(wavenn, sdk, tmp_path):
    """One operand is ready a partition before the other, and has zeros."""
    net = gated_layers(48, 6)
    early = net.node("Relu", net.conv(net.nodes[-1].output[0], net.weights(48, 48, 3)))
    late = net.node("CumSum", early, net.constant(3, np.int64))
    net.conv(net.node("Mul", early, net.conv(late, net.weights(48, 48, 1))), net.weights(48, 48, 3))
    np.savez(tmp_path / "x.npz", x=typical_input(net))
    report = wavenn.json("compile", net.save(tmp_path / "net.onnx"), "-o", tmp_path / "net")
    assert {node["op"] for node in report["nodes"] if node["engine"] == "CPU"} == {"CumSum"}
    wavenn("qualify", tmp_path / "net", "--inputs", tmp_path / "x.npz", "--layers")
    receipt = wavenn.json("inspect", tmp_path / "net")["receipt"]
    assert {check["gate"] for check in receipt["checks"]} == {"fp16"}
    assert receipt["diagnosis"]["blame"] is None


def test_strict_mode_names_what_stops_it(wavenn, sdk, tmp_path):
    net = Net((1, 8, 16))
    net.node("Mul", net.node("CumSum", "x", net.constant(2, np.int64), name="running"), "x")
    model = net.save(tmp_path / "net.onnx")
    done = wavenn("compile", model, "-o", tmp_path / "net", "--mode", "strict", code=1)
    assert "'running' (CumSum)" in done.stderr

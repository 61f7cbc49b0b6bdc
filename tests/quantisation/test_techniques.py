"""Models that plain rounding ruins, each saved in 8 bits by one technique."""

import numpy as np
import pytest

from quantisation import models
from quantisation.models import Sketch

SHAPE = (1, 8, 12, 12)
CHIP = ["--target", "imx8mp"]


@pytest.fixture
def calibrate(wavenn, tmp_path):
    """Imports a sketch in 8 bits on the given inputs. Gives the model and the package."""

    def call(net, inputs, *flags):
        model, seen = net.save(tmp_path / "m.onnx"), tmp_path / "seen"
        seen.mkdir()
        for number, x in enumerate(inputs):
            np.savez(seen / f"{number}.npz", x=np.float32(x))
        flags = [*CHIP, "--precision", "u8", "--calibrate", seen, *flags]
        wavenn("import", model, "-o", tmp_path / "p", *flags)
        return model, tmp_path / "p"

    return call


def noise(shape=SHAPE, count=8):
    return [models.sample(shape, seed) for seed in range(100, 100 + count)]


def silu(net, x):
    return net.node("Mul", x, net.node("Sigmoid", x))


def test_weights_make_up_for_each_others_errors(calibrate, answer):
    """Each small weight is 0.4 of a step, and all meet nearly the same number."""
    net = Sketch((1, 64, 8, 8))
    weights = np.full((1, 64, 1, 1), 0.4 / 255)
    weights[0, 0] = 1
    net.node("Conv", net.node("Relu", "x"), weights)

    def alike(seed):
        x = models.sample(net.shape, seed)
        x[:, 1:] = 3 + x[:, 1:2] + 0.05 * x[:, 1:]
        return x

    model, package = calibrate(net, map(alike, range(100, 108)))
    x = alike(1)
    rounded_to_nearest = np.maximum(x[:, :1], 0) + 63 * 3 * 0.4 / 255
    expected = models.peer_answer(model, x)
    assert models.snr(answer(package, x), expected) > models.snr(rounded_to_nearest, expected) + 12


def test_the_bias_takes_the_mean_error_of_the_weights(calibrate, answer):
    """The weights of the constant channels are below half a step, so their sum would be lost."""
    net = Sketch((1, 64, 8, 8))
    weights = np.full((1, 64, 1, 1), 0.3 / 255)
    weights[0, 0] = 1
    net.node("Conv", "x", weights)
    inputs = [np.where(np.arange(64)[:, None, None], 4, x) for x in noise(net.shape, 9)]
    model, package = calibrate(net, inputs[1:])
    assert np.mean(answer(package, inputs[0]) - models.peer_answer(model, inputs[0])) == (
        pytest.approx(0, abs=0.02)
    )


def test_errors_do_not_grow_through_layers_that_forget_them(calibrate, answer):
    """In each layer the winner of a pair of channels is restored, and the loser is silenced."""
    net, y = Sketch((1, 4, 12, 12)), "x"
    for _ in range(16):
        weights = np.kron(np.diag(net.random.uniform(0.9, 1.1, 2)), [[0.4, -3], [-3, 0.4]])
        y = silu(net, net.conv(y, weights[:, :, None, None], np.full(4, 1.2)))
    inputs = []
    for x in noise(net.shape, 9):
        wins = np.repeat(x[:, ::2] > 0, 2, axis=1) ^ np.bool_([0, 1, 0, 1])[:, None, None]
        inputs.append(np.float32(wins * (2 + 0.1 * x)))
    model, package = calibrate(net, inputs[1:])
    assert models.snr(answer(package, inputs[0]), models.peer_answer(model, inputs[0])) > 30


def uneven_block(net, activation, gated):
    """An inverted residual, a third of whose channels are a hundredth of the others."""
    gains = np.where(np.arange(24) % 3 == 1, 0.01, 1)[:, None, None, None]
    y = activation(net, net.conv("x", net.weights(24, 8, 1) * gains, np.zeros(24)))
    y = activation(net, net.conv(y, net.weights(24, 1, 3) / np.sqrt(gains), np.zeros(24), group=24))
    if gated:
        squeezed = net.conv(net.node("ReduceMean", y, axes=[2, 3]), net.weights(4, 24, 1))
        gate = net.conv(net.node("Relu", squeezed), net.weights(24, 4, 1), np.linspace(-1, 2, 24))
        y = net.node("Mul", y, net.node("HardSigmoid", gate))
    net.conv(y, net.weights(8, 24, 1) / np.sqrt(gains).reshape(1, 24, 1, 1))


@pytest.mark.parametrize("gated", [False, True])
@pytest.mark.parametrize("activation", [silu, lambda net, x: net.node("HardSwish", x)])
def test_bands_cross_what_no_factor_can(wavenn, sdk, quantise, ratio, tmp_path, activation, gated):
    net = Sketch(SHAPE)
    uneven_block(net, activation, gated)
    model = net.save(tmp_path / "m.onnx")
    plain = quantise(model, SHAPE, *CHIP, "--equalise", "weights", "--min-task-snr", 0.1)
    package = quantise(model, SHAPE, *CHIP, command="compile")
    assert models.parameters_of(package, "band_channels")["strands"][0]["channels"][0] == 8
    assert ratio(package, model) > max(ratio(plain, model) + 10, 26)
    wavenn("qualify", package, "--inputs", models.samples(tmp_path / "unseen", SHAPE, [1]))


def test_equalisation_crosses_a_gate(quantise, ratio, tmp_path):
    net = Sketch(SHAPE)
    uneven_block(net, lambda net, x: net.node("Relu", x), gated=True)
    model = net.save(tmp_path / "m.onnx")
    package = quantise(model, SHAPE, *CHIP, "--equalise", "weights")
    regions = models.parameters_of(package, "equalise")["regions"]
    assert [len(region["factors"]) for region in regions].count(24) == 2
    assert ratio(package, model) > 28


def head(net, x):
    """Four channels in pixels, and then eight logits."""
    weights = net.weights(12, 8, 1)
    weights[:4] *= 200
    return net.conv(x, weights)


def ends_with_the_convolution(net):
    net.node("Reshape", head(net, "x"), net.constant([1, 12, -1], np.int64))


def is_parted_after_two_levels_are_joined(net):
    shape, sizes = net.constant([1, 12, -1], np.int64), net.constant([4, 8], np.int64)
    small = net.node("MaxPool", "x", kernel_shape=[2, 2], strides=[2, 2])
    levels = [net.node("Reshape", head(net, x), shape) for x in ("x", small)]
    boxes = net.node("Split", net.node("Concat", *levels, axis=2), sizes, axis=1)
    net.nodes[-1].output.append("logits")
    net.node("Concat", boxes, net.node("Sigmoid", "logits"), axis=1)


def is_sliced_after_a_transpose(net):
    rows = net.node("Transpose", head(net, "x"), perm=[0, 2, 3, 1])
    cuts = [[net.constant([n], np.int64) for n in (*ends, 3)] for ends in ((0, 4), (4, 12))]
    boxes, logits = (net.node("Slice", rows, *cut) for cut in cuts)
    both = net.node("Concat", boxes, net.node("Sigmoid", logits), axis=3)
    net.node("Transpose", both, perm=[0, 3, 1, 2])


@pytest.mark.parametrize(
    "build",
    [ends_with_the_convolution, is_parted_after_two_levels_are_joined, is_sliced_after_a_transpose],
)
def test_scores_survive_beside_boxes(calibrate, answer, build):
    net = Sketch(SHAPE)
    build(net)
    model, package = calibrate(net, noise())
    x = models.sample(SHAPE, 1)
    actual, expected = answer(package, x), models.peer_answer(model, x)
    assert models.snr(actual[:, :4], expected[:, :4]) > 30
    assert models.snr(actual[:, 4:], expected[:, 4:]) > 30


@pytest.mark.parametrize("function", ["Sigmoid", "HardSigmoid"])
def test_a_score_that_calibration_saw_low_can_be_high(calibrate, answer, function):
    net = Sketch(SHAPE)
    net.node(function, net.conv("x", np.full((1, 8, 1, 1), 1.5), np.float32([-22])))
    _, package = calibrate(net, [x.clip(-2.5, 2.5) for x in noise()], "--ranges", "minmax")
    assert answer(package, np.full(SHAPE, 2.4, np.float32)).min() > 0.98


def test_a_range_ends_where_its_function_levels_off(calibrate):
    net = Sketch(SHAPE)
    y = net.conv("x", 10 * net.weights(8, 8, 1), np.full(8, -20), name="before")
    net.conv(net.node("HardSwish", y), net.weights(8, 8, 1))
    _, package = calibrate(net, noise(), "--equalise", "none")
    scales = models.parameters_of(package, "quantise")["scales"]
    (found,) = [item for item in scales if item["name"] == "before"]
    assert -found["zero_point"] * found["scale"] == pytest.approx(-3, abs=0.3)


@pytest.mark.parametrize("level", [-1e4, -1e9])
@pytest.mark.parametrize("rows", [1, 6], ids=["classes", "causal"])
def test_a_mask_takes_nothing_from_the_other_scores(calibrate, answer, level, rows):
    net = Sketch((1, rows, 16))
    scores = net.node("MatMul", "x", 0.5 * net.random.standard_normal((16, 10)))
    net.node("Softmax", net.node("Add", scores, np.triu(np.full((rows, 10), level), 4)))
    model, package = calibrate(net, noise(net.shape, 48))
    x = models.sample(net.shape, 1)
    assert np.abs(answer(package, x) - models.peer_answer(model, x)).max() < 0.05


def test_a_range_that_few_numbers_show_gets_room(calibrate):
    net = Sketch((1, 4, 1, 1))
    net.conv("x", net.weights(4, 4, 1))
    _, package = calibrate(net, [np.reshape([-1, 1, 0.5, -0.3], net.shape)])
    (x,) = (s for s in models.parameters_of(package, "quantise")["scales"] if s["name"] == "x")
    assert 255 * x["scale"] == pytest.approx(4, rel=0.02)


def test_a_gate_that_the_host_reads_is_not_rounded(calibrate):
    net = Sketch(SHAPE)
    y = net.conv("x", net.weights(8, 8, 1))
    gate = net.node("Sigmoid", net.conv("x", net.weights(8, 8, 1), name="logits"), name="gate")
    net.conv(net.node("MatMul", y, gate), net.weights(8, 8, 1))
    _, package = calibrate(net, noise())
    rounded = {scale["name"] for scale in models.parameters_of(package, "quantise")["scales"]}
    assert "logits" in rounded and "gate" not in rounded


@pytest.mark.parametrize("count", [8, 32])
def test_equalisation_brings_no_channel_to_a_relu6s_bound(wavenn, answer, tmp_path, count):
    """On a few inputs of one pixel, some channels happen to be faint or shut."""
    net, y = Sketch((1, 32, 1, 1)), "x"
    gains = np.geomspace(0.02, 3, 32).reshape(32, 1, 1, 1)
    for _ in range(2):
        y = net.node("Clip", net.conv(y, gains * net.weights(32, 32, 1)), 0, 6)
    net.conv(y, net.weights(32, 32, 1))
    model, seen = (
        net.save(tmp_path / "m.onnx"),
        models.samples(tmp_path / "s", net.shape, range(count)),
    )
    flags = ["--precision", "i16", "--equalise", "activations", "--calibrate", seen]
    wavenn("import", model, "-o", tmp_path / "p", *flags)
    for x in noise(net.shape, 16):
        assert models.snr(answer(tmp_path / "p", x), models.peer_answer(model, x)) > 50


def test_the_boxes_of_many_anchors_are_parted_from_their_scores(calibrate, answer):
    net, gains = Sketch(SHAPE), np.tile([100, 100, 1, 1], 9)
    net.conv("x", gains.reshape(-1, 1, 1, 1) * net.weights(36, 8, 1))
    model, package = calibrate(net, noise())
    x, scores = models.sample(SHAPE, 1), gains == 1
    assert models.snr(answer(package, x)[:, scores], models.peer_answer(model, x)[:, scores]) > 30


def test_an_output_may_hold_minus_infinity(calibrate, answer):
    net = Sketch(SHAPE)
    net.node("Add", net.conv("x", net.weights(4, 8, 1)), np.reshape([0, 0, 0, -np.inf], (4, 1, 1)))
    model, package = calibrate(net, noise())
    x = models.sample(SHAPE, 1)
    ours, theirs = answer(package, x), models.peer_answer(model, x)
    assert models.snr(ours[:, :3], theirs[:, :3]) > 30 and np.all(ours[:, 3] < -5000)

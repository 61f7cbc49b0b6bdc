"""Quantised models run on the NPU in the forms in which they are exported."""

import numpy as np
import onnxruntime
import pytest
from onnxruntime import quantization

from quantisation import models
from quantisation.exports import SHAPE, Export, ratio_on_the_npu

X = models.sample(SHAPE, 1)


def on_chips(forms):
    """Each form on one chip in every run, and on the others by `make test-slow`."""
    return pytest.mark.parametrize(
        ("form", "target"),
        [
            pytest.param(form, chip, marks=() if chip == quick else pytest.mark.slow)
            for form, quick in forms.items()
            for chip in models.CHIPS
        ],
    )


# Quantisation-aware training.


def separable_block(net, x):
    y = net.fake(net.node("Clip", net.norm(net.layer(x, inputs=1, group=8)), 0, 6), 6)
    return net.fake(net.norm(net.layer(y, taps=1, axis=None)))


def odd_gains(net, x):
    gains = [1, -1, 0, -0.7, 1e-9, -1e-12, 0.9, 1.1]
    return net.fake(net.norm(net.layer(x), gains=gains))


def unsigned_odd_gains(net, _):
    net.kind = np.uint8
    weights, _ = net.stored(net.weights(8, 8, 3), np.uint8)
    y = net.node("Conv", net.fake("x"), weights)
    return net.fake(net.norm(y, gains=[1, -1, 0, -0.7, 1e-9, 0.5, 0.9, 1.1]))


def gains_taken_out_again(net, x):
    """PyTorch rounds the weights with the norm's gains, and divides the result by them."""
    y = net.node("Div", net.layer(x), net.random.uniform(0.7, 1.4, (1, 8, 1, 1)))
    y = net.node("Add", y, 0.1 * net.random.standard_normal((8, 1, 1)))
    return net.fake(net.node("Relu", net.norm(y)))


def transposed_conv(net, x):
    weights = net.fake_weights(net.weights(8, 4, 2), axis=1)
    y = net.node("ConvTranspose", x, weights, strides=[2, 2])
    return net.fake(net.node("Relu", net.norm(y, 4)), 8)


def transposed_depthwise(net, x):
    weights = net.fake_weights(net.weights(8, 1, 2), axis=0)
    return net.fake(net.norm(net.node("ConvTranspose", x, weights, strides=[2, 2], group=8)))


def dense_head(net, x):
    weights = net.fake_weights(0.06 * net.random.standard_normal((24, 512)))
    y = net.node("Gemm", net.node("Flatten", x), weights, np.full(24, 0.2), transB=1)
    y = net.fake(net.node("Relu", net.norm(y, 24)))
    weights = net.node("Transpose", net.fake_weights(0.3 * net.random.standard_normal((16, 24))))
    return net.node("Add", net.node("MatMul", y, weights), net.random.standard_normal(16))


def residual_blocks(net, x):
    """Only what a convolution reads is rounded."""
    for bound in (4, 6):
        y = net.fake(net.node("Relu", net.norm(net.layer(net.fake(x, bound)))))
        x = net.node("Relu", net.node("Add", net.norm(net.layer(y)), x))
    y = net.node("Flatten", net.fake(net.node("GlobalAveragePool", x), 3))
    weights = net.fake_weights(net.random.standard_normal((16, 8)))
    return net.node("Gemm", y, weights, net.random.standard_normal(16), transB=1)


def unrounded_silu(net, x):
    parts = [net.norm(net.layer(x, 4), 4) for _ in range(2)]
    parts = [net.node("Mul", y, net.node("Sigmoid", y)) for y in parts]
    y = net.node("MaxPool", net.node("Concat", *parts, axis=1), kernel_shape=[2, 2])
    return net.layer(net.fake(y, 5), taps=1)


def two_readers(net, x):
    y = net.node("Clip", net.norm(net.layer(x)), 0, 2)
    return net.node("Add", net.layer(net.fake(y, 2)), net.layer(net.fake(y, 3), taps=1))


def slopes_and_scores(net, x):
    y = net.node("PRelu", net.norm(net.layer(x)), net.random.uniform(0.1, 0.4, (8, 1, 1)))
    return net.node("Sigmoid", net.norm(net.layer(net.fake(y))))


def uneven_gains(net, x):
    """The faint channels are the ones that are read."""
    y = net.fake(net.norm(net.layer(x, axis=None), gains=[80, 1, -1, 1, 0.5, 1, 1, 1]))
    return net.node("Slice", y, net.ints(1), net.ints(8), net.ints(1))


def float_last_layer(net, x):
    return net.conv(net.fake(net.node("Relu", net.norm(net.layer(x)))), net.weights(4, 8, 1))


@on_chips(
    {
        separable_block: "stm32mp25",
        odd_gains: "wave",
        unsigned_odd_gains: "wave",
        gains_taken_out_again: "imx8mp",
        transposed_conv: "wave",
        transposed_depthwise: "imx8mp",
        dense_head: "a311d",
        residual_blocks: "a311d",
        unrounded_silu: "imx8mp",
        two_readers: "stm32mp25",
        float_last_layer: "imx8mp",
        slopes_and_scores: "stm32mp25",
        uneven_gains: "imx8mp",
    }
)
def test_a_model_from_training_runs_whole(wavenn, sdk, tmp_path, form, target):
    net = Export()
    form(net, net.fake("x"))
    ratio = ratio_on_the_npu(wavenn, net.save(tmp_path / "m.onnx"), X, target)
    assert ratio > (40 if target == "wave" else 30)


def test_a_norm_leaves_the_weights_their_steps(wavenn, answer, tmp_path):
    net = Export()
    weights, _ = net.stored(net.weights(8, 8, 3), np.int8)
    y = net.node("Conv", net.fake("x"), weights)
    net.fake(net.norm(y, gains=[1, -1, 0, -0.01, 1e-9, 0.5, 0.9, 1.1]))
    model = net.save(tmp_path / "m.onnx")
    shown = wavenn("import", model, "-o", tmp_path / "p", "--dump-after", "fixed_point").stderr
    assert "BatchNormalization" not in shown and "int8[1,8,6,6]" in shown
    steps = np.abs(answer(tmp_path / "p", X) - models.peer_answer(model, X)) * 127 / 4
    assert steps.max() < 1.01 and np.mean(steps > 0.5) < 0.02


def test_an_unrounded_result_cannot_saturate(wavenn, answer, tmp_path):
    net = Export()
    net.node("Conv", net.fake("x"), net.fake_weights(np.ones((2, 8, 3, 3)), None), [100, -100])
    model, x = net.save(tmp_path / "m.onnx"), np.full(SHAPE, 9, np.float32)
    wavenn("import", model, "-o", tmp_path / "p", "--target", "a311d")
    for loud in (x, -x):
        np.testing.assert_allclose(
            answer(tmp_path / "p", loud), models.peer_answer(model, loud), atol=0.02
        )


def test_a_range_ends_where_its_activation_levels_off(wavenn, answer, tmp_path):
    """The range that the loud channel proves would leave the others a few steps."""
    net = Export()
    weights = net.weights(8, 8, 1)
    weights[0] *= 100
    y = net.node("Conv", net.fake("x"), net.fake_weights(weights))
    net.fake(net.node("Mul", y, net.node("Sigmoid", y)))
    model = net.save(tmp_path / "m.onnx")
    wavenn("import", model, "-o", tmp_path / "p", "--target", "a311d")
    steps = np.abs(answer(tmp_path / "p", X) - models.peer_answer(model, X)) * 127 / 4
    assert steps.max() < 1.01 and np.mean(steps > 0.5) < 0.15


def test_layers_that_no_range_serves_stay_float_and_are_named(wavenn, answer, tmp_path):
    net = Export()
    y = net.fake("x")
    for number in range(4):
        y = net.node("Relu", net.layer(y, axis=None, name=f"layer{number}"))
    model = net.save(tmp_path / "m.onnx")
    shown = wavenn("import", model, "-o", tmp_path / "p", "--target", "imx8mp").stderr
    assert "of 4 layers stay on the CPU, first 'layer" in shown and "--calibrate" in shown
    assert models.snr(answer(tmp_path / "p", X), models.peer_answer(model, X)) > 35


# Operators on the integers themselves.


def detector_heads(net, steps):
    rows = net.node(
        "Reshape", net.node("Transpose", steps(), perm=[0, 2, 3, 1]), net.ints(1, -1, 4)
    )
    more = net.node(
        "Reshape", net.node("Transpose", steps(), perm=[0, 2, 3, 1]), net.ints(1, -1, 4)
    )
    return net.node("Concat", rows, more, axis=1)


def cut_and_pooled(net, steps):
    y = net.node("Slice", steps(), net.ints(2), net.ints(6), net.ints(1))
    y = net.node("Gather", net.node("Concat", y, steps(), axis=1), net.ints(11, 0, 3, 5), axis=1)
    return net.node("Squeeze", net.node("MaxPool", y, kernel_shape=[2, 2]), net.ints(0))


def padded_with_the_zero_point(net, steps):
    return net.node("Pad", steps(), net.ints(0, 0, 1, 0, 0, 0, 0, 1), net.constant(-28, np.int8))


def padded_with_the_integer_zero(net, steps):
    return net.node("Pad", steps(), net.ints(0, 0, 1, 0, 0, 0, 1, 0))


def joined_with_a_constant(net, steps):
    constant = net.constant(net.random.integers(-128, 128, (1, 2, 8, 8)), np.int8)
    return net.node("Concat", constant, steps(), axis=1)


def narrowed(net, steps):
    return net.node("Clip", steps(), net.constant(-50, np.int8), net.constant(7, np.int8))


def rectified(net, steps):
    return net.node("Relu", steps())


@on_chips(
    {
        detector_heads: "stm32mp25",
        cut_and_pooled: "a311d",
        padded_with_the_zero_point: "imx8mp",
        padded_with_the_integer_zero: "wave",
        joined_with_a_constant: "wave",
        narrowed: "a311d",
        rectified: "imx8mp",
    }
)
def test_integers_keep_their_scale_on_their_way(wavenn, sdk, tmp_path, form, target):
    net = Export()
    x, grid = net.fake("x"), (net.constant(0.05), net.constant(-28, np.int8))
    y = form(net, lambda: net.node("QuantizeLinear", net.layer(x, axis=None), *grid))
    net.node("DequantizeLinear", y, *grid)
    assert ratio_on_the_npu(wavenn, net.save(tmp_path / "m.onnx"), X, target) > 55


def test_joined_integers_of_two_scales_are_read_as_they_are(wavenn, answer, tmp_path):
    net = Export()
    zero = net.constant(3, np.int8)
    parts = [net.node("QuantizeLinear", "x", scale, zero) for scale in (0.03, 0.07)]
    net.node("DequantizeLinear", net.node("Concat", *parts, axis=1), 0.03, zero)
    model = net.save(tmp_path / "m.onnx")
    wavenn("import", model, "-o", tmp_path / "p")
    np.testing.assert_array_equal(answer(tmp_path / "p", X), models.peer_answer(model, X))


# ONNX Runtime's quantisers.


def float_network(path):
    net = Export()
    x = net.node("Clip", net.conv("x", net.weights(8, 8, 3)), 0, 2)
    y = net.node("Relu", net.conv(x, net.weights(8, 1, 3), group=8))
    y = net.node("Add", x, net.conv(y, net.weights(8, 8, 1)))
    y = net.node(
        "MaxPool", net.node("Mul", y, net.node("Sigmoid", y)), kernel_shape=[2, 2], strides=[2, 2]
    )
    y = net.node("MatMul", net.node("Flatten", y), 0.1 * net.random.standard_normal((128, 32)))
    y = net.node("Relu", net.node("Add", y, net.random.standard_normal(32)))
    net.node("Gemm", y, net.random.standard_normal((24, 32)), np.ones(24), transB=1)
    return net.save(path)


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.inputs = ({"x": models.sample(SHAPE, seed)} for seed in range(100, 108))

    def get_next(self):
        return next(self.inputs, None)


@on_chips(
    {
        "QUInt16 QUInt8": "a311d",
        "QUInt16 QInt8 per-channel": "wave",
        "QInt16 QInt16": "imx8mp",
        "QUInt16 QUInt16": None,
        "QUInt8 QInt16": "stm32mp25",
    }
)
def test_sixteen_bits_become_fixed_point(wavenn, sdk, tmp_path, form, target):
    activations, weights, *per_channel = form.split()
    quantization.quantize_static(
        float_network(tmp_path / "float.onnx"),
        tmp_path / "m.onnx",
        Reader(),
        per_channel=bool(per_channel),
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
    )
    # So loud that the ranges clamp.
    ratio = ratio_on_the_npu(wavenn, tmp_path / "m.onnx", 2 * X, target)
    assert ratio > (70 if "16" in activations else 35)


def test_ports_of_uint16_keep_their_numbers(wavenn, sdk, tmp_path):
    net = Export(dtype=np.uint16)
    y = net.node("DequantizeLinear", "x", 1e-4, net.constant(30000, np.uint16))
    net.node("QuantizeLinear", net.layer(y, axis=None), 1.3e-4, net.constant(9000, np.uint16))
    model, x = net.save(tmp_path / "m.onnx", np.uint16), net.random.integers(0, 65536, SHAPE, "u2")
    assert ratio_on_the_npu(wavenn, model, x, "imx8mp") > 65


def dynamic(folder, source, fused=False, **options):
    path = folder / "m.onnx"
    quantization.quantize_dynamic(
        source, path, weight_type=quantization.QuantType.QUInt8, **options
    )
    if not fused:
        return path
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    settings.optimized_model_filepath = str(folder / "fused.onnx")
    onnxruntime.InferenceSession(str(path), settings)
    return folder / "fused.onnx"


@pytest.mark.parametrize("options", [{}, {"per_channel": True, "fused": True}], ids=str)
def test_dynamic_scales_become_floats_on_the_wave(wavenn, sdk, tmp_path, options):
    model = dynamic(tmp_path, float_network(tmp_path / "float.onnx"), **options)
    assert ratio_on_the_npu(wavenn, model, X, "wave") > 35
    receipt = wavenn.json("qualify", tmp_path / "p", "--inputs", tmp_path / "x.npz")["receipt"]
    assert receipt["task_gate"]["snr_db"] < 55, "it is held against the source's own rounding"


def test_dynamic_scales_need_calibration_elsewhere(wavenn, sdk, tmp_path):
    model = dynamic(tmp_path, float_network(tmp_path / "float.onnx"))
    refusal = wavenn("import", model, "-o", tmp_path / "p", "--target", "a311d", code=1).stderr
    assert "scales at run time" in refusal and "--calibrate" in refusal
    seen = models.samples(tmp_path / "seen", SHAPE, range(100, 108))
    assert ratio_on_the_npu(wavenn, model, X, "a311d", "--calibrate", seen) > 25


def shared_input(net):
    """ONNX Runtime fuses no rounding that two products read."""
    a, b = (net.node("MatMul", "x", net.random.standard_normal((8, 8))) for _ in range(2))
    net.node("MatMul", net.node("Add", a, net.random.standard_normal(8)), b)


def recurrent(net):
    w, r = (0.3 * net.random.standard_normal((2, 24, size)) for size in (8, 6))
    x = net.node("Reshape", "x", net.ints(-1, 1, 8))
    net.node("LSTM", x, w, r, np.full((2, 48), 0.1), hidden_size=6, direction="bidirectional")


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("form", [shared_input, recurrent])
def test_fused_dynamic_operators_are_read(wavenn, answer, tmp_path, form, per_channel):
    net = Export()
    form(net)
    options = {"per_channel": per_channel, "extra_options": {"MatMulConstBOnly": False}}
    model = dynamic(tmp_path, net.save(tmp_path / "float.onnx"), fused=True, **options)
    assert b"ToFloat" in model.read_bytes() or b"QuantizeLSTM" in model.read_bytes()
    shown = wavenn("import", model, "-o", tmp_path / "p", "--dump-after", "fixed_point").stderr
    assert "scales at run time" in shown and "int8" not in shown
    assert models.snr(answer(model, X), models.peer_answer(model, X)) > 45
    assert models.snr(answer(tmp_path / "p", X), models.peer_answer(model, X)) > 35


@pytest.mark.parametrize(
    "op", ["DynamicQuantizeMatMul", "MatMulIntegerToFloat", "DynamicQuantizeLSTM"]
)
def test_a_fused_operator_without_its_scales_is_refused(wavenn, tmp_path, op):
    net = Export()
    net.node(op, "x", net.constant(np.ones((8, 8)), np.uint8), domain="com.microsoft", name="bare")
    refusal = wavenn("import", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p", code=1).stderr
    assert "node 'bare/" in refusal and "input" in refusal


def test_an_integer_convolution_with_fixed_scales_stays_in_integers(wavenn, sdk, tmp_path):
    net = Export(kind=np.uint8)
    zero = net.constant(120, np.uint8)
    weights = net.constant(net.random.integers(0, 256, (8, 8, 3, 3)), np.uint8)
    steps = net.node("QuantizeLinear", "x", 0.03, zero)
    sums = net.node("Cast", net.node("ConvInteger", steps, weights, zero, zero), to=1)
    net.fake(net.node("Mul", sums, 0.03 * 0.002))
    assert ratio_on_the_npu(wavenn, net.save(tmp_path / "m.onnx"), X, "stm32mp25") > 55


# Upsampling.

LARGE = (1, 8, 24, 16)


def stacks(net, x):
    x = net.node("Concat", *[net.node("Unsqueeze", x, net.ints(4)) for _ in range(2)], axis=4)
    x = net.node("Concat", *[net.node("Unsqueeze", x, net.ints(3))] * 3, axis=3)
    return net.node("Reshape", x, net.ints(*LARGE))


def stacks_with_channels_last(net, x):
    x = net.node("Transpose", x, perm=[0, 2, 3, 1])
    x = net.node("Concat", *[net.node("Unsqueeze", x, net.ints(3))] * 2, axis=3)
    x = net.node("Concat", *[net.node("Unsqueeze", x, net.ints(2))] * 3, axis=2)
    return net.node("Transpose", net.node("Reshape", x, net.ints(1, 24, 16, 8)), perm=[0, 3, 1, 2])


def ones_with_channels_last(net, x):
    x = net.node("Reshape", net.node("Transpose", x, perm=[0, 2, 3, 1]), net.ints(1, 8, 1, 8, 1, 8))
    x = net.node("Mul", np.ones((3, 1, 2, 1)), x)
    return net.node("Transpose", net.node("Reshape", x, net.ints(1, 24, 16, 8)), perm=[0, 3, 1, 2])


def expanded(net, x):
    x = net.node("Expand", net.node("Unsqueeze", x, net.ints(3, 5)), net.ints(3, 1, 2))
    return net.node("Reshape", x, net.ints(*LARGE))


def tiled_in_turn(net, x):
    x = net.node("Reshape", net.node("Tile", x, net.ints(1, 1, 1, 3)), net.ints(1, 8, 24, 8, 1))
    return net.node("Reshape", net.node("Tile", x, net.ints(1, 1, 1, 1, 2)), net.ints(*LARGE))


def gathered(net, x):
    x = net.node("Gather", x, net.ints(*np.arange(24) // 3), axis=2)
    return net.node("Gather", x, net.ints(*np.arange(16) // 2), axis=3)


def split_into_rows(net, x):
    for axis, factor in ((2, 3), (3, 2)):
        first = net.node("Split", x, axis=axis, num_outputs=8)
        net.nodes[-1].output.extend(f"{first}.{i}" for i in range(7))
        x = net.node("Concat", *np.repeat(net.nodes[-1].output, factor).tolist(), axis=axis)
    return x


def through_depth(net, x):
    x = net.node("DepthToSpace", net.node("Concat", x, x, x, x, axis=1), blocksize=2)
    x = net.node("Gather", x, net.ints(*np.arange(8).repeat(9)), axis=1)
    return net.node("DepthToSpace", x, blocksize=3, mode="CRD")


UPSAMPLING = {
    stacks: "a311d",
    stacks_with_channels_last: "wave",
    ones_with_channels_last: "imx8mp",
    expanded: None,
    tiled_in_turn: None,
    gathered: None,
    through_depth: None,
    split_into_rows: "stm32mp25",
}


@on_chips(UPSAMPLING)
def test_quantised_upsampling_stays_in_the_partition(wavenn, sdk, tmp_path, form, target):
    net = Export()
    y = form(net, net.fake(net.layer(net.fake("x"), axis=None)))
    net.fake(net.layer(net.fake(y), 4, axis=None), 8)
    assert ratio_on_the_npu(wavenn, net.save(tmp_path / "m.onnx"), X, target) > 50


def upsampled(wavenn, folder, form):
    """The model, and its graph once upsampling has been looked for."""
    net = Export()
    net.conv(form(net, net.conv("x", net.weights(8, 8, 1))), net.weights(2, 8, 1))
    model = net.save(folder / "m.onnx")
    flags = ["--calibrate", models.samples(folder / "seen", SHAPE, [1]), "--precision", "i16"]
    dump = ["--dump-after", "sink_transposes"]
    return model, wavenn("import", model, "-o", folder / "p", *flags, *dump).stderr


@pytest.mark.parametrize("form", UPSAMPLING)
def test_float_upsampling_becomes_one_resize(wavenn, answer, tmp_path, form):
    model, graph = upsampled(wavenn, tmp_path, form)
    assert graph.count(" = ") == 3 and "= Resize(" in graph
    assert models.snr(answer(tmp_path / "p", X), models.peer_answer(model, X)) > 60


def test_upsampling_of_sixteen_bits_stays_in_the_partition(wavenn, sdk, tmp_path):
    net = Export()
    y = ones_with_channels_last(net, net.conv("x", net.weights(8, 8, 1)))
    net.conv(y, net.weights(2, 8, 1))
    quantization.quantize_static(
        net.save(tmp_path / "float.onnx"),
        tmp_path / "m.onnx",
        Reader(),
        activation_type=quantization.QuantType.QUInt16,
        weight_type=quantization.QuantType.QUInt8,
    )
    assert ratio_on_the_npu(wavenn, tmp_path / "m.onnx", X, "a311d") > 70


def whole_copies(net, x):
    return net.node("Identity", net.node("Concat", x, x, axis=3))


def two_sources(net, x):
    parts = [net.node("Unsqueeze", y, net.ints(4)) for y in (x, net.node("Relu", x))]
    return net.node("Reshape", net.node("Concat", *parts, axis=4), net.ints(1, 8, 8, 16))


def not_all_ones(net, x):
    y = net.node("Mul", net.node("Unsqueeze", x, net.ints(4)), [1, 0.5])
    return net.node("Reshape", y, net.ints(1, 8, 8, 16))


@pytest.mark.parametrize("form", [whole_copies, two_sources, not_all_ones])
def test_what_only_looks_like_upsampling_is_left(wavenn, answer, tmp_path, form):
    model, graph = upsampled(wavenn, tmp_path, form)
    assert "Resize" not in graph
    assert models.snr(answer(tmp_path / "p", X), models.peer_answer(model, X)) > 60

"""What a TensorFlow Lite file may hold beside its operators, and files that are unsound."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from lite import files
from lite.files import Net, option
from session import samples
from wavenn import InferenceSession, WavennError


def block(n):
    x = n.conv(n.input(1, 8, 8, 3), (3, 8), 3, 2, files.RELU6)
    return n("ADD", x, n.conv(x, (8, 8), 3, depthwise=True), options=option("Add"))


def changed(change, network=block, kind="i8"):
    file, feed = files.convert(network, kind)
    model = schema.ModelT.InitFromPackedBuf(file)
    change(model, model.subgraphs[0])
    return files.packed(model), feed


def assert_as_in_litert(answers, file, feed):
    actual = answers(file, feed)
    for name, right in files.peer_answers(file, feed).items():
        np.testing.assert_allclose(actual[name], right, atol=1e-5)


def test_ports_keep_their_names_types_and_layout(wavenn, tmp_path):
    def rename(model, graph):
        graph.tensors[0].name = "serving_default_input:0"
        graph.tensors[0].shapeSignature = [-1, 8, 8, 3]
        graph.tensors[-1].name = "StatefulPartitionedCall:0"

    (tmp_path / "no suffix").write_bytes(changed(rename)[0])
    summary = wavenn.json("import", tmp_path / "no suffix", "-o", tmp_path / "p")
    ports = [(p["name"], p["type"], p["shape"]) for p in summary["inputs"] + summary["outputs"]]
    assert ports == [
        ("serving_default_input:0", "int8", [1, 8, 8, 3]),
        ("StatefulPartitionedCall:0", "int8", [1, 4, 4, 8]),
    ]


@pytest.mark.parametrize("kind", ["float", "u8", "i8", "i16"])
def test_integer_ports_show_their_scales(wavenn, tmp_path, kind):
    file, feed = files.convert(block, kind)
    (model := tmp_path / "m.tflite").write_bytes(file)
    peer = files.interpret(file, feed)
    right = [port["quantization"] for port in peer.get_input_details() + peer.get_output_details()]
    target = "wave" if kind == "float" else "imx8mp"
    imported = wavenn.json("import", model, "-o", tmp_path / "p", "--target", target)
    for summary in imported, wavenn.json("inspect", model):
        ports = summary["inputs"] + summary["outputs"]
        assert [(np.float32(p.get("scale", 0)), p.get("zero_point", 0)) for p in ports] == right
    shown = "scale {:.9g}, zero point {}\n".format(*right[0])
    assert (shown in wavenn("inspect", tmp_path / "p").stdout) == (kind != "float")


@pytest.mark.parametrize("sides", [(8, 8), (11, 6)])
def test_open_sides_take_any_size(answers, sides):
    def open_sides(model, graph):
        for index in [*graph.inputs, *(node.outputs[0] for node in graph.operators)]:
            tensor = graph.tensors[index]
            tensor.shapeSignature = [-1, -1, -1, tensor.shape[3]]

    x = np.random.default_rng(1).normal(size=(1, *sides, 3)).astype(np.float32)
    assert_as_in_litert(answers, changed(open_sides, kind="float")[0], {"t0": x})


def test_sparse_weights_in_blocks(answers):
    def numbers(values):
        return schema.SparseIndexVector.Uint8Vector, schema.Uint8VectorT(values)

    def sparse(n):
        weights = n.raw(n.random.normal(size=(3, 4)), np.float32)
        tensor = n.graph.tensors[weights.index]
        rows, within = (
            schema.DimensionMetadataT(denseSize=3),
            schema.DimensionMetadataT(denseSize=4),
        )
        blocks = schema.DimensionMetadataT(1, 0, *numbers([0, 2, 2, 3]), *numbers([0, 2, 1]))
        tensor.shape = [3, 12]
        tensor.sparsity = schema.SparsityParametersT([0, 1, 2], [1], [rows, blocks, within])
        x, dense = n.input(2, 12), n("DENSIFY", weights)
        return n("FULLY_CONNECTED", x, dense, None, options=option("FullyConnected"))

    assert_as_in_litert(answers, *files.convert(sparse))


def test_int8_weights_of_a_float_layer_are_exact(answers):
    """LiteRT rounds such a layer's input at run time, so the twin has float weights."""
    steps = np.random.default_rng(2).integers(-127, 128, (4, 3, 3, 3), np.int8)
    scales = np.float32([0.01, 0.002, 0.03, 0.004]).reshape(4, 1, 1, 1)

    def layer(n, weights):
        form = option("Conv2D", strideH=1, strideW=1)
        return n("CONV_2D", n.input(1, 5, 5, 3), weights, n.constant([1, 2, 3, 4]), options=form)

    file, feed = files.convert(lambda n: layer(n, n.tensor(np.int8, steps.shape, scales, 0, steps)))
    twin, _ = files.convert(lambda n: layer(n, n.constant(steps * scales)))
    (actual,), (right,) = answers(file, feed).values(), files.peer_answers(twin, feed).values()
    np.testing.assert_allclose(actual, right, atol=1e-5)


def test_mediapipe_s_deconvolution_is_the_built_in_one_with_a_bias(answers):
    def layer(n, is_custom):
        x, weights, bias = n.input(1, 4, 5, 3), n.weights(2, 3, 3, 3), n.constant([1, -2])
        if is_custom:
            custom = np.int32([1, 2, 2]).tobytes()
            return n("Convolution2DTransposeBias", x, weights, bias, custom=custom)
        form = option("TransposeConv", strideH=2, strideW=2)
        return n("TRANSPOSE_CONV", [1, 8, 10, 2], weights, x, bias, options=form)

    twin, feed = files.convert(lambda n: layer(n, False))
    (right,), net = files.peer_answers(twin, feed).values(), Net(seen={3: np.zeros((1, 8, 10, 2))})
    (actual,) = answers(net.file(layer(net, True)), feed).values()
    np.testing.assert_allclose(actual, right, atol=1e-5)


@pytest.mark.parametrize("sides", [None, [7, 7]])
def test_results_whose_shapes_are_unstated_or_stale(answers, sides):
    def network(n):
        x = n.conv(n("RELU", n.input(1, 8, 8, 3)), (3, 6), 3, 2, depthwise=True)
        return n("MEAN", n.conv(x, (6, 4), 3, 2), [1, 2], options=option("Reducer"))

    def forget(model, graph):
        for tensor in (graph.tensors[node.outputs[0]] for node in graph.operators[:-1]):
            tensor.shape = [1, *sides, tensor.shape[3]] if sides else []

    assert_as_in_litert(answers, *changed(forget, network, "float"))


FAULTS = {
    "its schema has the version 4": lambda m, g: setattr(m, "version", 4),
    "the file has no tensor 99": lambda m, g: setattr(g, "outputs", [99]),
    "nothing before it writes": lambda m, g: g.operators.reverse(),
    "written twice": lambda m, g: g.operators.append(g.operators[-1]),
    "it has 5 bytes": lambda m, g: setattr(m.buffers[1], "data", np.zeros(5, np.uint8)),
    "past the end of the file": lambda m, g: m.buffers.__setitem__(
        1, schema.BufferT(None, 9, 1 << 40)
    ),
    "it has a scale of nan": lambda m, g: setattr(g.tensors[0].quantization, "scale", [np.nan]),
    "zero point 300": lambda m, g: setattr(g.tensors[0].quantization, "zeroPoint", [300]),
    "2 scales for axis 0": lambda m, g: setattr(g.tensors[1].quantization, "scale", [1, 2]),
    "must be positive": lambda m, g: setattr(g.operators[0].builtinOptions, "strideW", 0),
    "BFLOAT16": lambda m, g: setattr(g.tensors[1], "type", schema.TensorType.BFLOAT16),
    "built-in operator 999": lambda m, g: setattr(m.operatorCodes[2], "builtinCode", 999),
    "WHILE": lambda m, g: setattr(m.operatorCodes[2], "builtinCode", schema.BuiltinOperator.WHILE),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named_and_leaves_nothing(wavenn, tmp_path, words):
    (tmp_path / "m.tflite").write_bytes(changed(FAULTS[words])[0])
    refusal = wavenn("import", tmp_path / "m.tflite", "-o", tmp_path / "p", code=1).stderr
    assert words in refusal and "m.tflite" in refusal
    assert [path.name for path in tmp_path.iterdir()] == ["m.tflite"]


def test_a_file_that_is_cut_short_says_so(answers):
    file, feed = files.convert(block, "i8")
    for length in range(8, len(file) - 8, 37):
        with pytest.raises(WavennError, match="damaged or cut short"):
            answers(file[:length], feed)


def test_onnx_runtime_is_not_asked_to_stand_in():
    net = Net()
    file = net.file(net("Odd", net.input(1, 4)))
    with pytest.raises(WavennError, match=r"\(.*Odd\): wavenn lacks this operator$") as caught:
        InferenceSession(file, mode="hybrid")
    assert ".onnx" not in str(caught.value)


def assert_runs_strictly(wavenn, tmp_path, network, kind, target):
    file, feed = files.convert(network, kind)
    (tmp_path / "m.tflite").write_bytes(file)
    x, package = samples.npz(tmp_path / "x.npz", **feed), tmp_path / "p"
    result = wavenn.json(
        "compile", tmp_path / "m.tflite", "-o", package, "--target", target, "--qualify", x
    )
    wavenn("run", package, "--mode", "strict", "--inputs", x, "--outputs", tmp_path / "y.npz")
    ((name, right),) = files.peer_answers(file, feed).items()
    actual = np.load(tmp_path / "y.npz")[name]
    assert actual.dtype == right.dtype
    assert np.abs(np.float64(actual) - right).max() < 0.015 * np.ptp(np.float64(right))
    return result


@pytest.mark.parametrize(
    ("kind", "target"),
    [("float", "wave"), ("u8", "a311d"), ("i8", "wave"), ("i8", "stm32mp25"), ("i16", "imx8mp")],
)
def test_each_kind_runs_strictly_on_the_npu(wavenn, sdk, tmp_path, kind, target):
    assert_runs_strictly(wavenn, tmp_path, block, kind, target)


def test_a_dilation_and_a_prelu_as_the_converter_writes_them_stay_on_the_npu(wavenn, sdk, tmp_path):
    def network(n):
        x = n.input(1, 15, 16, 3)
        x = n("SPACE_TO_BATCH_ND", x, [2, 3], [[2, 3], [3, 5]], like=x)
        x = n.conv(x, (3, 4), 3, padding=files.VALID, axis=None)
        x = n("BATCH_TO_SPACE_ND", x, [2, 3], [[0, 1], [0, 2]], like=x)
        x = n("MUL", x, n.constant([1, 2, -1, 0.5]), options=option("Mul"))
        return n.conv(n("PRELU", x, n.constant([[[0.1, -0.3, 0.5, 0.2]]])), (4, 4), 1, axis=None)

    result = assert_runs_strictly(wavenn, tmp_path, network, "i8", "imx8mp")
    assert result["partitions"] == 1


def test_a_table_of_int16_may_cut_the_corner_of_a_range(wavenn, sdk, tmp_path):
    def network(n):
        x = n.conv(n.input(1, 16, 16, 3, low=1.0, high=1.1), (3, 2), 1)
        return n.conv(n("LEAKY_RELU", x, options=option("LeakyRelu", alpha=0.1)), (2, 4), 1)

    assert_runs_strictly(wavenn, tmp_path, network, "i16", "imx8mp")

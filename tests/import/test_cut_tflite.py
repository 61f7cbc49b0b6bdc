"""A TensorFlow Lite file is cut and refused as an ONNX file is."""

import shlex

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from session import samples

INT8, INT32, STRING = schema.TensorType.INT8, schema.TensorType.INT32, schema.TensorType.STRING
RANDOM = np.random.default_rng(0)
FUSED = "conv/Relu;conv/BiasAdd;conv/Conv2D"

# By name: the type, the shape, the scale, and a constant's elements.
TENSORS = {
    "x": (INT8, [1, 6, 5, 3], 1 / 64, None),
    "weights": (INT8, [4, 1, 1, 3], 1 / 128, RANDOM.integers(-127, 127, 12, np.int8)),
    "bias": (INT32, [4], 1 / 8192, np.zeros(4, np.int32)),
    FUSED: (INT8, [1, 6, 5, 4], 1 / 32, None),
    "conv/Relu/Conv": (INT8, [1, 6, 5, 4], 1 / 128, None),  # as the importer would call a node
    "words": (STRING, [1], None, None),
    "plugged": (INT8, [1, 4], 1 / 32, None),
    "y": (STRING, [1], None, None),
}
BODY = [("CONV_2D", ["x", "weights", "bias"], [FUSED]), ("TANH", [FUSED], ["conv/Relu/Conv"])]
LACKING = [
    ("Plugin", ["conv/Relu/Conv", "words"], ["plugged"]),
    ("HASHTABLE_LOOKUP", ["plugged", "words"], ["y"]),
    ("ASSIGN_VARIABLE", ["plugged"], []),
]


def save(path, operators, inputs, outputs):
    def numbers(names):
        return [list(TENSORS).index(name) for name in names]

    graph = schema.SubGraphT([], numbers(inputs), numbers(outputs), [])
    model = schema.ModelT(3, [], [graph], buffers=[schema.BufferT()])
    for name, (kind, shape, scale, elements) in TENSORS.items():
        grid = scale and schema.QuantizationParametersT(scale=[scale], zeroPoint=[0])
        graph.tensors.append(schema.TensorT(shape, kind, len(model.buffers), name, grid))
        model.buffers.append(schema.BufferT(None if elements is None else elements.view(np.uint8)))
    for op, reads, writes in operators:
        code = getattr(schema.BuiltinOperator, op, schema.BuiltinOperator.CUSTOM)
        node = schema.OperatorT(len(model.operatorCodes), numbers(reads), numbers(writes))
        if op == "CONV_2D":
            node.builtinOptionsType = schema.BuiltinOptions.Conv2DOptions
            node.builtinOptions = schema.Conv2DOptionsT(strideW=1, strideH=1)
        model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), op, 1, code))
        graph.operators.append(node)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path


@pytest.fixture
def plugged(tmp_path):
    return save(tmp_path / "m.tflite", BODY + LACKING, ["x", "words"], ["y"])


def test_all_that_is_lacking_is_listed_with_a_cut_that_does(wavenn, plugged, tmp_path):
    refusal = wavenn("import", plugged, "-o", tmp_path / "p", code=1).stderr
    for words in "Plugin", "HASHTABLE_LOOKUP", "ASSIGN_VARIABLE", "tensor 'words'":
        assert words in refusal
    flags = shlex.split(refusal.partition("import it with")[2])
    assert flags == ["--cut", "conv/Relu/Conv"]
    summary = wavenn.json("import", plugged, "-o", tmp_path / "p", *flags)
    assert [port["name"] for port in summary["inputs"]] == ["x"]


@pytest.mark.parametrize(
    ("word", "name"), [(FUSED, FUSED), ("conv/Relu", FUSED), ("conv/Relu/Conv", "conv/Relu/Conv")]
)
def test_a_cut_tensor_keeps_its_name_type_and_layout(wavenn, plugged, tmp_path, word, name):
    front = save(tmp_path / "front.tflite", BODY, ["x"], [name])
    peer = Interpreter(str(front), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    peer.allocate_tensors()
    x = np.random.default_rng(1).integers(-128, 128, (1, 6, 5, 3), np.int8)
    peer.set_tensor(0, x)
    peer.invoke()
    expected = peer.get_tensor(list(TENSORS).index(name))

    wavenn("import", plugged, "-o", tmp_path / "p", "--cut", word)
    files = "--inputs", samples.npz(tmp_path / "x.npz", x=x), "--outputs", tmp_path / "y.npz"
    wavenn("run", tmp_path / "p", "--mode", "cpu", *files)
    actual = np.load(tmp_path / "y.npz")[name]
    assert (actual.dtype, actual.shape) == (np.int8, (1, 6, 5, 4))
    assert np.abs(actual.astype(int) - expected).max() <= 1 < np.ptp(expected.astype(int))

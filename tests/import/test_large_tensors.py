"""Long runs of elements are lifted out of the file before protobuf-c reads the rest."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper


def field(number, body):
    """A field with a length, which is written in more bytes than it needs."""
    length = [len(body) >> shift & 0x7F | 0x80 for shift in (0, 7, 14, 21)]
    return bytes([number << 3 | 2, *length, 0]) + body


def with_initializer(tmp_path, tensor):
    """A model that returns the initializer `w`, given as bytes."""
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 17]>
        g (float[1] x) => (float[] y) { y = Mul(x, w) }"""
    )
    graph = model.graph.SerializeToString() + field(5, tensor)
    model.ClearField("graph")
    (tmp_path / "w.onnx").write_bytes(model.SerializeToString() + field(7, graph))
    return tmp_path / "w.onnx"


def header(count, kind=TensorProto.FLOAT):
    return TensorProto(name="w", dims=[count], data_type=kind).SerializeToString()


ONE = {"x": np.ones(1, np.float32)}
FLOAT_DATA, RAW_DATA = 4, 9
SPELLINGS = {
    "raw": lambda w: field(RAW_DATA, w),
    "raw twice": lambda w: field(RAW_DATA, w[::-1] * 2) + field(RAW_DATA, w),
    "list": lambda w: field(FLOAT_DATA, w),
    "two lists": lambda w: field(FLOAT_DATA, w[:8]) + field(FLOAT_DATA, w[8:]),
    "raw and list": lambda w: field(RAW_DATA, w) + field(FLOAT_DATA, w[::-1]),
}


@pytest.mark.parametrize("count", [63, 64, 65, 1_200_001])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_keeps_the_elements(run, tmp_path, spelling, count):
    w = np.arange(count, dtype=np.float32)
    model = with_initializer(tmp_path, SPELLINGS[spelling](w.tobytes()) + header(count))
    np.testing.assert_array_equal(run(model, ONE)["y"], w)


@pytest.mark.parametrize(
    ("tensor", "words"),
    [
        (header(64) + field(RAW_DATA, bytes(400)), "it holds 400 bytes"),
        (header(100) + field(RAW_DATA, bytes(256)), "it holds 256 bytes"),
        (header(100) + field(FLOAT_DATA, bytes(401)), "it holds 401 bytes"),
        (header(100, TensorProto.INT32) + field(FLOAT_DATA, bytes(400)), "it holds 0 elements"),
    ],
    ids=["long", "short", "odd", "mistyped"],
)
def test_the_wrong_number_of_them_is_refused(run, tmp_path, tensor, words):
    assert words in run(with_initializer(tmp_path, tensor), ONE, code=1)


def test_they_may_lie_in_a_branch_and_in_a_function_and_its_defaults(run):
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 17, "own": 1]>
        g (float[1] x) => (float[] y) {
            yes = Constant<value=bool {1}>()
            y = If(yes) <then_branch = a () => (float[] p) { p = own.f(w) },
                         else_branch = b () => (float[] q) { q = Identity(x) }>
        }
        <domain: "own", opset_import: ["": 17]>
        f (a) => (b) {
            inner = Constant<value=float {0}>()
            given = Constant<value: tensor = @given>()
            b = Concat<axis=0>(a, inner, given)
        }"""
    )
    parts = np.arange(300, dtype=np.float32).reshape(3, 100)
    w, inner, given = (numpy_helper.from_array(part, "w") for part in parts)
    model.graph.node[1].attribute[0].g.initializer.append(w)
    model.functions[0].node[0].attribute[0].t.CopyFrom(inner)
    model.functions[0].attribute_proto.append(helper.make_attribute("given", given))
    np.testing.assert_array_equal(run(model, ONE)["y"], parts.ravel())

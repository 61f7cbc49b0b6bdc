"""Models that are damaged, unsupported or past a limit are refused, with the cause."""

import os

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

FEED = {"x": np.ones(3, np.float32)}


def parse(body, opset=17, functions=""):
    return onnx.parser.parse_model(
        f"""<ir_version: 9, opset_import: ["": {opset}, "own": 1]>
        sample (float[3] x) => (float[] y) {{ {body} }} {functions}"""
    )


def test_every_offending_node_is_listed(run):
    model = parse(
        "[first] a = own.Mystery(x) b = Relu(a) c = Cast<to=16>(b) [last] y = Relu<colour=1>(c)"
    )
    assert run(model, FEED, code=1).splitlines()[1:4] == [
        "  node 'first' (own:Mystery): wavenn lacks this operator",
        "  node 'Cast_2' (Cast): wavenn has no bfloat16 tensors",
        "  node 'last' (Relu): wavenn does not take its attribute 'colour'",
    ]


ENDLESS = '<domain: "own", opset_import: ["own": 1]> again (a) => (b) { b = own.again(a) }'
DOUBLING = "".join(
    f'<domain: "own", opset_import: ["": 17, "own": 1]> f{i} (a) => (b) {{ {body} }}'
    for i, body in enumerate(
        ["b = Relu(a)", *(f"c = own.f{i}(a) b = own.f{i}(c)" for i in range(30))]
    )
)


@pytest.mark.parametrize(
    "source, words",
    [
        (["y = Relu(nothing)"], "nothing defines 'nothing'"),
        (["a = Relu(y) y = Relu(a)"], "before it is read"),
        (["y = Relu(x) y = Abs(x)"], "'y' is defined twice"),
        (["y = LeakyRelu<alpha=1>(x)"], "'alpha' has the wrong type"),
        (["y = Relu(x)", 99], "opset 99"),
        (["c = Constant<value_floats=[1.0,2.0]>() [sum] y = Add(x, c)"], "node 'sum' (Add)"),
        (["s = Constant<value_ints=[99999,99999]>() y = ConstantOfShape(s)"], "[99999,99999]"),
        (["y = own.again(x)", 17, ENDLESS], "nested more than 32 deep"),
        (["y = own.f30(x)", 17, DOUBLING], "more than 100000 nodes"),
    ],
)
def test_a_fault_is_named(run, source, words):
    assert words in run(parse(*source), FEED, code=1)


def test_deep_nesting_is_refused_before_it_is_unpacked(run, tmp_path):
    def field(number, body):
        size, length = len(body), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + body

    graph = b""
    for _ in range(5000):
        graph = field(1, field(5, field(6, graph)))
    (tmp_path / "deep.onnx").write_bytes(field(7, graph))
    assert "nested more than 32 deep" in run(tmp_path / "deep.onnx", FEED, code=1)


def test_every_truncation_is_refused(run, tmp_path):
    whole = parse("c = Constant<value_floats=[1.0,2.0,3.0]>() y = Add(x, c)")
    del whole.opset_import[1]
    whole = whole.SerializeToString()
    for length in range(0, len(whole), 7):
        (tmp_path / "cut.onnx").write_bytes(whole[:length])
        assert "cut short" in run(tmp_path / "cut.onnx", FEED, code=1)


def with_external_data(folder, **fields):
    model, tensor = parse("y = Add(x, w)"), numpy_helper.from_array(FEED["x"], "w")
    tensor.ClearField("raw_data")
    tensor.data_location = tensor.EXTERNAL
    for key, value in fields.items():
        tensor.external_data.add(key=key, value=str(value))
    model.graph.initializer.append(tensor)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_external_data_is_read_inside_the_folder_only(run, tmp_path):
    folder, outside = tmp_path / "in", tmp_path / "inner.bin"
    (folder / "parts").mkdir(parents=True)
    for path in (outside, folder / "parts/w.bin"):
        path.write_bytes(np.float32([9, 1, 2, 3]).tobytes())
    (folder / "link.bin").symlink_to(outside)

    model = with_external_data(folder, location="parts/w.bin", offset=4, length=12)
    assert run(model, FEED)["y"].tolist() == [2, 3, 4]
    for fields, words in [
        ({"location": "../inner.bin"}, "outside the model's folder"),
        ({"location": outside}, "outside the model's folder"),
        ({"location": "link.bin"}, "outside the model's folder"),
        ({"location": "lost.bin"}, "'lost.bin': cannot find it"),
        ({"location": "parts"}, "is not a file"),
        ({"location": "parts/w.bin", "offset": 8}, "cut short"),
        ({"location": "parts/w.bin", "offset": -4}, "no count of bytes"),
    ]:
        assert words in run(with_external_data(folder, **fields), FEED, code=1)


def cache_of_links(root, location, store="blobs"):
    """A model and its data as a Hugging Face cache holds them. Gives the snapshot's folder."""
    blobs, snapshot = root / store, root / "snapshots/0f3c/onnx"
    blobs.mkdir(parents=True)
    (snapshot / "parts").mkdir(parents=True)
    with_external_data(blobs, location=location).rename(blobs / "a1")
    (blobs / "b2").write_bytes(np.float32([1, 2, 3]).tobytes())
    (snapshot / "model.onnx").symlink_to(f"../../../{store}/a1")
    for name in ("w.bin", "parts/w.bin", "../w.bin"):
        (snapshot / name).symlink_to(os.path.relpath(blobs / "b2", (snapshot / name).parent))
    return snapshot


@pytest.mark.parametrize("location", ["w.bin", "./w.bin", "parts/w.bin"])
def test_external_data_is_read_in_a_hugging_face_cache(run, wavenn, tmp_path, location):
    snapshot = cache_of_links(tmp_path / "models--a--b", location)
    assert run(snapshot / "model.onnx", FEED)["y"].tolist() == [2, 3, 4]
    wavenn("import", "model.onnx", "-o", tmp_path / "package", cwd=snapshot)
    assert run(tmp_path / "package", FEED)["y"].tolist() == [2, 3, 4]


@pytest.mark.parametrize("location", ["../w.bin", "../../../blobs/b2", "{}/blobs/b2", "up/b2"])
def test_a_location_may_not_leave_a_snapshot(run, tmp_path, location):
    snapshot = cache_of_links(tmp_path, location.format(tmp_path))
    (snapshot / "up").symlink_to(tmp_path / "blobs")
    assert "outside the model's folder" in run(snapshot / "model.onnx", FEED, code=1)


@pytest.mark.parametrize(
    ("store", "private"),
    [
        ("blobs", "key"),
        ("blobs", "other/blobs/key"),
        ("blobs", "blobs/in/key"),
        ("home", "home/key"),
    ],
)
def test_a_linked_model_opens_no_unrelated_file(run, tmp_path, store, private):
    snapshot = cache_of_links(tmp_path, "stolen.bin", store)
    (tmp_path / private).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / private).write_bytes(bytes(12))
    (snapshot / "stolen.bin").symlink_to(tmp_path / private)
    assert "outside the model's folder" in run(snapshot / "model.onnx", FEED, code=1)


def test_a_tensor_must_hold_what_its_shape_says(run):
    model = parse("y = Add(x, w)")
    model.graph.initializer.append(helper.make_tensor("w", 1, [2], [1, 2]))
    model.graph.initializer[0].dims[0] = 3
    assert "initializer 'w': it holds 2 elements" in run(model, FEED, code=1)

"""A TensorFlow Lite file is cut and refused as an ONNX file is."""

import shlex

import numpy as np
import pytest

from lite import files
from session import samples

FUSED = "conv/Relu;conv/BiasAdd;conv/Conv2D"
LAST = "conv/Relu/Conv"  # as the importer would call a node, were the name free


def layers(net):
    first = net.conv(net.input(1, 6, 5, 3), (3, 4), 1)
    results = {FUSED: first, LAST: net("TANH", first)}
    for name, tensor in results.items():
        net.graph.tensors[tensor.index].name = name
    return results


def quantised():
    net = files.Net("i8", files.survey(lambda draft: layers(draft)[LAST]))
    return net, layers(net)


@pytest.fixture
def plugged(tmp_path):
    net, results = quantised()
    words, found = net.tensor("string", [1], name="words"), net.tensor("string", [1])
    net.graph.inputs.append(words.index)
    plugin = net("Plugin", results[LAST], words)
    net.link("HASHTABLE_LOOKUP", [plugin, words], [found])
    net.link("ASSIGN_VARIABLE", [plugin], [])
    (tmp_path / "m.tflite").write_bytes(net.file(found))
    return tmp_path / "m.tflite"


def test_all_that_is_lacking_is_listed_with_a_cut_that_does(wavenn, plugged, tmp_path):
    refusal = wavenn("import", plugged, "-o", tmp_path / "p", code=1).stderr
    for words in "Plugin", "HASHTABLE_LOOKUP", "ASSIGN_VARIABLE", "tensor 'words'":
        assert words in refusal
    flags = shlex.split(refusal.partition("import it with")[2])
    assert flags == ["--cut", LAST]
    summary = wavenn.json("import", plugged, "-o", tmp_path / "p", *flags)
    assert [port["name"] for port in summary["inputs"]] == ["t0"]


@pytest.mark.parametrize(("word", "name"), [(FUSED, FUSED), ("conv/Relu", FUSED), (LAST, LAST)])
def test_a_cut_tensor_keeps_its_name_type_and_layout(wavenn, plugged, tmp_path, word, name):
    net, results = quantised()
    expected = files.peer_answers(net.file(results[name]), net.feed)[name]
    wavenn("import", plugged, "-o", tmp_path / "p", "--cut", word)
    inputs, outputs = samples.npz(tmp_path / "x.npz", **net.feed), tmp_path / "y.npz"
    wavenn("run", tmp_path / "p", "--mode", "cpu", "--inputs", inputs, "--outputs", outputs)
    actual = np.load(outputs)[name]
    assert (actual.dtype, actual.shape) == (np.int8, (1, 6, 5, 4))
    assert np.abs(actual.astype(int) - expected).max() <= 1 < np.ptp(expected.astype(int))


def test_a_complex_tensor_is_not_cut_to_its_real_part(wavenn, tmp_path):
    net = files.Net()
    spectrum, sizes = (
        net.tensor(np.complex64, [1, 1, 5], name="z"),
        net.tensor("float32", [1, 1, 5]),
    )
    net.link("RFFT2D", [net.input(1, 1, 8), net.raw([1, 8])], [spectrum])
    net.link("COMPLEX_ABS", [spectrum], [sizes])
    (tmp_path / "m.tflite").write_bytes(net.file(sizes))
    command = "import", tmp_path / "m.tflite", "-o", tmp_path / "p"
    assert "'z' is complex" in wavenn(*command, "--cut", "z", code=1).stderr
    wavenn(*command)


def test_a_count_of_selected_rows_is_no_batch(wavenn, tmp_path):
    net = files.Net()
    boxes, places = net.input(9, 4), net.tensor(np.int64, [1, 1])
    rows = net.tensor("float32", [1, 4])
    net.link("WHERE", [net.given(np.arange(9) % 2 == 0)], [places])
    net.link("GATHER_ND", [boxes, places], [rows])
    net.graph.tensors[rows.index].shapeSignature = [-1, 4]
    (tmp_path / "m.tflite").write_bytes(net.file(rows))
    assert wavenn.json("inspect", tmp_path / "m.tflite")["outputs"][0]["shape"] == [None, 4]

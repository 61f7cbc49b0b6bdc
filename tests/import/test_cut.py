"""--cut ends a model at named tensors, and what lies past them is no reason to refuse it."""

import shlex

import numpy as np
import onnx
import pytest

from operators import detectors
from operators.detectors import BOOL, FLOAT, INT64, Builder
from operators.running import assert_within_range, run_peer

PORTS = {"x": (FLOAT, [1, 3, 16, 16])}


@pytest.fixture
def plugged(tmp_path):
    """A detector that ends in a plug-in, which reads a text too."""
    net = Builder()
    boxes, scores = detectors.predictions(net)
    boxes, scores = net.Identity(boxes, to_be="boxes"), net.Identity(scores, to_be="it's, $scores")
    net.Relu(net.EfficientNMS(boxes, scores, "label", domain="trt"), to_be="y")
    inputs = PORTS | {"label": (onnx.TensorProto.STRING, [1])}
    return net.save(tmp_path / "plugged.onnx", inputs, {"y": (FLOAT, None)})


def outputs_of(summary):
    return [port["name"] for port in summary["outputs"]]


def test_the_hinted_cut_does(wavenn, plugged, tmp_path):
    refusal = wavenn("import", plugged, "-o", tmp_path / "p", code=1).stderr
    assert "(trt:EfficientNMS): wavenn lacks" in refusal and "input 'label'" in refusal
    flags = shlex.split(refusal.partition("import it with")[2])
    summary = wavenn.json("import", plugged, "-o", tmp_path / "p", *flags)
    assert outputs_of(summary) == ["boxes", "it's, $scores"]
    assert [port["name"] for port in summary["inputs"]] == ["x"]


@pytest.mark.parametrize(
    "flags", [["--cut", "logits, places,"], ["--cut", "logits", "--cut=v2,logits"]]
)
def test_a_cut_package_computes_those_tensors(wavenn, sdk, run, plugged, tmp_path, flags):
    net = Builder()
    detectors.predictions(net)
    ports = {"logits": (FLOAT, None), "places": (FLOAT, None)}
    expected = run_peer(net.save(tmp_path / "front.onnx", PORTS, ports), detectors.photo(1))
    wavenn("compile", plugged, "-o", tmp_path / "p", *flags)
    receipt = wavenn.json("qualify", tmp_path / "p")["receipt"]
    assert receipt["source"]["agrees"] and receipt["engines"]["onnxruntime"]["agrees"]
    assert_within_range(run(tmp_path / "p", detectors.photo(1)), expected, 1e-5)


def test_a_cut_may_lie_within_a_tail(wavenn, run, tmp_path):
    net = Builder()
    detectors.plain(net, *detectors.predictions(net))
    net.Unique("picked", to_be="y")
    model = net.save(tmp_path / "m.onnx", PORTS, {"y": (detectors.INT64, None)})
    wavenn("import", model, "-o", tmp_path / "p", "--cut", "picked")
    assert run(tmp_path / "p", detectors.photo(1))["picked"].shape[1] == 3


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Logit", "there is no tensor 'Logit'; the nearest are 'logits'"),
        ("x", "'x' is an input"),
        ("y", "EfficientNMS"),
        (" , ", "--cut names no tensor"),
    ],
)
def test_a_wrong_cut_is_refused(wavenn, plugged, tmp_path, name, words):
    code = 1 if name.strip(" ,") else 2
    assert words in wavenn("import", plugged, "-o", tmp_path / "p", "--cut", name, code=code).stderr
    assert not (tmp_path / "p").exists()


def test_no_cut_is_hinted_where_a_layer_would_be_lost(wavenn, tmp_path):
    net = Builder()
    net.Conv(net.Odd(net.Relu("x"), domain="own"), np.ones((2, 3, 1, 1)), to_be="y")
    model = net.save(tmp_path / "m.onnx", PORTS, {"y": (FLOAT, None)})
    refusal = wavenn("import", model, "-o", tmp_path / "p", code=1).stderr
    assert "own:Odd" in refusal and "--cut" not in refusal


@pytest.mark.parametrize("name", ["two\nlines", "red\x1b[31m", "red\x9b31m"])
def test_no_cut_is_hinted_that_could_not_be_copied(wavenn, tmp_path, name):
    net = Builder()
    net.Unique(net.Relu("x", to_be=name), to_be="y")
    model = net.save(tmp_path / "m.onnx", PORTS, {"y": (FLOAT, None)})
    refusal = wavenn("import", model, "-o", tmp_path / "p", code=1).stderr
    assert refusal.endswith("(Unique): wavenn lacks this operator\n")


def test_the_hint_has_what_a_loop_reads_in_its_body(wavenn, tmp_path):
    net, body = Builder(), Builder("body")
    detectors.predictions(net)
    body.Add("logits", "places", to_be="sum")
    body.Less(body.ReduceMax("sum", keepdims=0), 1.0, to_be="again")
    ports = {"trip": (INT64, []), "going": (BOOL, [])}, {"again": (BOOL, []), "sum": (FLOAT, None)}
    net.Loop(3, body=body.graph(*ports), to_be="y")
    model = net.save(tmp_path / "m.onnx", PORTS, {"y": (FLOAT, None)})
    refusal = wavenn("import", model, "-o", tmp_path / "p", code=1).stderr
    assert refusal.endswith("--cut places --cut logits\n")


def test_hundreds_of_nodes_do_not_bury_the_odd_one(wavenn, tmp_path):
    net, value = Builder(), "x"
    for op in ["Common"] * 150 + ["Rare"] + ["Common"] * 150:
        value = getattr(net, op)(value, domain="own")
    model = net.save(tmp_path / "m.onnx", PORTS, {value: (FLOAT, None)})
    lines = wavenn("import", model, "-o", tmp_path / "p", code=1).stderr.splitlines()
    assert len(lines) == 6 and "own:Rare" in lines[4] and "297 more like those" in lines[5]

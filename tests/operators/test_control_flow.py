"""An If on a score, and Loop and Scan with fixed counts, beside ONNX Runtime."""

import json

import numpy as np
import pytest

from operators.control_flow import SHAPE, VALUE, either, random_model
from operators.detectors import BOOL, FLOAT, INT64, Builder
from operators.running import Refused, assert_within_range, run, run_peer, seeds
from wavenn import InferenceSession

TRIP = {"trip": (INT64, []), "going": (BOOL, [])}


def noise(seed, shape=SHAPE):
    return {"x": np.random.default_rng(seed).normal(0, 1, shape).astype(np.float32)}


def agree(wavenn, folder, model, subjects, inputs, share=1e-4):
    expected = run_peer(model, inputs)
    for subject, mode in subjects:
        assert_within_range(run(wavenn, subject, inputs, mode, folder), expected, share, mode)
    return expected


def every_way(wavenn, folder, model, *flags):
    wavenn("import", model, "-o", folder / "pkg", *flags)
    return [(model, "oracle"), (model, "cpu"), (folder / "pkg", "cpu")]


@pytest.mark.parametrize("seed", seeds(18, 300))
def test_generated_models(wavenn, tmp_path, seed):
    model = random_model(seed, tmp_path / "m.onnx")
    # A cut writes the model out again.
    subjects = every_way(wavenn, tmp_path, model, *(["--cut", "y"] if seed % 2 else []))
    for draw in range(2):
        expected = agree(wavenn, tmp_path, model, subjects, noise([seed, draw]))
    source = run_peer(tmp_path / "pkg/source.onnx", noise([seed, 1]))
    assert_within_range(source, expected, 1e-6)


HAZARDS = {
    "log": lambda net: net.Log("x"),
    "root": lambda net: net.Pow(net.Sqrt("x"), 1.5),
    "quotient": lambda net: net.Div(1.0, net.Relu("x")),
    "overflow": lambda net: net.Exp(net.Mul("x", -2.0)),
    "index": lambda net: net.Gather(np.arange(4.0), net.Cast("x", to=INT64)),
    "whole quotient": lambda net: net.Cast(net.Div(7, net.Cast(net.Relu("x"), to=INT64)), to=FLOAT),
}


def guarded(path, hazard):
    """The hazard is computed only where all of x is positive."""
    net = Builder()
    positive = net.Greater(net.ReduceMin("x"), 0.0)
    either(
        net, positive, lambda side: side.Tanh(hazard(side)), lambda side: side.Abs("x"), to_be="y"
    )
    return net.save(path, {"x": VALUE}, {"y": VALUE})


def both_sides():
    good = np.linspace(1, 3, 12, dtype=np.float32).reshape(SHAPE)
    return {"x": good}, {"x": -30 * good}


@pytest.mark.parametrize("name", HAZARDS)
def test_the_branch_that_is_not_taken_does_no_harm(wavenn, tmp_path, name):
    model = guarded(tmp_path / "m.onnx", HAZARDS[name])
    subjects = every_way(wavenn, tmp_path, model)
    for inputs in both_sides():
        agree(wavenn, tmp_path, model, subjects, inputs)


def test_a_session_takes_each_branch_in_turn(tmp_path):
    model = guarded(tmp_path / "m.onnx", HAZARDS["log"])
    with InferenceSession(model, mode="cpu") as session:
        for inputs in [*both_sides(), noise(0), *both_sides()]:
            (actual,) = session.run(None, inputs)
            assert_within_range({"y": actual}, run_peer(model, inputs), 1e-5)


def test_the_branch_that_is_taken_still_fails(wavenn, tmp_path):
    model = guarded(tmp_path / "m.onnx", HAZARDS["index"])
    with pytest.raises(Refused, match=r"\(Gather\): index 9 is outside"):
        run(wavenn, model, {"x": np.full(SHAPE, 9, np.float32)}, "cpu", tmp_path)


def test_no_nan_reaches_the_npu(wavenn, sdk, tmp_path):
    weights = np.random.default_rng(0).normal(0, 0.3, (4, 4))
    model = guarded(tmp_path / "m.onnx", lambda net: net.MatMul(net.Log("x"), weights))
    flags = []
    for number, inputs in enumerate(both_sides()):
        np.savez(tmp_path / f"{number}.npz", **inputs)
        flags += ["--qualify", tmp_path / f"{number}.npz"]
    wavenn("compile", model, "-o", tmp_path / "pkg", *flags)
    for inputs in both_sides():
        actual = run(
            wavenn, tmp_path / "pkg", inputs, "hybrid", tmp_path, "--evidence", tmp_path / "e"
        )
        assert_within_range(actual, run_peer(model, inputs), 1e-2)
        evidence = json.loads((tmp_path / "e").read_text())
        assert not evidence["fallback_reason"] and "Tanh" not in evidence["host_operators"]


def test_branches_of_two_shapes_run_bare_and_make_no_package(wavenn, tmp_path):
    net = Builder()
    positive = net.Greater(net.ReduceMin("x"), 0.0)
    either(net, positive, lambda side: side.Neg("x"), lambda side: side.Transpose("x"), to_be="y")
    model = net.save(tmp_path / "m.onnx", {"x": VALUE}, {"y": (FLOAT, None)})
    for inputs in both_sides():
        agree(wavenn, tmp_path, model, [(model, "cpu")], inputs)
    refusal = wavenn("import", model, "-o", tmp_path / "pkg", code=1).stderr
    assert "(If)" in refusal and "float32 [3,4] where the other gives float32 [4,3]" in refusal


def test_a_flag_may_be_fixed_or_left_open(wavenn, tmp_path):
    net = Builder()
    either(net, "flag", lambda side: side.Neg("x"), lambda side: side.Abs("x"), to_be="y")
    model = net.save(tmp_path / "m.onnx", {"x": VALUE, "flag": (BOOL, [])}, {"y": VALUE})
    subjects = every_way(wavenn, tmp_path, model)
    for flag in True, False:
        agree(wavenn, tmp_path, model, subjects, {**noise(0), "flag": np.array(flag)})
    dump = ["--fix", "flag=1", "--dump-after", "specialise"]
    graph = wavenn("import", model, "-o", tmp_path / "fixed", *dump).stderr
    assert "Neg(" in graph and "Abs(" not in graph and "--fix" not in graph
    assert "--fix flag=" in wavenn("import", model, "-o", tmp_path / "open").stderr


def doubling(path, count, again=lambda body: body.Identity("going"), declared=VALUE):
    net, body = Builder(), Builder("body")
    body.Add("old", "old", to_be="new")
    results = {again(body): (BOOL, []), "new": VALUE, body.Neg("new"): declared}
    graph = body.graph({**TRIP, "old": VALUE}, results)
    net.Identity(net.Loop(count(net), True, "x", body=graph, count=2)[1], to_be="y")
    return net.save(path, {"x": (FLOAT, ["rows", 4])}, {"y": (FLOAT, None)})


@pytest.mark.parametrize("declared", [VALUE, (FLOAT, None)])
def test_no_trip_stacks_nothing(wavenn, tmp_path, declared):
    model = doubling(tmp_path / "m.onnx", lambda net: 0, declared=declared)
    assert run(wavenn, model, noise(0), "cpu", tmp_path)["y"].shape == (0, *SHAPE)


def test_a_carried_value_may_grow_and_count_the_trips(wavenn, tmp_path):
    """As TensorFlow's loops do."""
    net, body = Builder(), Builder("body")
    body.Concat(
        "rows", body.Slice("x", "at", body.Add("at", [1], to_be="next")), axis=0, to_be="more"
    )
    again = body.Less("next", body.Shape("x", end=1))
    rows, at = (FLOAT, None), (INT64, [1])
    graph = body.graph(
        {"trip": at, "going": (BOOL, [1]), "at": at, "rows": rows},
        {again: (BOOL, [1]), "next": at, "more": rows},
    )
    net.Identity(net.Loop([2**63 - 1], [True], [0], "x", body=graph, count=2)[1], to_be="y")
    model = net.save(tmp_path / "m.onnx", {"x": (FLOAT, ["n", 4])}, {"y": rows})
    for length in 1, 5:
        expected = agree(wavenn, tmp_path, model, [(model, "cpu")], noise(0, (length, 4)))
        assert expected["y"].shape == (2 * length, 4)


def test_a_count_may_come_out_of_a_branch_beside_data(wavenn, tmp_path):
    """As PyTorch writes a branch on a length that sets both."""

    def count(net):
        sides = {}
        for name, trips in ("then_branch", 3), ("else_branch", 2):
            side = Builder(name)
            sides[name] = side.graph({}, {side.Identity(trips): (INT64, []), side.Neg("x"): VALUE})
        return net.If(net.Greater(net.Size("x"), 8), count=2, **sides)[0]

    model = doubling(tmp_path / "m.onnx", count)
    agree(wavenn, tmp_path, model, every_way(wavenn, tmp_path, model, "--shape", "x=3,4"), noise(0))


@pytest.mark.parametrize(
    ("count", "again", "words"),
    [
        (lambda net: net.Cast(net.ReduceMax("x", keepdims=0), to=INT64), None, "the data decide"),
        (lambda net: 5, lambda body: body.Less(body.ReduceMax("new"), 9.0), "the data decide"),
        (lambda net: 10**12, None, "pass 100000 nodes"),
    ],
)
def test_other_loops_are_refused_by_name(wavenn, tmp_path, count, again, words):
    model = doubling(tmp_path / "m.onnx", count, *([again] if again else []))
    with pytest.raises(Refused, match=rf"node 'v\d' \(Loop\).*{words}"):
        run(wavenn, model, noise(0), "cpu", tmp_path)


@pytest.mark.slow
def test_openwakewords_second_opinion(wavenn, wheel, tmp_path):
    model = wheel("openwakeword==0.4.0") / "openwakeword/resources/models/hey_jarvis_v0.1.onnx"
    subjects = every_way(wavenn, tmp_path, model)
    wavenn("import", model, "-o", tmp_path / "first", "--cut", "p1.1")
    random, taken = np.random.default_rng(0), set()
    best, score = np.zeros((1, 16, 96), np.float32), 0
    while len(taken) < 2:  # It climbs to features that the first opinion takes for the word.
        features = best + random.normal(0, 1, best.shape).astype(np.float32)
        found = run_peer(tmp_path / "first/source.onnx", {"x.1": features})["p1.1"].item()
        if found > score:
            best, score = features, found
            taken.add(score >= 0.5)
            agree(wavenn, tmp_path, model, subjects, {"x.1": features}, 1e-3)

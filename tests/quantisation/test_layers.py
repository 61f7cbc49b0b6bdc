"""`qualify --layers` finds the layer at fault, and says whose fault it is."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from quantisation import models
from quantisation.models import Sketch

pytestmark = pytest.mark.usefixtures("sdk")
SHAPE = (1, 8, 8, 8)


@pytest.fixture
def diagnose(wavenn, tmp_path):
    def call(package, shape=SHAPE, gain=1, flags=(), **options):
        np.savez(tmp_path / "unseen.npz", x=gain * models.sample(shape, 1))
        flags = ["--inputs", tmp_path / "unseen.npz", "--layers", *flags]
        found = wavenn.json("qualify", package, *flags, **options)["receipt"]["diagnosis"]
        return found, {layer["name"]: layer for layer in found["layers"]}

    return call


@pytest.fixture
def miswired(build, tmp_path):
    """The environment in which the NPU gets these weights with their first quarter reversed."""

    def environment(weights):
        wrong = weights.ravel().copy()
        wrong[: wrong.size // 4] = wrong[: wrong.size // 4][::-1]
        helper = Path(__file__).with_name("miswiring_worker.py")
        words = [sys.executable, "-S", helper, build / "wavenn-worker"]
        words += [weights.tobytes().hex(), wrong.tobytes().hex()]
        script = tmp_path / "worker"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        script.chmod(0o755)
        return {"WAVENN_WORKER": script}

    return environment


def test_a_fault_in_one_of_twenty_layers_is_the_npus(wavenn, diagnose, miswired, tmp_path):
    net = Sketch(SHAPE)
    y = net.rounded("x", 0.03, 128, np.uint8)
    for index in range(20):
        rotation = np.linalg.qr(net.random.standard_normal((8, 8)))[0][:, :, None, None]
        first_constant = len(net.constants)
        y = net.quantised_conv(y, 0.03, rotation, np.uint8, name=f"layer{index}")
        y = net.rounded(y, 0.03, 128, np.uint8)
        if index == 12:
            env = miswired(numpy_helper.to_array(net.constants[first_constant]))
    wavenn("compile", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p", env=env)
    found, layers = diagnose(tmp_path / "p", env=env, code=1)
    assert (found["blame"], found["layer"]) == ("npu", "layer12")
    assert [name for name, layer in layers.items() if layer["blame"]] == ["layer12"]
    chain = [layers[f"layer{index}"] for index in range(20)]
    assert [layer["npu_worst_error"] > 0 for layer in chain] == [i == 12 for i in range(20)]
    # The later layers are right in themselves, and show what they inherit.
    assert [layer["npu_snr_db"] is not None for layer in chain] == [i >= 12 for i in range(20)]


def test_a_fault_in_a_float_layer_is_found_too(wavenn, diagnose, miswired, tmp_path):
    net = Sketch(SHAPE)
    weights = [net.weights(8, 8, 1) for _ in range(3)]
    y = "x"
    for index, kernel in enumerate(weights):
        y = net.node("Relu", net.conv(y, kernel, name=f"layer{index}"))
    env = miswired(weights[1].astype(np.float32).astype(np.float16))
    model = net.save(tmp_path / "m.onnx")
    wavenn("compile", model, "-o", tmp_path / "wrong", env=env)
    found, _ = diagnose(tmp_path / "wrong", env=env, code=1)
    assert (found["blame"], found["layer"]) == ("npu", "layer1")
    wavenn("compile", model, "-o", tmp_path / "right")
    assert diagnose(tmp_path / "right")[0]["blame"] is None


def test_an_uneven_layer_is_blamed_on_quantisation_and_mended(quantise, diagnose, tmp_path):
    model, shape = models.uneven_depthwise(tmp_path / "m.onnx")
    plain = quantise(model, shape, "--equalise", "none", "--min-task-snr", 0, command="compile")
    found, layers = diagnose(plain, shape, code=1)
    assert (found["blame"], found["layer"]) == ("quantisation", "depthwise")
    assert "uneven channels" in layers["depthwise"]["flags"] and "--equalise" in found["verdict"]
    assert {layers[name]["npu_worst_error"] for name in ("first", "depthwise", "last")} == {0}
    assert layers["first"]["blame"] is None

    found, layers = diagnose(quantise(model, shape, command="compile"), shape)
    assert found["blame"] is None and layers["depthwise"]["flags"] == []
    assert found["outputs"][0]["snr_db"] > 25


def test_a_layers_own_error_is_told_from_what_it_inherits(quantise, diagnose, tmp_path):
    net = Sketch(SHAPE)
    y = net.conv("x", net.weights(8, 8, 1), name="first")
    y = net.conv(y, net.weights(8, 8, 1), name="second")
    package = quantise(net.save(tmp_path / "m.onnx"), SHAPE, command="compile")
    _, layers = diagnose(package)
    noise = {
        key: 10 ** (-layers["second"][f"{key}snr_db"] / 10) for key in ("", "own_", "inherited_")
    }
    assert noise[""] == pytest.approx(noise["own_"] + noise["inherited_"])

    found, layers = diagnose(package, gain=4, code=1)
    assert "saturated" in layers["x"]["flags"] and "saturated" in found["outputs"][0]["flags"]
    assert "saturates" in found["verdict"]
    assert layers["first"]["snr_db"] < layers["first"]["own_snr_db"]


def test_rounding_a_result_counts_as_the_layers_own_error(quantise, diagnose, tmp_path):
    net = Sketch(SHAPE)
    net.node("Tanh", net.conv("x", net.weights(8, 8, 1)), name="tanh")
    model = net.save(tmp_path / "m.onnx")
    package = quantise(model, SHAPE, command="compile")
    step = models.parameters_of(package, "quantise")["scales"][-1]["scale"]
    y = models.peer_answer(model, models.sample(SHAPE, 1))
    expected = models.snr(np.rint(y / step) * step, y)
    _, layers = diagnose(package, flags=["--min-snr", 30])
    assert layers["tanh"]["own_snr_db"] == pytest.approx(expected, abs=0.1)


def test_single_steps_that_grow_are_nobodys_fault(quantise, diagnose, tmp_path):
    shape = (1, 16, 16, 16)
    net, y = Sketch(shape), "x"
    for index in range(5):
        y = net.conv(y, net.weights(16, 16, 3))
        y = net.node("Mul", y, net.node("Sigmoid", y, name=f"table{index}"))
    net.conv(y, net.weights(8, 16, 1))
    package = quantise(net.save(tmp_path / "m.onnx"), shape, command="compile")
    found, layers = diagnose(package, shape)
    assert found["blame"] is None
    assert max(layer["npu_worst_error"] or 0 for layer in layers.values()) <= 1


def test_tables_whose_nodes_alternate_are_each_one_layer(quantise, diagnose, tmp_path):
    net = Sketch(SHAPE)
    roots = [net.conv("x", net.weights(8, 8, 1)) for _ in range(2)]
    gates = [net.node("Sigmoid", roots[i], name=f"gate{i}") for i in range(2)]
    terms = [net.node("Mul", roots[i], gates[i]) for i in range(2)]
    net.conv(net.node("Add", *terms), net.weights(8, 8, 1))
    package = quantise(net.save(tmp_path / "m.onnx"), SHAPE, command="compile")
    _, layers = diagnose(package)
    assert all(layers[f"gate{i}"]["npu_worst_error"] <= 1 for i in range(2))


def test_a_constant_output_is_flagged(quantise, diagnose, tmp_path):
    net = Sketch(SHAPE)
    net.conv("x", 1e-4 * net.weights(1, 8, 1), [100])
    package = quantise(net.save(tmp_path / "m.onnx"), SHAPE, command="compile")
    assert diagnose(package)[0]["outputs"][0]["flags"] == ["constant"]

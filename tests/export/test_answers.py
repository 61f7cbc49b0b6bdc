"""The model's answer, from ports.json and the NBG alone."""

import numpy as np
import pytest
from onnx import helper
from PIL import Image, ImageDraw, ImageFont

from export.host import Exported
from operators.running import run_peer
from quantisation import models
from quantisation.models import Sketch
from session import samples

pytestmark = pytest.mark.usefixtures("sdk", "older_sdk")


@pytest.fixture
def exported(wavenn, tmp_path):
    """Compiles, qualifies and exports, and leaves nothing but the folder."""

    def export(model, *flags):
        wavenn("compile", model, "-o", tmp_path / "package", *flags)
        wavenn("export", tmp_path / "package", "-o", tmp_path / "export")
        (tmp_path / "package").rename(tmp_path / "gone")
        return Exported(wavenn, tmp_path / "export")

    return export


def quantised_for(target, folder, shape):
    seen = models.samples(folder / "seen", shape, range(4))
    unseen = models.samples(folder / "unseen", shape, [9])
    return "--target", target, "--precision", "u8", "--calibrate", seen, "--qualify", unseen


def layouts(export):
    return [[port["layout"] for port in export.ports[side]] for side in ("inputs", "outputs")]


def digit(number, size):
    picture = Image.new("L", (28, 28))
    ImageDraw.Draw(picture).text((14, 14), str(number), 255, ImageFont.load_default(size), "mm")
    return {"Input3": np.asarray(picture, np.float32)[None, None] / 255}


def test_mnist_for_the_a733(wavenn, exported, data, tmp_path):
    model = data("models/zoo/mnist.onnx")
    seen = [samples.npz(tmp_path / f"{i}.npz", **digit(i % 10, 20 + i // 4)) for i in range(20)]
    unseen = [samples.npz(tmp_path / f"unseen{i}.npz", **digit(i, 26)) for i in (2, 7)]
    flags = "--target", "a733", "--precision", "u8", "--calibrate", *seen, "--qualify", *unseen
    export = exported(model, *flags)

    nbg = export.folder / "model.nb"
    assert nbg.read_bytes()[:12] == b"VPMN" + np.array([0x10020, 0x1000003B], "<u4").tobytes()
    assert export.ports["nbg"]["known_to_load"] == ["VIPLite 2.0.3 on the A733 (reported)"]
    assert [sample["from"] for sample in export.ports["samples"]] == [file.name for file in unseen]
    for sample, number in zip(export.ports["samples"], (2, 7), strict=True):
        folder, got = export.folder / sample["folder"], tmp_path / f"got{number}.npz"
        wavenn("probe", nbg, "--inputs", folder / "inputs.npz", "-o", got)
        assert got.read_bytes() == (folder / "outputs.npz").read_bytes()
        assert np.frombuffer((folder / "output0.dat").read_bytes(), np.uint8).argmax() == number

    ((name, expected),) = run_peer(model, digit(3, 25)).items()
    assert models.snr(export.run_by_layouts(digit(3, 25))[name], expected) > 25


def test_channels_last_and_bytes_at_the_ports(exported, tmp_path):
    net = Sketch((1, 10, 12, 3), dtype=np.int8)
    x = net.node("DequantizeLinear", "x", 0.02, net.constant(-3, np.int8))
    x = net.rounded(net.node("Transpose", x, perm=[0, 3, 1, 2]), 0.02, 125, np.int8)
    y = net.rounded(net.quantised_conv(x, 0.02, net.weights(5, 3, 3), np.int8), 0.06, 120, np.int8)
    net.node("Transpose", y, perm=[0, 2, 3, 1])
    model = net.save(tmp_path / "m.onnx")
    inputs = {"x": net.random.integers(-128, 128, net.shape, np.int8)}
    given = samples.npz(tmp_path / "x.npz", **inputs)
    export = exported(model, "--target", "t527", "--qualify", given)

    assert layouts(export) == [["NCHW"], ["NCHW"]]
    expected = run_peer(model, inputs)["y"]
    for way in export.run, export.run_by_layouts:
        np.testing.assert_allclose(way(inputs)["y"], expected, atol=0.061)


def test_blocks_of_pixels_and_a_final_softmax(exported, tmp_path):
    net = Sketch((1, 3, 64, 64))
    x = net.node("Relu", net.conv("x", net.weights(4, 3, 3), strides=[2, 2]))
    net.node("Softmax", net.conv(x, net.weights(3, 4, 1), strides=[2, 2]), axis=1)
    model = net.save(tmp_path / "m.onnx")
    export = exported(model, *quantised_for("s905d3", tmp_path, net.shape))

    assert layouts(export) == [["steps"], ["steps"]]
    assert export.ports["inputs"][0]["shape"][1] > 3
    assert export.ports["after"][-1]["op"] == "Softmax"
    x = models.sample(net.shape, 20)
    assert models.snr(export.run({"x": x})["y"], models.peer_answer(model, x)) > 25

    sample = export.folder / "sample-0"
    with np.load(sample / "model-inputs.npz") as given, np.load(sample / "model-outputs.npz") as y:
        np.testing.assert_array_equal(given["x"], models.sample(net.shape, 9))
        np.testing.assert_allclose(export.run(dict(given))["y"], y["y"], atol=1e-6)


def test_the_ports_come_in_the_order_of_the_nbg(exported, tmp_path):
    nodes = [
        samples.conv("second", "early"),
        samples.conv("first", "a"),
        helper.make_node("Add", ["a", "early"], ["sum"]),
        helper.make_node("Floor", ["sum"], ["late"]),
    ]
    inputs = {name: samples.sample(seed) for seed, name in enumerate(["first", "second"])}
    ports = [dict.fromkeys(names, samples.SHAPE) for names in (inputs, ["late", "early"])]
    model = samples.save(tmp_path / "m.onnx", nodes, *ports, {"w": samples.weights(0)})
    given = samples.npz(tmp_path / "x.npz", **inputs)
    export = exported(model, "--qualify", given, "--min-snr", 15)

    assert [port["name"] for port in export.ports["inputs"]] == ["second", "first"]
    assert [port["name"] for port in export.model["inputs"]] == ["first", "second"]
    actual, expected = export.run(inputs), run_peer(model, inputs)
    np.testing.assert_allclose(actual["early"], expected["early"], atol=0.02)
    assert np.mean(actual["late"] == expected["late"]) > 0.98

    sample = export.folder / "sample-0"
    assert (sample / "sample.txt").read_text().split() == [
        *("[network]", "../model.nb", "[input]", "./input0.dat", "./input1.dat"),
        *("[golden]", "./output0.dat", "./output1.dat"),
    ]
    assert (sample / "input0.dat").read_bytes() == inputs["second"].astype("<f2").tobytes()


@pytest.mark.parametrize(("frames", "has_states"), [(8, True), (64, False)])
def test_a_stream(exported, tmp_path, frames, has_states):
    net = Sketch((1, 8, "time"))
    x = net.node("Conv", "x", net.weights(8, 8, 5)[..., 0], np.ones(8), pads=[2, 2], strides=[2])
    net.node("Conv", net.node("Relu", x), net.weights(4, 8, 3)[..., 0], pads=[1, 1])
    model = net.save(tmp_path / "m.onnx")
    sequence = models.sample((1, 8, 2 * frames + 5), 1)
    flags = "--stream-axis", "x:2", "--shape", f"x=1x8x{frames}"
    export = exported(model, *flags, "--qualify", samples.npz(tmp_path / "x.npz", x=sequence))

    assert any(port["role"] == "state" for port in export.model["inputs"]) == has_states
    expected = models.peer_answer(model, sequence)
    np.testing.assert_allclose(export.run_stream(sequence), expected, atol=0.02)

"""A model that ends in NonMaxSuppression, as a package."""

import ctypes
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from operators import detectors
from operators.detectors import FLOAT, INT64, Builder
from operators.running import assert_within_range, run_peer
from session import samples
from wavenn import InferenceSession, _native

pytestmark = pytest.mark.usefixtures("sdk")


@pytest.fixture(scope="module")
def made(wavenn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tail")
    for name, seed in ("black", None), ("noise", 1):
        samples.npz(folder / f"{name}.npz", **detectors.photo(seed))
    model = detectors.detector(folder / "model.onnx", detectors.branched)
    flags = "--mode", "strict", "--qualify", folder / "noise.npz"
    wavenn("compile", model, "-o", folder / "package", *flags)
    return folder


@pytest.fixture
def package(made, tmp_path):
    return shutil.copytree(made / "package", tmp_path / "package")


@pytest.mark.parametrize("mode", ["strict", "hybrid", "cpu", "oracle"])
def test_a_stripped_package_keeps_its_outputs_in_every_mode(wavenn, run, made, tmp_path, mode):
    wavenn("strip", made / "package", "-o", tmp_path / "stripped")
    for name, seed, count in ("black", None, 0), ("noise", 1, detectors.MOST):
        done = run(tmp_path / "stripped", "--mode", mode, inputs=made / f"{name}.npz")
        assert_within_range(
            done.outputs, run_peer(made / "model.onnx", detectors.photo(seed)), 5e-3
        )
        assert done.outputs["boxes"].shape == (count, 4)
    if mode in ("strict", "hybrid"):
        assert done.evidence["provider"] == "npu"
        assert "NonMaxSuppression" in done.evidence["host_operators"]


def test_inspect_shows_the_models_own_ports_and_where_the_tail_runs(wavenn, made):
    for subject in "model.onnx", "package":
        summary = wavenn.json("inspect", made / subject)
        shapes = {port["name"]: port["shape"] for port in summary["outputs"]}
        assert shapes == {"boxes": [None, 4], "scores": [None]}
        engines = {node["op"]: node["engine"] for node in summary["nodes"]}
        assert engines["NonMaxSuppression"] == engines["Sigmoid"] == "CPU" != engines["Conv"]
        assert summary["npu_mac_fraction"] == 1 and summary["strict_obstacle"] is None


def test_every_engine_is_judged_on_the_body(made):
    receipt = json.loads(samples.only(made / "package", "receipt.json").read_text())
    assert receipt["source"]["agrees"] and receipt["engines"]["onnxruntime"]["agrees"]
    assert set(receipt["engines"]["onnxruntime"]["outputs"]) == {"places", "logits"}


@pytest.mark.parametrize(
    ("subject", "mode"), [("model.onnx", "cpu"), ("package", "cpu"), ("package", "strict")]
)
def test_bench_times_the_whole_model_beside_onnx_runtime(wavenn, made, subject, mode):
    flags = "--inputs", made / "noise.npz", "--mode", mode, "--pairs", 32
    assert wavenn.json("bench", made / subject, *flags)["peer_difference"] < 0.5


def test_a_quantised_package_decodes_its_boxes_in_floats(wavenn, run, made, tmp_path):
    """In one range of 8 bits with the pixels, the boxes would move by a quarter of one."""
    model = detectors.detector(tmp_path / "m.onnx", detectors.plain)
    seen = [samples.npz(tmp_path / f"{seed}.npz", **detectors.photo(seed)) for seed in (1, 2, 3)]
    flags = "--target", "imx8mp", "--precision", "u8", "--calibrate", *seen[:2]
    wavenn("compile", model, "-o", tmp_path / "p", *flags, "--qualify", seen[2])
    outputs = run(tmp_path / "p", "--mode", "strict", inputs=seen[0]).outputs
    expected = run_peer(model, detectors.photo(1))
    assert np.abs(outputs["boxes"] - expected["boxes"])[..., :2].max() < 0.05
    picked, wanted = ({*map(tuple, found["picked"])} for found in (outputs, expected))
    assert len(picked & wanted) >= 0.8 * len(wanted) > 10


def test_a_quantisation_is_judged_by_the_boxes_that_the_tail_gives(wavenn, tmp_path):
    model = detectors.detector(tmp_path / "m.onnx", detectors.end_to_end)
    photos = [tmp_path / f"{seed}.png" for seed in range(6)]
    for seed, path in enumerate(photos):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)).save(
            path
        )
    flags = "--target", "imx8mp", "--task", "detect", "--scale", 1 / 255, "--calibrate", *photos[:4]
    done = wavenn.json("compile", model, "-o", tmp_path / "p", *flags, "--qualify", *photos[4:])
    gate = done["receipt"]["task_gate"]
    assert gate["passed"] and gate["metric"] != "snr_db" and gate["value"] >= 0.9


def test_the_runtime_library_runs_it_alone(wavenn, build, made, tmp_path, monkeypatch):
    monkeypatch.setattr(_native, "library", lambda: ctypes.CDLL(build / "libwavenn-runtime.so"))
    wavenn("strip", made / "package", "-o", tmp_path / "stripped")
    with InferenceSession(tmp_path / "stripped", mode="strict") as session:
        for seed in 1, None, 1:
            expected = run_peer(made / "model.onnx", detectors.photo(seed))
            outputs = session.run(list(expected), detectors.photo(seed))
            assert_within_range(dict(zip(expected, outputs, strict=True)), expected, 5e-3)


def test_a_tail_may_read_the_models_inputs(wavenn, run, tmp_path):
    net = Builder()
    centres, scores = detectors.predictions(net)
    boxes, scores = net.Div(centres, "zoom"), net.Transpose(scores, perm=[0, 2, 1])
    net.NonMaxSuppression(boxes, scores, "most", [0.5], center_point_box=1, to_be="y")
    ports = {"x": (FLOAT, [1, 3, 16, 16]), "zoom": (FLOAT, [1]), "most": (INT64, [1])}
    model = net.save(tmp_path / "m.onnx", ports, {"y": (INT64, [None, 3])})
    for most in 1, 2:
        inputs = detectors.photo(1) | {"zoom": np.float32([2]), "most": np.int64([most])}
        file = samples.npz(tmp_path / "given.npz", **inputs)
        if most == 1:
            wavenn("compile", model, "-o", tmp_path / "p", "--qualify", file)
        outputs = run(tmp_path / "p", "--mode", "strict", inputs=file).outputs
        assert_within_range(outputs, run_peer(model, inputs), 0)


def test_only_a_package_with_a_tail_has_the_newer_format(wavenn, made, model, tmp_path):
    assert wavenn.json("inspect", made / "package")["format"] == 3
    wavenn("import", model, "-o", tmp_path / "plain")
    assert wavenn.json("inspect", tmp_path / "plain")["format"] == 2


def test_a_model_with_a_tail_is_no_stream(wavenn, made, tmp_path):
    flags = "-o", tmp_path / "p", "--stream-axis", "x:3"
    assert "a stream cannot end in" in wavenn("import", made / "model.onnx", *flags, code=1).stderr


def forge(package, old, new):
    """Changes the last place that has those bytes, which lies in the tail."""
    path = package / "model.pb"
    before, found, after = path.read_bytes().rpartition(old)
    assert found
    path.write_bytes(before + new + after)
    samples.reseal(package / "manifest.json", graph_sha256=samples.sha256(path))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"\x0a\x06places", b"\x0a\x06plazes", "its tail: nothing gives its input 'plazes'"),
        (b"\x12\x08Compress\x1a", b"\x12\x08Compresz\x1a", "the operator is unknown"),
        (b"\x12\x06Gather\x1a", b"\x12\x06Either\x1a", "lacks a condition or a branch"),
        (b"\x12\x07Sigmoid\x1a", b"\x12\x07NonZero\x1a", "no engine runs this operator"),
        (b"\x12\x06Gather\x1a", b"\x12\x06MatMul\x1a", "(MatMul): input"),
        (b"\x12\x05Equal\x1a", b"\x12\x05Range\x1a", "(Range): input 2 is missing"),
    ],
)
def test_a_resealed_tail_that_is_unsound_is_refused(run, made, package, old, new, words):
    forge(package, old, new)
    assert words in run(package, "--mode", "cpu", inputs=made / "noise.npz", code=1).stderr


def test_a_tail_that_is_not_the_sources_does_not_qualify(wavenn, made, package):
    shutil.rmtree(package / "runtimes")
    forge(package, b"\x12\x03Mul\x1a", b"\x12\x03Add\x1a")
    wavenn("compile", package)
    done = wavenn("qualify", package, "--inputs", made / "noise.npz", code=1)
    assert "its tail gives another 'boxes'" in done.stderr

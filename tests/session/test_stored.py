"""The graphs and plans that a package stores, and what their seals catch."""

import json
import shutil

import numpy as np
import pytest
from onnx import helper

from session import samples
from session.release import RELEASED

pytestmark = pytest.mark.usefixtures("sdk")


def flip(path):
    data = bytearray(path.read_bytes()) or bytearray(1)
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def field(path, name):
    return json.loads(path.read_text())[name]


@pytest.mark.parametrize("name", ["model.pb", "model.bin"])
def test_a_damaged_model_runs_nowhere(run, package, name):
    flip(package / name)
    assert f"{name} is damaged or replaced" in run(package, code=12).stderr


@pytest.mark.parametrize("name", ["program.pb", "program.bin"])
def test_a_damaged_program_never_reaches_the_npu_and_is_made_again(wavenn, run, package, name):
    flip(samples.only(package, name))
    assert f"{name} is damaged or replaced" in run(package, "--mode", "strict", code=12).stderr
    assert run(package).evidence["provider"] == "cpu"
    wavenn("compile", package, "--force")
    assert wavenn.json("qualify", package)["qualified"]


def test_another_models_graph_fails_even_when_resealed(run, package, originals):
    for name in ["model.pb", "model.bin"]:
        shutil.copy(originals / "other" / name, package)
    samples.reseal(package / "manifest.json", graph_sha256=samples.sha256(package / "model.pb"))
    assert "weights were swapped" in run(package, code=12).stderr


def forge_data(package, data):
    before = samples.sha256(package / "model.bin").encode()
    (package / "model.bin").write_bytes(data)
    after = samples.sha256(package / "model.bin").encode()
    (package / "model.pb").write_bytes((package / "model.pb").read_bytes().replace(before, after))
    samples.reseal(package / "manifest.json", graph_sha256=samples.sha256(package / "model.pb"))


def test_a_stream_that_is_wrong_at_its_joints_does_not_qualify(wavenn, tmp_path):
    forged, source = tmp_path / "forged", RELEASED / "0.1.0/stream/source.onnx"
    wavenn("import", source, "-o", forged, "--stream-axis", "x:2", "--shape", "x=1x8x48")
    data, context = (forged / "model.bin").read_bytes(), np.int64([18, 18]).tobytes()
    assert data.count(context) == 1
    forge_data(forged, data.replace(context, np.int64([2, 18]).tobytes()))
    wavenn("compile", forged)
    assert "does not compute what" in wavenn("qualify", forged, code=1).stderr


def test_a_stream_whose_source_has_one_length_qualifies(wavenn, model, tmp_path):
    wavenn("compile", model, "-o", tmp_path / "stream", "--stream-axis", "x:3")
    wavenn("qualify", tmp_path / "stream")
    source = field(samples.only(tmp_path / "stream", "receipt.json"), "source")
    assert source["agrees"] and source["elements"]


def test_forged_weights_under_perfect_seals_do_not_qualify(wavenn, model, originals, tmp_path):
    """Even with no ONNX Runtime to give a second opinion."""
    forged = tmp_path / "forged"
    wavenn("import", model, "-o", forged)
    forge_data(forged, (originals / "other/model.bin").read_bytes())
    wavenn("compile", forged)
    done = wavenn("qualify", forged, code=1, env={"WAVENN_ONNXRUNTIME": "none"})
    assert "does not compute what" in done.stderr
    assert not field(samples.only(forged, "receipt.json"), "source")["agrees"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"\x12\x04Relu", b"\x12\x04Ralu", "the operator is unknown; update wavenn"),
        (b"\x12\x04Relu", b"\x12\x04Conv", "input 1 is missing"),
        (b"\x08\x1d", b"\x08\x7f", "opset 127"),
        (b"\x1a\x04\x08\x08\x01\x03", b"\x1a\x04\x08\x7f\x01\x03", "lie outside their file"),
        (b"\x0a\x01a\x10\x01", b"\x0a\x01b\x10\x01", "two values are named 'b'"),
        (b"\x0a\x01a\x10\x01", b"\x0a\x01\xff\x10\x01", "not UTF-8"),
    ],
)
def test_a_resealed_graph_that_is_unsound_is_refused(wavenn, package, old, new, words):
    path = package / "model.pb"
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    samples.reseal(package / "manifest.json", graph_sha256=samples.sha256(path))
    stderr = wavenn("inspect", package, code=1, errors="replace").stderr
    assert "model.pb" in stderr and words in stderr


@pytest.mark.parametrize("old, new", [(b"\n", b"\r\n"), (b"\n  ", b"\n\t")])
def test_a_seal_outlasts_other_white_space(run, package, old, new):
    for path in package.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(old, new))
    assert run(package, "--mode", "strict").evidence["provider"] == "npu"


def test_equal_weights_are_stored_once(wavenn, tmp_path):
    nodes = [samples.conv("x", "a"), helper.make_node("Conv", ["a", "v"], ["y"], pads=[0, 1, 0, 1])]
    weights = {"w": samples.weights(0), "v": samples.weights(0)}
    ports = {"x": samples.SHAPE}, {"y": samples.SHAPE}
    wavenn("compile", samples.save(tmp_path / "m", nodes, *ports, weights), "-o", tmp_path / "p")
    stored = np.fromfile(tmp_path / "p/model.bin", np.float32)
    np.testing.assert_array_equal(stored, weights["w"].ravel())
    assert samples.only(tmp_path / "p", "program.bin").stat().st_size == 0


def test_the_plans_are_those_that_the_build_names(package):
    plans = field(samples.only(package, "build.json"), "program")["plan_sha256"]
    assert plans == [samples.sha256(samples.only(package, "*.plan"))]

"""`wavenn import`, and packages on the CPU. None of this needs the SDK."""

import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from operators import detectors
from session import samples


@pytest.fixture
def imported(wavenn, model, tmp_path):
    wavenn("import", model, "-o", tmp_path / "imported", env={"WAVENN_HOME": tmp_path / "nothing"})
    return tmp_path / "imported"


def test_the_same_model_gives_the_same_bytes_under_any_name(wavenn, model, imported, tmp_path):
    wavenn("import", shutil.copy(model, tmp_path / "renamed.onnx"), "-o", tmp_path / "again")
    assert samples.files(tmp_path / "again") == samples.files(imported)
    assert (imported / "source.onnx").read_bytes() == model.read_bytes()


def test_importable_is_not_qualified(wavenn, run, imported):
    summary = wavenn.json("inspect", imported)
    assert (summary["target"], summary["qualified"], summary["cycles"]) == ("wave", False, None)
    assert [node["name"] for node in summary["nodes"]] == ["first", "relu", "second"]
    refused = run(imported, "--mode", "strict", code=1)
    assert f"wavenn compile {imported}" in refused.stderr
    assert refused.evidence["cpu_sessions"] == refused.evidence["native_dispatches"] == 0
    fallen = run(imported)
    assert fallen.evidence["provider"] == "cpu"
    assert fallen.evidence["fallback_reason"] in fallen.stderr
    assert f"wavenn compile {imported}" in fallen.stderr
    assert run(imported, "--mode", "cpu").stderr == ""


def test_external_weights_move_into_the_package(wavenn, run, model, tmp_path):
    folder = tmp_path / "exported"
    folder.mkdir()
    onnx.save(onnx.load(model), folder / "m.onnx", save_as_external_data=True, size_threshold=0)
    wavenn("import", folder / "m.onnx", "-o", tmp_path / "whole")
    shutil.rmtree(folder)
    outputs = run(tmp_path / "whole", "--mode", "cpu").outputs
    np.testing.assert_allclose(outputs["y"], samples.expected(samples.sample()), atol=1e-4)


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ([], 1, "--shape x="),
        (["--shape", "z=1x8x1x4"], 1, "no input 'z'"),
        (["--shape", "x=1x9x1x4"], 1, "[1,8,1,?]"),
        (["--shape", "x=1x8x1x99999999999"], 1, "limit"),
        (["--shape", "x=1x8x1x"], 2, "--shape"),
        (["--shape", "x=1x8x1x-4"], 2, "--shape"),
        (["--shape", "x=1x8x1x4", "--target", "toaster"], 2, "toaster"),
        (["--shape", "x=1x8x1x4", "--target", "a311d"], 1, "--calibrate"),
        (["--shape", "x=1x8x1x4", "--precision", "fp4"], 2, "fp4"),
        (["--shape", "x=1x8x1x4", "--bgr"], 2, "--task classify"),
        (["--task", "classify", "--mean", "1,2"], 2, "--mean"),
    ],
)
def test_wrong_options_leave_nothing(wavenn, tmp_path, flags, code, words):
    model = samples.network(tmp_path / "open.onnx", width="T")
    assert words in wavenn("import", model, "-o", tmp_path / "p", *flags, code=code).stderr
    assert list(tmp_path.iterdir()) == [model]


def test_a_fixed_input_admits_only_its_value(wavenn, run, tmp_path):
    nodes = [helper.make_node("Reshape", ["x", "to"], ["y"])]
    ports = {"x": samples.SHAPE, "to": (TensorProto.INT64, [2])}
    model = samples.save(tmp_path / "reshape.onnx", nodes, ports, {"y": ["a", "b"]})
    wavenn("import", model, "-o", tmp_path / "p", "--fix", "to=16,16")
    same = samples.npz(tmp_path / "same.npz", x=samples.sample(), to=np.array([16, 16]))
    other = samples.npz(tmp_path / "other.npz", x=samples.sample(), to=np.array([8, 32]))
    assert run(tmp_path / "p", "--mode", "cpu", inputs=same).outputs["y"].shape == (16, 16)
    assert "--fix" in run(tmp_path / "p", "--mode", "cpu", inputs=other, code=1).stderr


@pytest.mark.parametrize("text", ["cat\n\ndög\n", "\ufeffcat \r\n\r\ndög\r\n\r\n", "cat\r\rdög"])
def test_class_names_survive_the_way_they_were_saved(wavenn, tmp_path, text):
    nodes = [helper.make_node("GlobalAveragePool", ["x"], ["y"])]
    model = samples.save(tmp_path / "m.onnx", nodes, {"x": (1, 3, 8, 8)}, {"y": (1, 3, 1, 1)})
    (tmp_path / "names").write_bytes(text.encode())
    flags = ["--task", "classify", "--class-names", tmp_path / "names", "--mean", "127.5"]
    task = wavenn.json("import", model, "-o", tmp_path / "p", *flags)["task"]
    assert (task["class_names"], task["mean"]) == (["cat", "", "dög"], [127.5] * 3)


def test_force_replaces_only_a_package(wavenn, model, imported, tmp_path):
    other = samples.network(tmp_path / "other.onnx", seed=1)
    assert "--force" in wavenn("import", other, "-o", imported, code=1).stderr
    (imported / "notes.txt").write_text("mine")
    before = samples.files(tmp_path)
    for place in (imported, tmp_path, model):
        done = wavenn("import", other, "-o", place, "--force", code=1)
        assert "replaces only a package" in done.stderr
    assert samples.files(tmp_path) == before
    (imported / "notes.txt").unlink()
    wavenn("import", other, "-o", imported, "--force")
    assert (imported / "source.onnx").read_bytes() == other.read_bytes()


def test_a_full_disk_keeps_the_old_package(wavenn, model, imported, tmp_path):
    before = samples.files(tmp_path)
    done = wavenn(
        "import", model, "-o", imported, "--force", code=1, preexec_fn=samples.disk_of(200)
    )
    assert "cannot write" in done.stderr
    assert samples.files(tmp_path) == before and not list(tmp_path.glob(".*"))


def test_outputs_stay_outside_the_package(wavenn, imported, inputs, tmp_path):
    (tmp_path / "link").symlink_to(imported)
    before = samples.files(imported)
    for flags in (
        ["--outputs", tmp_path / "link" / "out.npz"],
        ["--outputs", tmp_path / "out.npz", "--evidence", imported / "manifest.json", "--force"],
    ):
        assert (
            "inside the package"
            in wavenn("run", imported, "--inputs", inputs, *flags, code=1).stderr
        )
    assert samples.files(imported) == before


@pytest.mark.parametrize("mode", ["cpu", "hybrid", "strict"])
def test_swapped_weights_fail_even_when_resealed(run, imported, tmp_path, mode):
    source = samples.network(imported / "source.onnx", seed=1)
    assert "source.onnx is damaged or replaced" in run(imported, "--mode", mode, code=12).stderr
    samples.reseal(imported / "manifest.json", source_sha256=samples.sha256(source))
    done = run(imported, "--mode", mode, code=12)
    assert "weights were swapped" in done.stderr
    assert done.evidence["classification"] == "preflight-rejected"


def test_a_damaged_manifest_is_named(run, imported):
    path = imported / "manifest.json"
    text = path.read_text()
    path.write_text(text[:200])
    assert "manifest.json" in run(imported, code=1).stderr
    path.write_text(text.replace('"wave"', '"a311d"'))
    assert "changed after it was sealed" in run(imported, code=12).stderr
    path.write_text(json.dumps({**json.loads(text), "version": 4}))
    assert "format version 4" in run(imported, code=1).stderr
    path.unlink()
    assert "not a package" in run(imported, code=1).stderr


@pytest.mark.parametrize("field", ["graph_sha256", "quantisation", "target", "task"])
@pytest.mark.parametrize("value", [7, [{"name": 1, "shape": [-1]}]])
def test_resealed_nonsense_is_refused(wavenn, imported, field, value):
    samples.reseal(imported / "manifest.json", **{field: value})
    assert "imported" in wavenn("inspect", imported, code=1).stderr


def test_the_ports_of_an_integer_layer_show_their_scales(wavenn, tmp_path):
    net = detectors.Builder()
    weights = np.ones((16, 4), np.uint8), 0.25, np.uint8(0)
    net.QLinearMatMul("x", 0.5, np.uint8(3), *weights, 2.0, np.uint8(7), to_be="y")
    byte = onnx.TensorProto.UINT8
    model = net.save(tmp_path / "m.onnx", {"x": (byte, [1, 16])}, {"y": (byte, [1, 4])})
    for summary in (
        wavenn.json("inspect", model),
        wavenn.json("import", model, "-o", tmp_path / "p"),
    ):
        ports = summary["inputs"] + summary["outputs"]
        assert [(port["scale"], port["zero_point"]) for port in ports] == [(0.5, 3), (2, 7)]

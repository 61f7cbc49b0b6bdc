"""`wavenn run` and `bench` on the host, which need no SDK."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from session import samples


@pytest.mark.parametrize("mode", ["hybrid", "cpu", "oracle"])
def test_a_bare_model_runs_on_the_cpu(run, model, mode):
    done = run(model, "--mode", mode, "--run-id", "first-1")
    np.testing.assert_allclose(done.outputs["y"], samples.expected(samples.sample()), atol=1e-4)
    assert done.stderr == ""
    wanted = {
        "provider": "cpu",
        "device": None,
        "native_dispatches": 0,
        "confirmed_native_calls": 0,
        "cpu_sessions": 1,
        "fallback_reason": None,
        "model_sha256": samples.sha256(model),
        "run_id": "first-1",
        "classification": "success",
    }
    assert {key: done.evidence[key] for key in wanted} == wanted


def test_strict_mode_refuses_a_bare_model(run, model):
    done = run(model, "--mode", "strict", code=1)
    assert "wavenn compile" in done.stderr
    assert (done.evidence["cpu_sessions"], done.evidence["provider"]) == (0, None)


def test_open_shapes_follow_the_inputs(run, tmp_path):
    model = samples.network(tmp_path / "open.onnx", width="T")
    for width in (5, 77):
        x = samples.sample(shape=(1, 8, 1, width))
        done = run(model, inputs=samples.npz(tmp_path / "x.npz", x=x))
        np.testing.assert_allclose(done.outputs["y"], samples.expected(x), atol=1e-4)


def test_compressed_fortran_arrays_give_the_same_result(run, model, tmp_path):
    plain = run(model)
    np.savez_compressed(tmp_path / "saved.npz", x=np.asfortranarray(samples.sample()))
    saved = run(model, inputs=tmp_path / "saved.npz")
    for key in ("inputs_sha256", "outputs_sha256"):
        assert saved.evidence[key] == plain.evidence[key] is not None


def with_nan():
    x = samples.sample()
    x.flat[7] = np.nan
    return x


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"z": samples.sample()}, ["no input 'z'", "'x' float32 [1,8,1,32]"]),
        ({"x": samples.sample(), "extra": samples.sample()}, ["no input 'extra'"]),
        ({"x": samples.sample().astype(np.float64)}, ["'x'", "float64", "float32"]),
        ({"x": samples.sample()[0]}, ["'x'", "[8,1,32]", "[1,8,1,32]"]),
        ({"x": with_nan()}, ["'x'", "not finite", "element 7"]),
    ],
)
def test_a_wrong_input_is_named(run, model, tmp_path, arrays, words):
    done = run(model, inputs=samples.npz(tmp_path / "wrong.npz", **arrays), code=1)
    assert all(word in done.stderr for word in ["wrong.npz", *words]), done.stderr


@pytest.mark.parametrize("victim", ["model", "inputs"])
def test_a_truncated_file_is_named(run, model, inputs, victim):
    path = {"model": model, "inputs": inputs}[victim]
    path.write_bytes(path.read_bytes()[:-300])
    assert path.name in run(model, code=1).stderr


def test_a_flipped_bit_in_an_npz_is_noticed(run, model, inputs):
    content = bytearray(inputs.read_bytes())
    content[400] ^= 1
    inputs.write_bytes(content)
    assert "damaged" in run(model, code=1).stderr


@pytest.mark.parametrize("run_id", ["", "-a", "Upper", "a_b", "a/b", "a" * 65])
def test_a_bad_run_id_is_a_usage_error(run, model, run_id):
    assert "run id" in run(model, f"--run-id={run_id}", code=2).stderr


def test_an_unknown_device_is_a_usage_error_even_on_the_cpu(run, model):
    assert "toaster" in run(model, "--device", "toaster", code=2).stderr


def test_outputs_replace_nothing_without_force(wavenn, model, inputs, tmp_path):
    outputs = tmp_path / "out.npz"
    outputs.write_text("mine")
    command = ["run", model, "--inputs", inputs, "--outputs"]
    assert "--force" in wavenn(*command, outputs, code=1).stderr
    assert outputs.read_text() == "mine"
    wavenn(*command, outputs, "--force")
    assert "y" in np.load(outputs)
    assert "is the model" in wavenn(*command, model, "--force", code=1).stderr


def test_a_full_disk_keeps_the_old_output(wavenn, model, inputs, tmp_path):
    outputs = tmp_path / "out.npz"
    outputs.write_text("mine")
    before = samples.files(tmp_path)
    flags = ["--inputs", inputs, "--outputs", outputs, "--force"]
    done = wavenn("run", model, *flags, code=1, preexec_fn=samples.disk_of(500))
    assert "cannot write" in done.stderr and "out.npz" in done.stderr
    assert samples.files(tmp_path) == before


def test_what_we_lack_goes_to_onnx_runtime_in_hybrid_mode_only(run, tmp_path):
    nodes = [helper.make_node("Unique", ["x"], ["y"], "distinct")]
    outputs = {"y": (TensorProto.FLOAT, [None])}
    model = samples.save(tmp_path / "lacking.onnx", nodes, {"x": samples.SHAPE}, outputs)
    done = run(model)
    np.testing.assert_array_equal(done.outputs["y"], np.unique(samples.sample()))
    assert done.evidence["provider"] == "onnxruntime"
    assert "Unique" in done.evidence["fallback_reason"]
    assert "Unique" in done.stderr and "ONNX Runtime" in done.stderr
    assert "Unique" in run(model, "--mode", "cpu", code=1).stderr


def test_bench_times_both_sides(wavenn, tmp_path):
    model = samples.network(tmp_path / "open.onnx", width="T")
    assert "--shape x=" in wavenn("bench", model, code=1).stderr
    result = wavenn.json("bench", model, "--shape", "x=1x8x1x64", "--pairs", 32)
    for series in (result, result["with_copies"]):
        assert 0 < series["median_ms"] <= series["p95_ms"]
        assert 0 < series["peer_median_ms"] <= series["peer_p95_ms"]
        assert series["thread_cpu_ms"] > 0
    assert result["provider"] == "cpu" and result["peer_difference"] < 1e-4
    assert result["evidence"]["runs"] == 1 + 4 + 2 * 32


def test_outputs_appear_only_with_their_evidence(wavenn, tmp_path):
    narrow = samples.network(tmp_path / "narrow.onnx", width=1)
    inputs = samples.npz(tmp_path / "x.npz", x=samples.sample(shape=(1, 8, 1, 1)))
    before = samples.files(tmp_path)
    command = ["run", narrow, "--inputs", inputs, "--outputs", tmp_path / "out.npz", "--evidence"]
    assert "e.json" in wavenn(*command, tmp_path / "missing" / "e.json", code=1).stderr
    done = wavenn(*command, tmp_path / "e.json", code=1, preexec_fn=samples.disk_of(600))
    assert "e.json" in done.stderr
    assert samples.files(tmp_path) == before


def test_a_profile_names_the_steps(wavenn, model):
    steps = wavenn.json("bench", model, "--profile", "--pairs", 32)["profile"]
    assert {step["name"] for step in steps if step["op"] == "Conv"} == {"first", "second"}
    assert steps == sorted(steps, key=lambda step: -step["ms"])

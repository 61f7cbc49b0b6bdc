"""Compile, qualify and run on the simulator, and what happens when something is wrong."""

import json
import shutil

import numpy as np
import pytest
from onnx import helper

from session import samples

pytestmark = pytest.mark.usefixtures("sdk")


def test_strict_run_and_its_evidence(run, package, inputs):
    done = run(package, "--mode", "strict")
    np.testing.assert_allclose(done.outputs["y"], samples.expected(samples.sample()), atol=0.02)
    assert done.stderr == ""
    receipt = json.loads(samples.only(package, "receipt.json").read_text())
    wanted = {
        "provider": "npu",
        "device": "sim",
        "simulated": True,
        "native_dispatches": 1,
        "confirmed_native_calls": 1,
        "verified_runs": 1,
        "cpu_sessions": 0,
        "fallback_reason": None,
        "classification": "success",
        "model_sha256": samples.sha256(package / "source.onnx"),
        "package_sha256": json.loads((package / "manifest.json").read_text())["seal"],
        "nbg_sha256": [samples.sha256(samples.only(package, "*.nb"))],
        "inputs_sha256": receipt["inputs"][0]["sha256"],
        "outputs_sha256": receipt["engines"]["npu"]["outputs_sha256"][0],
        "inputs_file_sha256": samples.sha256(inputs),
    }
    assert {key: done.evidence[key] for key in wanted} == wanted
    assert run(package, "--no-verify").evidence["verified_runs"] == 0


def test_inspect_needs_no_device(wavenn, package, tmp_path):
    before = samples.files(package)
    summary = wavenn.json("inspect", package, env={"WAVENN_HOME": tmp_path / "nothing"})
    assert summary["qualified"] and summary["partitions"] == summary["npu_mac_fraction"] == 1
    assert summary["engines"] == {"NN": 2, "TP": 0, "SH": 0}
    assert summary["cycles"] == sum(node["cycles"] or 0 for node in summary["nodes"]) > 0
    assert set(summary["receipt"]["engines"]) == {"oracle", "cpu", "onnxruntime", "npu"}
    assert summary["receipt"]["engines"]["onnxruntime"]["agrees"]
    nbg = wavenn.json("inspect", package / summary["nbg"][0])
    assert (nbg["target"], len(nbg["inputs"]), len(nbg["outputs"])) == (0x1000000E, 1, 1)
    assert "estimate" in wavenn("inspect", package).stdout
    assert samples.files(package) == before


def test_step_by_step_gives_the_same_bytes(wavenn, run, model, package, tmp_path):
    steps = tmp_path / "steps"
    wavenn("import", model, "-o", steps)
    wavenn("compile", steps)
    samples.only(package, "receipt.json").unlink()
    assert samples.files(steps) == samples.files(package)
    assert f"wavenn qualify {steps}" in run(steps, "--mode", "strict", code=1).stderr
    assert f"wavenn qualify {steps}" in run(steps).stderr
    assert wavenn.json("qualify", steps)["receipt"]["inputs"][0]["file"] is None
    wavenn("compile", steps)
    assert run(steps, "--mode", "strict").evidence["provider"] == "npu"


def test_another_build_needs_force_and_a_new_receipt(wavenn, package):
    assert "--force" in wavenn("compile", package, "--no-optimize", code=1).stderr
    assert "--force" in wavenn("compile", package, "--tune", code=1).stderr
    assert wavenn.json("inspect", package)["qualified"]
    assert not wavenn.json("compile", package, "--no-optimize", "--force")["qualified"]


def test_without_the_sdk(wavenn, run, model, package, tmp_path):
    bare = {"env": {"WAVENN_HOME": tmp_path / "nothing"}}
    done = wavenn("compile", model, "-o", tmp_path / "new", code=10, **bare)
    assert "fetch sdk" in done.stderr and not (tmp_path / "new").exists()
    assert run(package, "--mode", "strict", code=10, **bare).evidence["cpu_sessions"] == 0
    assert "fetch sdk" in run(package, **bare).evidence["fallback_reason"]


def truncate_nbg(package, other):
    path = samples.only(package, "*.nb")
    path.write_bytes(path.read_bytes()[:-64])


def swap(package, other, name):
    shutil.copy(samples.only(other, name), samples.only(package, name))


def swap_nbg(package, other):
    swap(package, other, "*.nb")


def swap_receipt(package, other):
    swap(package, other, "receipt.json")


def swap_runtimes(package, other):
    shutil.copytree(other / "runtimes", package / "runtimes", dirs_exist_ok=True)


def swap_runtimes_and_reseal(package, other):
    swap_runtimes(package, other)
    seal = json.loads((package / "manifest.json").read_text())["seal"]
    seal = samples.reseal(samples.only(package, "build.json"), package_seal=seal)
    samples.reseal(samples.only(package, "receipt.json"), build_seal=seal)


def edit_receipt(package, other):
    path = samples.only(package, "receipt.json")
    path.write_text(path.read_text().replace('"min_snr_db": null', '"min_snr_db": 1'))


def rename_runtime(package, other):
    folder = samples.only(package, "build.json").parent
    folder.rename(folder.with_name("board-0123"))


@pytest.mark.parametrize(
    ("tamper", "words"),
    [
        (truncate_nbg, ".nb is damaged or replaced"),
        (swap_nbg, ".nb is damaged or replaced"),
        (samples.swap_nbg_and_reseal, "receipt.json belongs to another"),
        (swap_receipt, "receipt.json belongs to another"),
        (swap_runtimes, "belongs to another package"),
        (swap_runtimes_and_reseal, "not compiled from this package's model"),
        (edit_receipt, "changed after it was sealed"),
        (rename_runtime, "belongs to another runtime"),
    ],
)
def test_tampering_never_reaches_the_npu(run, package, originals, tamper, words):
    tamper(package, originals / "other")
    refused = run(package, "--mode", "strict", "--no-verify", code=12)
    assert words in refused.stderr
    assert refused.evidence["classification"] == "preflight-rejected"
    assert refused.evidence["native_dispatches"] == refused.evidence["cpu_sessions"] == 0
    fallen = run(package, "--no-verify")
    assert words in fallen.stderr and words in fallen.evidence["fallback_reason"]
    assert (fallen.evidence["provider"], fallen.evidence["native_dispatches"]) == ("cpu", 0)
    np.testing.assert_allclose(fallen.outputs["y"], samples.expected(samples.sample()), atol=1e-4)


def test_a_wrong_nbg_under_perfect_seals_fails_on_its_numbers(wavenn, run, package, originals):
    seal = samples.swap_nbg_and_reseal(package, originals / "other")
    samples.reseal(samples.only(package, "receipt.json"), build_seal=seal)
    assert "the NPU's result is wrong" in run(package, "--mode", "strict", code=19).stderr
    fallen = run(package)
    assert (fallen.evidence["provider"], fallen.evidence["native_dispatches"]) == ("cpu", 1)
    np.testing.assert_allclose(fallen.outputs["y"], samples.expected(samples.sample()), atol=1e-4)
    for gate in ([], ["--min-snr", 20]):
        result = wavenn.json("qualify", package, *gate, code=1)
        assert (result["qualified"], result["receipt"]["blame"]) == (False, "npu")
    assert "failed its last qualification" in run(package, "--mode", "strict", code=1).stderr


def test_one_runtime_does_not_vouch_for_another(run, package):
    build = samples.only(package, "build.json")
    runtime = {**json.loads(build.read_text())["runtime"], "id": "board-0123", "kind": "board"}
    samples.reseal(
        samples.only(package, "receipt.json"), build_seal=samples.reseal(build, runtime=runtime)
    )
    rename_runtime(package, None)
    assert "this simulator's runtime" in run(package, "--mode", "strict", code=10).stderr


def test_a_gate_that_could_not_fail_is_refused(wavenn, package, tmp_path):
    before = samples.files(package)
    silent = samples.npz(tmp_path / "silent.npz", x=samples.sample() * 0)
    assert "all-zero answer" in wavenn("qualify", package, "--inputs", silent, code=1).stderr
    huge = samples.npz(tmp_path / "huge.npz", x=np.sign(samples.sample()) * np.float32(3e38))
    assert "not finite" in wavenn("qualify", package, "--inputs", huge, code=1).stderr
    assert "above 0" in wavenn("qualify", package, "--min-snr", 0, code=2).stderr
    assert samples.files(package) == before


def test_the_canary_is_no_answer(wavenn, tmp_path):
    model = samples.byte_product(tmp_path / "select.onnx", np.eye(16, 4, dtype=np.uint8))
    wavenn("compile", model, "-o", tmp_path / "p")
    canary = samples.npz(tmp_path / "canary.npz", x=np.full((1, 16), 0xA5, np.uint8))
    assert "canary" in wavenn("qualify", tmp_path / "p", "--inputs", canary, code=1).stderr
    (check,) = wavenn.json("qualify", tmp_path / "p")["receipt"]["checks"]
    assert (check["gate"], check["exact_fraction"]) == ("one-step", 1)


def test_a_ratio_takes_the_place_of_the_gate(wavenn, run, package, tmp_path):
    loud = samples.npz(tmp_path / "loud.npz", x=samples.sample() * 3000)
    assert (
        "below the gate"
        in wavenn("qualify", package, "--inputs", loud, "--min-snr", 90, code=1).stderr
    )
    receipt = wavenn.json("qualify", package, "--inputs", loud, "--min-snr", 50)["receipt"]
    assert receipt["min_snr_db"] == 50 < receipt["snr_db"]
    assert run(package, "--mode", "strict", inputs=loud).evidence["verified_runs"] == 1


def test_an_input_past_fp16_is_not_sent(run, package, tmp_path):
    vast = samples.npz(tmp_path / "vast.npz", x=samples.sample() * 1e6)
    done = run(package, "--mode", "strict", inputs=vast, code=1)
    assert "FP16 range" in done.stderr and done.evidence["native_dispatches"] == 0
    assert run(package, inputs=vast).evidence["provider"] == "cpu"


def test_a_final_softmax_is_strict_and_gated_before_it(wavenn, run, inputs, tmp_path):
    model = samples.network(tmp_path / "softmax.onnx", tail="Softmax")
    result = wavenn.json("compile", model, "-o", tmp_path / "p", "--qualify", inputs)
    assert [check["node"] or check["name"] for check in result["receipt"]["checks"]] == [
        "second",
        "y",
    ]
    evidence = run(tmp_path / "p", "--mode", "strict").evidence
    assert (evidence["provider"], evidence["cpu_sessions"]) == ("npu", 0)
    assert evidence["host_operators"] == ["Softmax"]


def test_arithmetic_on_the_cpu_is_hybrid_only(wavenn, run, tmp_path):
    nodes = [samples.conv("x", "a"), helper.make_node("CumSum", ["a", "axis"], ["y"], "running")]
    shape = (1, 8, 1, 2048)
    constants = {"w": samples.weights(0, 0.03), "axis": np.array(1)}
    model = samples.save(tmp_path / "m.onnx", nodes, {"x": shape}, {"y": shape}, constants)
    wide = samples.npz(tmp_path / "wide.npz", x=samples.sample(shape=shape))
    wavenn("compile", model, "-o", tmp_path / "p", "--qualify", wide)
    assert "running" in run(tmp_path / "p", "--mode", "strict", inputs=wide, code=1).stderr
    done = run(tmp_path / "p", inputs=wide)
    assert (done.evidence["provider"], done.evidence["cpu_sessions"]) == ("npu+cpu", 1)
    assert "runs on the CPU" in done.stderr


def test_a_full_disk_keeps_the_old_receipt(wavenn, package):
    before = samples.files(package)
    done = wavenn("qualify", package, code=1, preexec_fn=samples.disk_of(1500))
    assert "cannot write" in done.stderr
    assert samples.files(package) == before


def test_marblenet_from_onnx_to_a_strict_run(wavenn, run, data, tmp_path):
    model = data("models/marblenet_v2_core.onnx")
    name = wavenn.json("inspect", model)["inputs"][0]["name"]
    features = samples.npz(tmp_path / "f.npz", **{name: 3 * samples.sample(shape=(1, 80, 400)) - 8})
    flags = ["--shape", f"{name}=1x80x400", "--qualify", features]
    result = wavenn.json("compile", model, "-o", tmp_path / "p", *flags)
    assert result["qualified"] and len(result["nbg"]) == 1
    assert result["engines"]["SH"] == 0 and result["cycles"] <= 250_000
    assert run(tmp_path / "p", "--mode", "strict", inputs=features).evidence["provider"] == "npu"

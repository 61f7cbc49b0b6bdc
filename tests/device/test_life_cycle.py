"""Compile, qualify, run and bench on boards whose driver is the simulator."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from session.release import RELEASED

BOARDS = ["old", "shell_v2", "ssh", "local"]
PATIENCE = ("--watchdog", 600)  # a board's own limits are for silicon


@pytest.fixture
def rig(request, ready_boards):
    if request.param in ("old", "shell_v2"):
        chosen = ready_boards(request.param)
        yield chosen
        chosen.assert_nothing_forbidden()
    else:
        chosen = request.getfixturevalue(f"{request.param}_board")
        chosen.start_phase()
        yield chosen


def live(rig, source, inputs, folder, *import_flags):
    package, outputs, evidence = folder / "package", folder / "out.npz", folder / "evidence.json"
    strict = ("--mode", "strict", *PATIENCE)
    run = ("run", package, "--inputs", inputs, "--outputs", outputs, *strict)
    rig("compile", source, "-o", package, *import_flags, *strict)
    assert "qualif" in rig(*run, code=1).stderr
    rig("qualify", package, "--inputs", inputs, *PATIENCE)
    rig(*run, "--evidence", evidence)

    record = json.loads(evidence.read_text())
    assert (record["classification"], record["provider"]) == ("success", "npu")
    assert (record["confirmed_native_calls"], record["cpu_sessions"]) == (1, 0)
    assert record["runtime"]["kind"] == "board"
    receipts = [path.read_text() for path in package.rglob("receipt*.json")]
    assert len(receipts) == 1 and "health_before" in receipts[0] and "boot_id" in receipts[0]
    assert rig.board.staged() == [] and rig.state() == "READY"

    reference = onnxruntime.InferenceSession(source).run(None, dict(np.load(inputs)))[0]
    (actual,) = np.load(outputs).values()
    np.testing.assert_allclose(actual, reference, atol=0.02, rtol=0.02)
    return run


@pytest.mark.parametrize("rig", ["local"], indirect=True)
def test_export_prefers_a_boards_own_file(rig, model, tmp_path):
    package = tmp_path / "package"
    rig.wavenn("compile", model[0], "-o", package, "--device", "sim", "--qualify", model[1])
    rig("compile", package, "--qualify", model[1], *PATIENCE)
    nbg = rig.wavenn.json("export", package, "-o", tmp_path / "export")["ports"]["nbg"]
    assert (nbg["qualified_on"], len(nbg["known_to_load"]), nbg["advice"]) == ("board", 1, None)


@pytest.mark.parametrize("rig", BOARDS, indirect=True)
def test_a_small_model(rig, model, tmp_path):
    run = live(rig, *model, tmp_path)

    # A receipt does not override HALTED, and admits no other runtime.
    rig.board.log("galcore: GPU hang")
    rig(*run, "--force", code=10)
    assert "HALTED" in rig(*run, "--force", code=10).stderr
    rig.wavenn(*run, "--force", "--device", "sim", code=10)


@pytest.mark.parametrize(
    "rig",
    ["old", *(pytest.param(name, marks=pytest.mark.slow) for name in ("shell_v2", "ssh"))],
    indirect=True,
)
def test_marblenet(rig, data, tmp_path):
    source = data("models/marblenet_v2_core.onnx")
    name = onnxruntime.InferenceSession(source).get_inputs()[0].name
    features = np.random.default_rng(0).normal(-8, 2, (1, 80, 400)).astype("f4")
    np.savez(tmp_path / "in.npz", **{name: features})
    live(rig, source, tmp_path / "in.npz", tmp_path, "--shape", f"{name}=1x80x400")


@pytest.mark.parametrize("damaged", [False, True])
def test_a_board_compiles_the_stored_plans(wave, model, tmp_path, damaged):
    """They are not those that a plain compilation would give."""
    package = tmp_path / "package"
    wave.wavenn("compile", model[0], "-o", package, "--device", "sim", "--no-optimize")
    (simulated,) = package.glob("runtimes/*")
    if damaged:
        (simulated / "partition-0.plan").write_bytes(b"another")
    notices = wave("compile", package, *PATIENCE).stderr
    (board,) = package.glob("runtimes/board-*")
    ours, theirs = (json.loads((p / "build.json").read_text()) for p in (board, simulated))
    assert (ours["recipe"] == theirs["recipe"]) != damaged
    assert ("the simulator's plans are not used" in notices) == damaged
    assert damaged or ours["program"] == theirs["program"]
    wave("qualify", package, "--inputs", model[1], *PATIENCE)


def test_a_board_gets_the_tuning_of_a_package_of_format_1(wave, tmp_path):
    package = shutil.copytree(RELEASED / "0.1.0/tuned", tmp_path / "package")
    inputs = ("--inputs", RELEASED / "0.1.0/tuned.input.npz", *PATIENCE)
    assert "now of format 2" in wave("compile", package, *PATIENCE).stderr
    board, simulated = (json.loads(p.read_text()) for p in sorted(package.rglob("build.json")))
    assert board["program"]["plan_sha256"] == simulated["program"]["plan_sha256"]
    wave("qualify", package, *inputs)
    wave.wavenn("strip", package, "-o", tmp_path / "small")
    wave("run", tmp_path / "small", *inputs, "--outputs", tmp_path / "out.npz", "--mode", "strict")


def test_one_launch_serves_a_whole_batch(wave, model, tmp_path):
    files = [tmp_path / f"{n}.npz" for n in range(3)]
    for n, path in enumerate(files):
        np.savez(path, x=np.load(model[1])["x"] + n)
    wave("compile", model[0], "-o", tmp_path / "package", "--mode", "strict")
    wave.daemon.reset()
    wave("qualify", tmp_path / "package", "--inputs", *files)
    assert wave.launches() == 1


def test_bench_times_the_boards_own_onnx_runtime(wave, model, tmp_path):
    wave("compile", model[0], "-o", tmp_path / "package", "--qualify", model[1])
    bench = ("bench", tmp_path / "package", "--inputs", model[1], "--mode", "strict", "--json")

    done = wave(*bench)
    assert "no ONNX Runtime" in done.stderr
    alone = json.loads(done.stdout)
    assert alone["p95_ms"] >= alone["median_ms"] > 0 and alone["peer_median_ms"] is None

    peer = wave.board.root / "usr/lib/libonnxruntime.so.1.15.1"
    peer.write_text("not a library")
    assert "is not timed" in wave(*bench).stderr

    peer.unlink()
    peer.symlink_to(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")))
    paired = json.loads(wave(*bench).stdout)
    assert paired["peer_median_ms"] > 0 and paired["pairs"] >= 32

    wave.board.fault = "unstable-later"
    assert "other outputs" in wave(*bench, code=19).stderr


def test_a_fault_on_a_local_board_halts(local_board, nbg):
    local_board.start_phase()
    local_board.board.fault = "execute"
    local_board("probe", nbg, code=17)
    assert local_board.state() == "HALTED"


def test_an_ssh_server_that_is_gone(ssh_board, nbg):
    ssh_board.server.terminate()
    ssh_board.server.wait()
    assert ssh_board.json("probe", nbg, code=10)["error"]["classification"] == "adb-unavailable"

"""The worker that is sent to boards: its ELF checks, and its runs under qemu-user."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from device.board import ROOT, build_stand_in, synthetic_nbg

SYSROOT = Path("/usr/aarch64-linux-gnu")


@pytest.fixture(scope="module")
def worker(build, lacking):
    path = build / "wavenn-worker-aarch64"
    return path if path.exists() else lacking("the aarch64 worker")


@pytest.fixture(scope="module")
def arm_board(plug_in, worker, tool, lacking, tmp_path_factory):
    if not SYSROOT.exists():
        lacking("libc6-arm64-cross")
    library = tmp_path_factory.mktemp("arm") / "library"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        build_stand_in("nnsdk", library, "-DWITH_OPENVX", compiler=ROOT / "scripts/aarch64/cc")
    rig = plug_in({"libOpenVX.so": library, "libnnsdk.so": library})
    rig.board.install("uname", "echo aarch64")
    # The worker is started through `env`, which here plays the kernel's part.
    rig.board.install(
        "env",
        'shift; while [ "$1" != ./wavenn-worker ]; do set -- "$@" "$1"; shift; done; shift 3\n'
        f'exec {tool("env")} -i "$@" {tool("qemu-aarch64")} -L {SYSROOT} ./wavenn-worker batch .',
    )
    return rig


@pytest.fixture
def probe(arm_board, tmp_path):
    arm_board.board.fault = ""
    arm_board.start_phase()
    (tmp_path / "stock.nb").write_bytes(synthetic_nbg())
    return ["probe", tmp_path / "stock.nb", "--via", "nnsdk"]


def test_the_worker_runs(arm_board, probe, tmp_path):
    given = np.arange(256, dtype="f2").reshape(1, 4, 1, 64)
    np.savez(tmp_path / "in.npz", input0=given)
    arm_board(*probe, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["output0"], given)


@pytest.mark.parametrize(("fault", "code"), [("small-list", 18), ("destroy", 20)])
def test_the_worker_reports_faults(arm_board, probe, fault, code):
    arm_board.board.fault = fault
    arm_board(*probe, code=code)


def patched(old, new):
    def patch(program):
        assert old in program
        return program.replace(old, new)

    return patch


STACK_SEGMENT, RELRO_SEGMENT = b"\x51\xe5\x74\x64", b"\x52\xe5\x74\x64"
DEFECTS = {
    "another processor": lambda program: program[:18] + b"\x3e" + program[19:],
    "position independent": lambda program: program[:16] + b"\x02" + program[17:],
    "besides libc": patched(b"libdl.so.2", b"libm.so.6\0"),
    "newer than 2.17": patched(b"GLIBC_2.17", b"GLIBC_2.34"),
    "executable stack": patched(STACK_SEGMENT + b"\x06", STACK_SEGMENT + b"\x07"),
    "RELRO": patched(RELRO_SEGMENT, bytes(4)),
    "stack protector": patched(b"__stack_chk_fail", b"__stack_chk_none"),
    "damaged": lambda program: program[:1000],
}


@pytest.mark.parametrize("words", DEFECTS)
def test_a_wrong_worker_is_never_staged(arm_board, probe, worker, tmp_path, words):
    (tmp_path / "worker-aarch64").write_bytes(DEFECTS[words](worker.read_bytes()))
    arm_board.daemon.reset()
    assert words in arm_board(*probe, code=10, env={"WAVENN_WORKER": tmp_path / "worker"}).stderr
    assert not any(request.startswith("push") for request in arm_board.daemon.log)


def test_readelf_agrees_about_what_it_needs(worker, tool):
    text = subprocess.check_output([tool("readelf"), "-dV", worker], text=True)
    needed = {line.split("[")[1][:-1] for line in text.splitlines() if "(NEEDED)" in line}
    assert needed - {"ld-linux-aarch64.so.1"} == {"libc.so.6", "libdl.so.2"}
    assert text.count("Name: GLIBC_") == text.count("Name: GLIBC_2.17") > 0

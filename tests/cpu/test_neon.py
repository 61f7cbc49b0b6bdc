"""The property tests of the engine's NEON kernels and of scaling frames, under qemu-user."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SYSROOT = Path("/usr/aarch64-linux-gnu")
WITH_DOT_PRODUCT, WITHOUT = "cortex-a76", "cortex-a53"


@pytest.fixture(scope="module")
def cross_compile(build, lacking, tmp_path_factory):
    core = build / "aarch64/libwavenn_core.a"
    if not core.exists() or not SYSROOT.exists():
        lacking("`make aarch64`, or its libc")
    cache = (core.parent / "CMakeCache.txt").read_text()
    nettle = next(row.split("=")[1] for row in cache.splitlines() if row.endswith("/libnettle.a"))
    folders = ["tests/cpu/emulated", "tests", "src", "include"]
    helpers = ["tests/cpu/trial.c", "tests/cpu/networks.c", "tests/support/testing.c"]

    def run(path):
        area, name = path.split("/")
        program = tmp_path_factory.mktemp(name) / name
        subprocess.run(
            ["scripts/aarch64/cc", "-O1", "-D_GNU_SOURCE", "-DWN_EMULATED", '-DWN_SOURCE_FOLDER=""']
            + [f"-I{folder}" for folder in folders]
            + [f"tests/{area}/test_{name}.c", *helpers, core, nettle, "-o", program],
            cwd=ROOT,
            env={**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
            check=True,
        )
        return program

    return run


@pytest.mark.parametrize(
    ("name", "processors"),
    [
        ("cpu/products", [WITH_DOT_PRODUCT, WITHOUT]),
        ("cpu/bytes", [WITH_DOT_PRODUCT, WITHOUT]),
        ("cpu/elements", [WITHOUT]),
        ("cpu/attention", [WITHOUT]),
        ("cpu/patterns", [WITHOUT]),
        ("cpu/fusion", [WITH_DOT_PRODUCT]),
        ("vision/scaler", [WITHOUT]),
    ],
)
def test_neon_agrees_with_the_oracle(cross_compile, name, processors):
    program = cross_compile(name)
    for processor in processors:
        command = ["qemu-aarch64", "-cpu", processor, "-L", SYSROOT, program]
        subprocess.run(command, check=True)

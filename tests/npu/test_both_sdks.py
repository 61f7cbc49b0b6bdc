"""The lowering tests of this folder, for each chip on each SDK that has it."""

import itertools
import os
import subprocess

import pytest

CHIPS = ["a311d", "imx8mp", "stm32mp25", "a733", "t527", "s905d3"]
PROGRAMS = ["lowering", "windows", "widths", "engines", "memory"]
# The S905D3 has only one width.
CASES = [case for case in itertools.product(PROGRAMS, CHIPS) if case != ("widths", "s905d3")]


@pytest.mark.slow
@pytest.mark.usefixtures("sdk", "older_sdk")
@pytest.mark.parametrize("version", ["6.42.0", "6.57.1"])
@pytest.mark.parametrize(("program", "chip"), CASES)
def test_lowering(build, program, chip, version):
    chosen = {"WAVENN_NPU_CHIP": chip, "WAVENN_NPU_DEVICE": f"sim:{version}"}
    done = subprocess.run(
        [build / "tests" / f"test_npu_{program}"],
        env={"WAVENN_NPU_SEEDS": "12", **os.environ, **chosen},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr

"""test_faults.c without its sampling: every allocation of each path fails in turn.

twin_strict is left to the samples, being compile, qualify and run_strict in a row.
"""

import subprocess

import pytest

PATHS = [
    "import",
    "quantise",
    "inspect",
    "run_model",
    "run_hybrid",
    "compile",
    "qualify",
    "run_strict",
    "recompile",
    "configure",
    "twin_on_cpu",
]


@pytest.mark.slow
@pytest.mark.usefixtures("sdk")
@pytest.mark.parametrize("path", PATHS)
def test_every_call_may_fail(build, path):
    command = [build / "tests" / "test_session_faults", path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and f"OK ] {path}" in done.stdout, done.stdout + done.stderr

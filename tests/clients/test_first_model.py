"""The commands of docs/first-model.md print what it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clients.installing import ROOT, shell


def steps():
    page = (ROOT / "docs/first-model.md").read_text()
    transcript = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    return [step.split("\n", 1) for step in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]]


def without_errors(text):
    """Their digits depend on the processor."""
    return re.sub(r"worst error .*", "worst error", text)


@pytest.mark.usefixtures("sdk")
def test_the_walk(build, tmp_path):
    shell("cmake", "--install", build, "--prefix", prefix := tmp_path / "prefix")
    for example in ROOT.glob("examples/stripes.*"):
        shutil.copy(example, tmp_path)
    environment = os.environ | {
        "PATH": f"{prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    assert steps()[-1][0] == "./stripes"
    for command, shown in steps():
        done = subprocess.run(
            ["sh", "-c", f"{command} 2>&1"],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        assert without_errors(done.stdout) == without_errors(shown), command
        assert done.returncode == shown.startswith("wavenn: error"), command

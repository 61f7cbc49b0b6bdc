"""scripts/bench.py: what it times, and what it refuses to."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench_tools import ROOT
from race import turns
from race.sides import OURS, PEERS, Runner, Side
from session import samples

FLAGS = Path("/proc/cpuinfo").read_text().split()


@pytest.fixture
def model(tmp_path):
    return samples.network(tmp_path / "open.onnx", width="T")


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "scripts")} | environment
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def bench(*arguments):
    return python(ROOT / "scripts/bench.py", "--one-thread", *arguments)


def altered(name, change):
    def open_altered(runtime, file, inputs, threads):
        ours = OURS.open(runtime, file, inputs, threads)
        return Runner(lambda: [change(y) for y in ours.run()], ours.names)

    return Side(name, name, (".onnx",), OURS.load, open_altered)


def test_a_file_of_ones_own_is_raced(model):
    assert "--shape" in bench(model).stdout
    done = bench(model, "--shape", "x=1x8x1x64")
    assert done.returncode == 0, done.stderr
    times, starts = (line.split("|") for line in done.stdout.splitlines() if "| open.onnx" in line)
    ours, *peers, speedup = (float(cell) for cell in times[2:-1] if cell.strip())
    assert speedup == pytest.approx(min(peers) / ours, rel=0.3)  # The times have few digits.
    assert sum("(" in cell for cell in starts) == 1 + len(peers)


@pytest.mark.parametrize("quantised", [False, True])
def test_a_peer_that_is_wrong_or_fails_is_not_timed(model, quantised):
    right = altered("right", lambda y: y * np.float32(1 + 1e-6))
    rough = altered("rough", lambda y: y + y.std() / 20)
    wrong = [
        altered("zeros", np.zeros_like),
        altered("NaN", lambda y: y * np.nan),
        altered("short", lambda y: y[..., :1]),
        altered("failing", lambda y: y.reshape(7, 7)),
    ]
    inputs = {"x": samples.sample()}
    race = turns.race(model, inputs, [right, rough, *wrong], 1, quantised, lambda _: None)
    assert set(race.ms) == {OURS, right} | ({rough} if quantised else set())
    assert set(race.absent) == {right, rough, *wrong} - set(race.ms)


def test_openvino_cannot_reach_its_telemetry(tmp_path):
    """A stand-in for OpenVINO imports it as the real one does."""
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('reached')")
    (tmp_path / "openvino.py").write_text(
        "try:\n    import openvino_telemetry\nexcept ImportError:\n    raise SystemExit('kept out')"
    )
    index = [side.name for side in PEERS].index("OpenVINO")
    code = f"from race.sides import PEERS; PEERS[{index}].load()"
    done = python("-c", code, PYTHONPATH=f"{tmp_path}:{ROOT / 'scripts'}")
    assert done.stderr.strip() == "kept out"


def test_avx512_is_hidden_or_the_option_is_refused(model):
    done = bench(model, "--shape", "x=1x8x1x4096", "--no-avx512", "--no-cold-starts")
    if "cpuid_fault" not in FLAGS:
        assert done.returncode and "cpuid_fault" in done.stderr
        return
    assert done.returncode == 0 and "not timed on" not in done.stdout
    # A runtime that has looked at the processor before the library hides anything is found out.
    late = f"""
import numpy
from race import hide_avx512, sides
inputs = {{"x": numpy.ones((1, 8, 1, 4096), "float32")}}
hide_avx512.refuse_if_used(sides.PEERS[0].open(sides.PEERS[0].load(), "{model}", inputs, 1))
"""
    assert ("AVX-512 instruction" in python("-c", late).stderr) == ("avx512f" in FLAGS)

"""A long compile says what it is doing, and a long model does not bury a refusal."""

import json
import os
import pty
import re
import shlex
import subprocess

import numpy as np
import pytest

from operators.detectors import FLOAT, Builder


def chain(path, length, shape=(1, 3, 8, 8), middle="Relu"):
    net, value = Builder(), "x"
    for index in range(length):
        value = net.Conv(value, np.random.default_rng(index).normal(size=(3, 3, 1, 1)))
        value = getattr(net, middle if index == length // 2 else "Relu")(value)
    return net.save(path, {"x": (FLOAT, shape)}, {value: (FLOAT, None)})


@pytest.mark.usefixtures("sdk")
def test_a_terminal_has_one_line_that_is_wiped(build, tmp_path):
    ours, theirs = pty.openpty()
    command = build / "wavenn", "compile", chain(tmp_path / "m.onnx", 1), "-o", tmp_path / "p"
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run(
        [*command, "--json"], stdout=subprocess.PIPE, stderr=theirs, env=environment, check=True
    )
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert json.loads(done.stdout)["compiled"]
    assert "importing ..." in shown and "compiling ..." in shown
    assert "\n" not in shown and shown.endswith("\r\033[K")


@pytest.mark.usefixtures("sdk")
def test_a_log_hears_of_a_stage_that_is_silent_for_long(wavenn, build, tmp_path):
    late = tmp_path / "late-worker"
    first = shlex.quote(str(tmp_path / "first"))
    worker = shlex.quote(str(build / "wavenn-worker"))
    late.write_text(f'#!/bin/sh\nmkdir {first} 2>/dev/null && sleep 6\nexec {worker} "$@"\n')
    late.chmod(0o755)
    model = chain(tmp_path / "m.onnx", 1)
    done = wavenn("compile", model, "-o", tmp_path / "p", "--json", env={"WAVENN_WORKER": late})
    assert json.loads(done.stdout)["compiled"]
    assert re.fullmatch(r"(wavenn: 0:\d\d [a-z ]+\n){1,3}", done.stderr)


@pytest.mark.parametrize(
    ("shape", "target", "words"),
    [
        ((1, 3, "h", "w"), "wave", ["fix it with --shape", "100 Conv, 100 Relu"]),
        ((1, 3, 8, 8), "imx8mp", ["'v0' (Conv) and 199 more: this chip's NN cores take"]),
    ],
)
def test_inspect_has_no_rows_where_all_would_be_alike(wavenn, tmp_path, shape, target, words):
    command = "inspect", chain(tmp_path / "m.onnx", 100, shape), "--target", target
    text = wavenn(*command).stdout
    assert text.count("\n") < 10 and all(part in text for part in words)
    assert len(wavenn.json(*command)["nodes"]) == 200


def test_a_long_table_ends_with_what_the_npu_refuses(wavenn, tmp_path):
    text = wavenn("inspect", chain(tmp_path / "m.onnx", 100, middle="Round")).stdout
    table, _, reasons = text.partition("On the CPU:\n")
    assert table.count("\n") > 200 and reasons.count("\n") < 4 and "'v101' (Round)" in reasons

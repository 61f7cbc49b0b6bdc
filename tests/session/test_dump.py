"""`--dump-after`: the graph after a pass, on standard error."""

import json
import re

import numpy as np
import pytest
from onnx import helper

from session import samples

SHAPE = (1, 2, 4, 4)


def scaled_conv(path, name="conv", result="a"):
    nodes = [
        helper.make_node("Conv", ["x", "w"], [result], name),
        helper.make_node("Mul", [result, "gain"], ["y"], "scale"),
    ]
    constants = {"w": np.array([1, 2, 3, 4], "f4").reshape(2, 2, 1, 1), "gain": np.array(0.5, "f4")}
    return samples.save(path, nodes, {"x": SHAPE}, {"y": SHAPE}, constants)


@pytest.fixture
def dump(wavenn, tmp_path):
    def call(command, after, *flags, code=0, **names):
        model = scaled_conv(tmp_path / "scaled.onnx", **names)
        return wavenn(
            command, model, "-o", tmp_path / "out", "--dump-after", after, *flags, code=code
        )

    return call


def test_it_shows_names_shapes_and_short_constants(dump):
    done = dump("import", "specialise", "--json")
    assert json.loads(done.stdout)["target"] == "wave"
    assert (
        "a float32[1,2,4,4] = Conv(x, w float32[2,2,1,1] {1, 2, 3, 4}) dilations=1,1" in done.stderr
    )
    assert "y float32[1,2,4,4] = Mul(a, gain float32[] {0.5})  # scale\n" in done.stderr


def test_it_shows_what_the_pass_made(dump, sdk):
    (line,) = [line for line in dump("compile", "fold_affine").stderr.splitlines() if " = " in line]
    assert "Conv(x, float32[2,2,1,1] {0.5, 1, 1.5, 2}" in line and line.endswith("# conv, scale")


def test_it_shows_scales(dump, tmp_path):
    inputs = samples.npz(tmp_path / "seen.npz", x=samples.sample(shape=SHAPE))
    shown = dump("import", "quantise", "--precision", "u8", "--calibrate", inputs).stderr
    assert re.search(r"uint8\[1,2,4,4\] scale=0\.\d+ zero=\d+ = Conv\(", shown)


def test_a_package_is_dumped_each_time_that_the_pass_runs(wavenn, package):
    done = wavenn("compile", package, "--force", "--dump-after", "sink_transposes")
    assert done.stderr.count("the graph after sink_transposes:") == 2


def test_names_stay_text(dump):
    shown = dump("import", "specialise", name="a\x1b[2J\nb", result="\u009b31m").stderr
    assert shown.isascii() and "\x1b" not in shown
    assert r'# "a\x1b[2J\x0ab"' in shown and r'Mul("\xc2\x9b31m", ' in shown


def test_a_pass_that_does_not_run_says_so(dump):
    assert "the pass fold_stride did not run" in dump("import", "fold_stride").stderr


@pytest.mark.parametrize("command", ["import", "compile"])
def test_an_unknown_pass_lists_the_passes(dump, tmp_path, command):
    listed = dump(command, "origami", code=2).stderr.partition("the passes are ")[2]
    names = listed.splitlines()[0].split(", ")
    assert {"specialise", "stream", "fold_affine", "refold"} <= set(names)
    assert len(names) == len(set(names)) and not (tmp_path / "out").exists()

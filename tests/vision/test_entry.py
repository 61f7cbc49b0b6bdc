"""A frame's bytes reach a quantised package's NPU as bytes."""

import os
import re
import signal
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

import vision_peer as peer
from operators.detectors import FLOAT, Builder
from vision.models import element, noise
from wavenn import InferenceSession, Vision, WavennWarning

pytestmark = pytest.mark.usefixtures("sdk")
SIDE, UNIT = 16, (1 / 255, np.uint8(0))
FRAME = noise(8, SIDE, 3)
PIXELS = peer.place(FRAME, SIDE, SIDE, letterbox=True).pixels[None]


def classifier(path, dtype, channels_last, steps):
    """It comes quantised, and its input has these `steps`."""
    net, value, random = Builder(), "x", np.random.default_rng(0)
    if dtype == "int8":
        value = net.DequantizeLinear(value, *steps)
    if dtype == "uint8":
        value = net.Div(net.Cast(value, to=FLOAT), 255.0)
    if channels_last:
        value = net.Transpose(value, perm=[0, 3, 1, 2])
    value = net.QuantizeLinear(value, *steps)
    middle = np.uint8(128) if steps[1].dtype == np.uint8 else np.int8(0)
    weights = (random.integers(-100, 100, (5, 3, 3, 3)) + middle).astype(middle.dtype)
    weights, kept = net.DequantizeLinear(weights, 0.002, middle), (0.02, middle)
    value = net.Conv(net.DequantizeLinear(value, *steps), weights)
    net.Flatten(net.DequantizeLinear(net.QuantizeLinear(value, *kept), *kept), to_be="y")
    shape = [1, SIDE, SIDE, 3] if channels_last else [1, 3, SIDE, SIDE]
    return net.save(path, {"x": (element(dtype), shape)}, {"y": (FLOAT, None)})


@pytest.fixture
def compiled(wavenn, tmp_path):
    def call(dtype, channels_last, steps, *flags):
        model, package = (
            classifier(tmp_path / "m.onnx", dtype, channels_last, steps),
            tmp_path / "p",
        )
        flags += "--task", "classify", "--letterbox", "--target", "imx8mp"
        wavenn("compile", model, "-o", package, *flags)
        wavenn("qualify", package)
        return package

    return call


def hashes_as_a_value(package, array):
    """What the evidence would say of a run that began with the array, by any of its names."""
    (program,) = package.rglob("program.pb")
    form = f"\0{array.dtype}\0[{','.join(map(str, array.shape))}]\0".encode()
    names = re.findall(rb"wn~\d+|v\d+_0", program.read_bytes())
    return {sha256(name + form + array.tobytes()).hexdigest() for name in names}


@pytest.mark.parametrize(
    ("dtype", "channels_last", "steps", "mean", "scale"),
    [
        ("float32", False, UNIT, [0] * 3, [1 / 255] * 3),
        ("float32", True, (0.01871, np.uint8(114)), [124, 116, 104], [0.017, 0.018, 0.016]),
        ("uint8", True, UNIT, [0] * 3, [1] * 3),
        ("int8", True, (1 / 255, np.int8(-128)), [128] * 3, [1] * 3),
    ],
)
@pytest.mark.filterwarnings("ignore:part of the model runs on the CPU")
def test_bytes_give_what_the_models_own_input_gives(
    compiled, dtype, channels_last, steps, mean, scale
):
    listed = [",".join(map(str, numbers)) for numbers in (mean, scale)]
    package = compiled(dtype, channels_last, steps, "--mean", listed[0], "--scale", listed[1])
    own = ((PIXELS - np.array(mean)) * scale).astype(dtype)
    with InferenceSession(package) as session:
        session.run(None, {"x": own if channels_last else own.transpose(0, 3, 1, 2)})
        expected = session.evidence()
    with Vision(package) as vision:
        vision.run(noise(40, 30, 3))
        vision.run(FRAME)
        evidence = vision.evidence()
    assert (evidence["fallback"], evidence["native_dispatches"]) == (None, 2)
    assert evidence["outputs_sha256"] == expected["outputs_sha256"]
    sent = np.uint8(np.rint(own / steps[0]) + steps[1]) if dtype == "float32" else PIXELS
    orders = sent, sent.transpose(0, 3, 1, 2)
    assert any(evidence["inputs_sha256"] in hashes_as_a_value(package, one) for one in orders)


def workers():
    return set(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())


def test_the_frame_at_which_the_npu_fails_is_answered_by_the_cpu(compiled):
    package, others = compiled("float32", False, UNIT), workers()
    with Vision(package) as vision, Vision(package, mode="cpu") as on_cpu:
        vision.run(noise(8, SIDE, 3, seed=1))
        (worker,) = workers() - others
        os.kill(int(worker), signal.SIGKILL)
        with pytest.warns(WavennWarning, match="CPU"):
            assert vision.run(FRAME) == on_cpu.run(FRAME)
        assert vision.evidence()["runs"] == 2

"""Real models that multiply activations are one NBG on the Wave, and pass the default gates."""

import numpy as np
import pytest
import soundfile

from operators.running import run_peer

pytestmark = pytest.mark.slow

IMAGE_MODELS = {
    "zoo/ppocr_mobile_v2_cls": "--task classify --shape x=1x3x48x192 --mean 127.5 --scale 0.007843",
    "zoo/selfie_segmentation": "--task segment --scale 0.0039216",
    "vision/mobilenet_v3_small": "--task classify --mean 123.7,116.3,103.5 --scale 0.0174",
}


def assert_whole(wavenn, package, *inputs):
    print(wavenn("qualify", package, "--inputs", *inputs).stdout)
    report = wavenn.json("inspect", package)
    print(report["cycles"], report["engines"], report["estimate"])
    assert (report["partitions"], report["engines"]["SH"]) == (1, 0)
    assert report["qualified"]
    assert report["strict_obstacle"] is None


@pytest.mark.parametrize("name", IMAGE_MODELS)
def test_an_image_model(wavenn, sdk, data, tmp_path, name):
    model, package = data(f"models/{name}.onnx"), tmp_path / "package"
    wavenn("compile", model, "-o", package, "--mode", "strict", *IMAGE_MODELS[name].split())
    photos = [data(f"images/{photo}.jpg") for photo in ("golden_retriever", "fire_engine")]
    assert_whole(wavenn, package, *photos)


def test_a_step_of_gtcrn(wavenn, sdk, data, tmp_path):
    model, package = data("models/zoo/gtcrn_stream.onnx"), tmp_path / "package"
    ports = wavenn.json("inspect", model)["inputs"]
    inputs = {port["name"]: np.zeros(port["shape"], np.float32) for port in ports}
    samples, _ = soundfile.read(data("audio/pairs/noisy/p232_001.flac"))
    window, steps = np.sqrt(np.hanning(513)[:512]), []
    for step in range(61):
        bins = np.fft.rfft(window * samples[256 * step :][:512])
        inputs["mix"] = np.float32([bins.real, bins.imag]).T.reshape(1, 257, 1, 2)
        if step % 30 == 0:
            steps.append(tmp_path / f"{step}.npz")
            np.savez(steps[-1], **inputs)
        inputs = dict(zip(inputs, run_peer(model, inputs).values(), strict=True))
    wavenn("compile", model, "-o", package, "--mode", "strict")
    assert_whole(wavenn, package, *steps)

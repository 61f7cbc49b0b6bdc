"""Real files from the vendors' zoos, beside LiteRT."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from PIL import Image

from lite import files

INTEGER = {
    "mobilenet_v2_224_int8": "classify",
    "ssd_mobilenet_v2_fpnlite_256_int8": "detect",
    "deeplabv3_257_int8": "segment",
    "yolov8n_224_int8": "detect",
}


def photo_as_input(file, photo):
    """Spread over the range of an integer input, or from 0 to 1."""
    (port,) = Interpreter(model_content=file).get_input_details()
    pixels = np.asarray(Image.open(photo).convert("RGB").resize(port["shape"][2:0:-1]))[None]
    if port["dtype"] == np.float32:
        return {port["name"]: np.float32(pixels / 255)}
    return {port["name"]: (np.int32(pixels) + np.iinfo(port["dtype"]).min).astype(port["dtype"])}


@pytest.mark.parametrize("name", [*INTEGER, "yolov8n_224_float"])
def test_the_cpu_is_as_near_to_litert_as_its_kernels_are_to_each_other(answers, data, name):
    file = data(f"models/vision/{name}.tflite").read_bytes()
    feed = photo_as_input(file, sorted(data("photos/test").iterdir())[5])
    usual = files.peer_answers(file, feed, OpResolverType.AUTO)
    plain, actual = files.peer_answers(file, feed), answers(file, feed)
    for port, right in usual.items():
        ours, theirs = (np.abs(np.float64(y[port]) - right).mean() for y in (actual, plain))
        assert actual[port].dtype == right.dtype and ours <= 1.25 * theirs


@pytest.mark.parametrize("name", INTEGER)
def test_an_integer_file_is_one_partition(wavenn, data, name):
    summary = wavenn.json("inspect", data(f"models/vision/{name}.tflite"), "--target", "stm32mp25")
    assert summary["partitions"] == 1 and summary["npu_mac_fraction"] >= 0.99


@pytest.mark.slow
@pytest.mark.parametrize("target", ["imx8mp", "stm32mp25"])
@pytest.mark.parametrize(("name", "task"), INTEGER.items())
def test_an_integer_file_qualifies(wavenn, data, sdk, tmp_path, name, task, target):
    model, photo = data(f"models/vision/{name}.tflite"), data("photos/test/n01440764.jpg")
    flags = "--target", target, "--task", task, "--qualify", photo
    result = wavenn.json("compile", model, "-o", tmp_path / "p", *flags)
    assert result["qualified"] and result["partitions"] == 1 and result["npu_mac_fraction"] >= 0.99

"""`wavenn compile --tune`, on the simulator and on boards whose driver is the simulator."""

import json
import math

import numpy as np
import onnx
import pytest
from onnx import helper

from operators.random_graphs import Builder

IMAGE_MODELS = {
    "squeezenet1.1_fp32": [],
    "zoo/fastestdet": [],
    "zoo/mnist": [],
    "zoo/ppocr_mobile_v2_cls": ["--shape", "x=1x3x48x192"],
    "zoo/selfie_segmentation": [],
    "zoo/yolox_nano": [],
    "zoo/yunet_n_320": [],
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A convolution of stride 3, which the driver would do on its slow engine."""
    folder, builder = tmp_path_factory.mktemp("tune"), Builder(1, 0)
    builder.shapes["x"] = [1, 4, 18, 18]
    weights = builder.weights(8, 4, 3, 3, fan_in=36)
    y = builder.add("Relu", [builder.add("Conv", ["x", weights], [1, 8, 6, 6], strides=[3, 3])])
    ports = [helper.make_tensor_value_info(name, 1, builder.shapes[name]) for name in ("x", y)]
    graph = helper.make_graph(builder.nodes, "strided", ports[:1], ports[1:], builder.constants)
    opsets = [helper.make_opsetid("", Builder.opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), folder / "model.onnx")
    np.savez(folder / "in.npz", x=builder.random.normal(0, 1, (1, 4, 18, 18)).astype(np.float32))
    return folder / "model.onnx"


@pytest.fixture
def home(sdk, tmp_path):
    """An environment with the SDK and no prices."""
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / sdk.name).symlink_to(sdk)
    return {"WAVENN_HOME": tmp_path / "home"}


def compiled(wavenn, home, model, package, *flags):
    wavenn("compile", model, "-o", package, "--device", "sim", *flags, env=home)
    return wavenn.json("inspect", package, env=home)


def choices_in(package):
    (build,) = package.glob("runtimes/*/build.json")
    passes = json.loads(build.read_text())["recipe"]["rewrites"]
    return [(entry["name"], entry["parameters"]) for entry in passes if "at" in entry["parameters"]]


def test_a_tuned_package_is_cheaper_and_qualifies(wavenn, home, model, tmp_path):
    inputs = model.with_name("in.npz")
    default = compiled(wavenn, home, model, tmp_path / "default")
    tuned = compiled(wavenn, home, model, tmp_path / "tuned", "--tune", "--qualify", inputs)
    assert tuned["cycles"] < default["cycles"] / 2
    assert tuned["qualified"] and tuned["npu_mac_fraction"] == 1
    assert choices_in(tmp_path / "tuned")[0][0] == "subsample"
    files = ("--inputs", inputs, "--outputs", tmp_path / "out.npz")
    wavenn("run", tmp_path / "tuned", *files, "--mode", "strict", "--device", "sim", env=home)


def test_the_search_repeats_from_kept_or_damaged_prices(wavenn, home, model, tmp_path):
    compiled(wavenn, home, model, tmp_path / "first", "--tune")
    (prices,) = (home["WAVENN_HOME"] / "prices").iterdir()
    written = prices.stat().st_mtime_ns
    compiled(wavenn, home, model, tmp_path / "second", "--tune")
    assert prices.stat().st_mtime_ns == written, "the device was asked again"
    prices.write_text("{")
    done = wavenn("compile", model, "-o", tmp_path / "third", "--tune", env=home)
    assert "earlier prices are not used" in done.stderr
    first, second, third = (choices_in(tmp_path / name) for name in ("first", "second", "third"))
    assert first and first == second == third


def test_running_out_of_time_is_said(wavenn, home, model, tmp_path):
    flags = ("--tune", "--tune-seconds", 1e-6)
    done = wavenn("compile", model, "-o", tmp_path / "package", *flags, env=home)
    assert "ran out of time" in done.stderr
    assert choices_in(tmp_path / "package") == []


def test_marblenet(wavenn, home, data, tmp_path):
    model, shape = data("models/marblenet_v2_core.onnx"), ("--shape", "features=1x80x400")
    flags = ("--mode", "strict", "--tune", "--tune-seconds", 3)
    assert compiled(wavenn, home, model, tmp_path / "package", *shape, *flags)["cycles"] <= 192_000


@pytest.mark.slow
def test_image_models(wavenn, home, data, tmp_path):
    ratios = []
    for index, (name, flags) in enumerate(IMAGE_MODELS.items()):
        model = data(f"models/{name}.onnx")
        plain = compiled(wavenn, home, model, tmp_path / f"p{index}", *flags, "--no-optimize")
        tuned = compiled(wavenn, home, model, tmp_path / f"t{index}", *flags, "--tune")
        assert tuned["npu_mac_fraction"] >= plain["npu_mac_fraction"]
        ratios.append(plain["cycles"] / tuned["cycles"])
        print(f"{name}: {plain['cycles']:,} plain, {tuned['cycles']:,} tuned")
    assert min(ratios) >= 1
    assert math.prod(ratios) ** (1 / len(ratios)) >= 1.25

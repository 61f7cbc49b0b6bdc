"""Real image models on photos. On the simulated Wave each photo takes up to minutes."""

import json

import pytest

from bench_images import CAFFE, ZOO


@pytest.fixture
def expected(data):
    return json.loads(data("images/expected.json").read_text())["images"]


@pytest.fixture
def photos(data, expected):
    return [data(f"images/{entry['file']}") for entry in expected]


@pytest.fixture
def squeezenet(data):
    return [*CAFFE.split(), "--class-names", data("images/imagenet_labels.txt")]


def assert_classes(result, expected, tolerance):
    for image, wanted in zip(result["images"], expected, strict=True):
        best = image["top"][0]
        assert (best["class"], best["label"]) == (wanted["cls"], wanted["label"])
        assert best["probability"] == pytest.approx(wanted["top1_prob"], abs=tolerance)


def test_squeezenet_names_the_photos(wavenn, data, photos, squeezenet, expected):
    model = data("models/squeezenet1.1_fp32.onnx")
    assert_classes(wavenn.json("classify", *photos, "--model", model, *squeezenet), expected, 0.01)


def test_a_package_carries_its_options(wavenn, data, photos, squeezenet, expected, tmp_path):
    model, package = data("models/squeezenet1.1_fp16.onnx"), tmp_path / "package"
    wavenn("import", model, "-o", package, "--task", "classify", *squeezenet)
    result = wavenn.json("classify", *photos[:2], "--model", package, "--mode", "cpu")
    assert_classes(result, expected[:2], 0.01)


def test_a_quantised_nhwc_model_needs_no_options(wavenn, data, photos, expected):
    model = data("models/zoo/mobilenet_v2_224_int8_qdq.onnx")
    result = wavenn.json("classify", photos[0], photos[2], "--model", model)
    classes = [image["top"][0]["class"] for image in result["images"]]
    assert classes == [expected[0]["cls"], expected[2]["cls"]]


@pytest.mark.slow
@pytest.mark.usefixtures("sdk")
@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_squeezenet_on_the_wave(wavenn, data, photos, squeezenet, expected, tmp_path, precision):
    model, package = data(f"models/squeezenet1.1_{precision}.onnx"), tmp_path / "package"
    task = ["--task", "classify", *squeezenet]
    wavenn("compile", model, "-o", package, *task)
    wavenn("qualify", package)
    wavenn("qualify", package, "--inputs", *photos[:4])
    report = wavenn.json("inspect", package)
    assert report["qualified"]
    assert report["npu_mac_fraction"] == 1
    assert {node["op"] for node in report["nodes"] if node["engine"] == "CPU"} <= {"Softmax"}
    result = wavenn.json("classify", *photos, "--model", package, "--mode", "strict")
    assert_classes(result, expected, 0.03)
    assert result["evidence"]["native_dispatches"] == len(photos)


@pytest.mark.slow
@pytest.mark.usefixtures("sdk")
@pytest.mark.parametrize("model", ZOO, ids=lambda model: model.name)
def test_the_zoo_qualifies_on_the_wave(wavenn, data, photos, tmp_path, model):
    file, package = data(f"models/{model.file}"), tmp_path / "package"
    wavenn("compile", file, "-o", package, "--task", model.task, *model.options.split())
    wavenn("qualify", package)
    wavenn("qualify", package, "--inputs", *(photos[i] for i in model.photos))
    report = wavenn.json("inspect", package)
    assert report["qualified"]
    assert report["npu_mac_fraction"] >= 0.95


@pytest.mark.slow
@pytest.mark.usefixtures("sdk")
def test_the_zoos_denoiser_qualifies_on_the_wave(wavenn, data, tmp_path):
    wavenn("compile", data("models/zoo/gtcrn_stream.onnx"), "-o", tmp_path / "package")
    assert wavenn.json("qualify", tmp_path / "package")["qualified"]

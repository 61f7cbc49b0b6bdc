"""The tasks `image`, `segment` and `detect`, from the command line."""

import json

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node as node
from PIL import Image

from session import samples

WIDTH, HEIGHT, CLASSES = 128, 96, 3
INPUT = {"x": (1, 3, HEIGHT, WIDTH)}
UNIT = ["--mean", 128, "--scale", 1 / 128]


def photo(path, size=(WIDTH, HEIGHT), seed=0):
    """Blobs of colour, which survive a pooling."""
    blobs = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(blobs).resize(size, Image.BICUBIC).save(path)
    return path


def stored(package):
    return json.loads((package / "manifest.json").read_text())["task"]


@pytest.fixture
def pixels(wavenn, tmp_path):
    """What `run` gives a model of 24 x 16 pixels for a photo of that size."""

    def call(size, *flags):
        ports = {"x": (1, 16, 24, 3)}, {"y": None}
        model = samples.save(tmp_path / "m.onnx", [node("Relu", ["x"], ["y"])], *ports)
        wavenn("import", model, "-o", tmp_path / "p", "--task", "image", *flags)
        given, got = photo(tmp_path / "a.png", size), tmp_path / "y.npz"
        wavenn("run", tmp_path / "p", "--mode", "cpu", "--inputs", given, "-o", got)
        return np.load(got)["y"][0], Image.open(given)

    return call


@pytest.mark.parametrize(
    ("size", "inner"),
    [((100, 30), (24, 7)), ((5, 8), (10, 16)), ((48, 32), (24, 16)), ((900, 2), (24, 1))],
)
def test_a_letterbox_keeps_all_of_the_photo(pixels, size, inner):
    actual, given = pixels(size, "--letterbox")
    expected = Image.new("RGB", (24, 16), (114, 114, 114))
    expected.paste(
        given.resize(inner, Image.BILINEAR), ((24 - inner[0]) // 2, (16 - inner[1]) // 2)
    )
    np.testing.assert_allclose(actual, expected, atol=1)


def test_stretching_fills_the_input(pixels):
    actual, given = pixels((11, 70), "--stretch", "--scale", 2)
    np.testing.assert_allclose(actual / 2, given.resize((24, 16), Image.BILINEAR), atol=1)


def test_run_takes_a_photo_only_if_it_knows_how(wavenn, tmp_path):
    def run(element, given, code):
        nodes = [node("Cast", ["x"], ["y"], to=TensorProto.FLOAT)]
        model = samples.save(
            tmp_path / "m.onnx", nodes, {"x": (element, [1, 8, 8, 3])}, {"y": None}
        )
        return wavenn("run", model, "--inputs", given, "-o", tmp_path / "y.npz", code=code).stderr

    given = photo(tmp_path / "a.PNG", (8, 8))
    (tmp_path / "bad.jpg").write_text("no photo")
    assert "--task classify, detect, segment or image" in run(TensorProto.FLOAT, given, 1)
    assert "bad.jpg" in run(TensorProto.UINT8, tmp_path / "bad.jpg", 1)
    assert not (tmp_path / "y.npz").exists()
    run(TensorProto.UINT8, given, 0)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npz")["y"][0], Image.open(given))


def test_options_that_cannot_be_are_refused(wavenn, tmp_path):
    def refusal(code, *flags, shape=INPUT["x"]):
        nodes = [node("Relu", ["x"], ["y"])]
        model = samples.save(tmp_path / "m.onnx", nodes, {"x": shape}, {"y": None})
        return wavenn("import", model, "-o", tmp_path / "p", *flags, code=code).stderr

    assert "exclude each other" in refusal(2, "--task=image", "--letterbox", "--stretch")
    assert "exclude each other" in refusal(2, "--task=segment", "--letterbox", "--resize", 200)
    assert "needs --task classify, detect, image or segment" in refusal(2, "--letterbox")
    assert "--head needs --task detect" in refusal(2, "--task=image", "--head=yolox")
    assert "yolov8, yolov5" in refusal(2, "--task=detect", "--head=other")
    assert "not one image" in refusal(1, "--task=detect", shape=(1, 80, 400, 2))
    assert not (tmp_path / "p").exists()


def detector(path, boxes="centres", anchors=1, objects=False, turned=False, logits=False):
    """One table for three grids, with the places last unless it is `turned`."""
    fields, random = 4 + objects + CLASSES, np.random.default_rng(0)
    nodes, constants, places = [], {"rows": np.array([1, fields, -1])}, []
    for stride in (8, 16, 32):
        constants[f"w{stride}"] = random.normal(0, 1, (fields, 3, 1, 1)).astype(np.float32)
        window = {"kernel_shape": [stride] * 2, "strides": [stride] * 2}
        nodes += [
            node("AveragePool", ["x"], [f"p{stride}"], **window),
            node("Conv", [f"p{stride}", f"w{stride}"], [f"c{stride}"]),
            node("Reshape", [f"c{stride}", "rows"], [f"t{stride}"]),
        ]
        y, x = (np.mgrid[: HEIGHT // stride, : WIDTH // stride].reshape(2, -1) + 0.5) * stride
        size = np.full_like(x, stride)
        rest = {"centres": [size, size], "corners": [x + size, y + size]}.get(boxes)
        places += [np.array([x, y, *rest] if rest else [0 * x] * 4)] * anchors
    shifts = np.pad(np.hstack(places), [(0, fields - 4), (0, 0)])
    shifts[4:] -= logits
    constants["shifts"] = shifts.astype(np.float32)
    nodes += [
        node("Concat", [f"t{s}" for s in (8, 16, 32) for _ in range(anchors)], ["t"], axis=2),
        node("Sigmoid", ["t"], ["s"]),
        node("Add", ["s", "shifts"], ["table"]),
        node("Transpose", ["table"], ["y"], perm=[0, 2, 1] if turned else [0, 1, 2]),
    ]
    return samples.save(path, nodes, INPUT, {"y": None}, constants)


YOLOV5 = {"anchors": 3, "objects": True, "turned": True}
YOLOX = {"boxes": "offsets", "objects": True, "turned": True}
DECODED_YOLOX = {"objects": True, "turned": True}


@pytest.mark.parametrize(
    ("form", "found", "allowed", "refused"),
    [
        ({}, "yolov8", "yolov8", "yolov5"),
        (YOLOV5, "yolov5", "yolov5", "yolox"),
        (YOLOX, "yolox", "yolox", "yolov5"),
        (DECODED_YOLOX, None, "yolov5", "yolox"),
        ({"turned": True}, None, "yolov8", "fastestdet"),
        ({"boxes": "corners"}, None, None, "yolov8"),
        ({"logits": True}, None, None, "yolov8"),
    ],
)
def test_a_head_is_recognised_only_if_it_is_certain(
    wavenn, tmp_path, form, found, allowed, refused
):
    package = tmp_path / "p"
    command = ["import", detector(tmp_path / "m.onnx", **form), "-o", package, "--force"]
    command += ["--task", "detect", *UNIT]
    assert ("not recognised" in wavenn(*command).stderr) == (found is None)
    assert stored(package)["head"] == found
    refusal = wavenn(*command, "--head", refused, code=1).stderr
    assert f"not those of --head {refused}" in refusal
    assert (f"are those of --head {found}" if found else "--task image") in refusal
    if allowed:
        wavenn(*command, "--head", allowed)
        assert stored(package)["head"] == allowed


@pytest.mark.parametrize(
    ("file", "head"),
    [("yolox_nano", "yolox"), ("fastestdet", "fastestdet"), ("yunet_n_320", "yunet")],
)
def test_the_zoo_is_recognised(wavenn, data, tmp_path, file, head):
    wavenn("import", data(f"models/zoo/{file}.onnx"), "-o", tmp_path / "p", "--task", "detect")
    assert stored(tmp_path / "p")["head"] == head


def segmenter(path, channels=1):
    weights = {"w": np.random.default_rng(0).normal(0, 2, (channels, 3, 1, 1)).astype(np.float32)}
    nodes = [node("Conv", ["x", "w"], ["c"], strides=[4, 4]), node("Sigmoid", ["c"], ["y"])]
    return samples.save(path, nodes, INPUT, {"y": None}, weights)


def test_what_is_no_mask_gets_a_notice(wavenn, tmp_path):
    command = ["-o", tmp_path / "p", "--task", "segment", "--force"]
    assert "mask" in wavenn("import", detector(tmp_path / "m.onnx"), *command).stderr
    assert "mask" not in wavenn("import", segmenter(tmp_path / "m.onnx", 150), *command).stderr


@pytest.mark.usefixtures("sdk")
@pytest.mark.parametrize(
    ("task", "make", "metric"),
    [
        ("segment", segmenter, "mask-overlap"),
        ("detect", lambda path: detector(path, **YOLOX), "boxes"),
        ("image", segmenter, "snr_db"),
        ("classify", segmenter, "snr_db"),
    ],
)
def test_each_task_is_qualified_by_its_own_measure(wavenn, tmp_path, task, make, metric):
    photos = [photo(tmp_path / f"{seed}.png", seed=seed) for seed in range(10)]
    flags = ["--task", task, *UNIT, "--precision", "u8", "--calibrate", *photos[2:]]
    model = make(tmp_path / "m.onnx")
    result = wavenn.json("compile", model, "-o", tmp_path / "p", *flags, "--qualify", *photos[:2])
    gate = result["receipt"]["task_gate"]
    assert (gate["metric"], gate["passed"]) == (metric, True)

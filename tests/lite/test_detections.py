"""SSDs that end in TFLite_Detection_PostProcess."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from lite import files
from session import samples
from wavenn import Vision

CELLS, CLASSES = 64, 3
SETTINGS = {
    "max_detections": 10,
    "max_classes_per_detection": 1,
    "num_classes": CLASSES,
    "nms_score_threshold": 0.3,
    "nms_iou_threshold": 0.4,
    "y_scale": 10.0,
    "x_scale": 9.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def ssd(n, settings, background=1):
    def head(width):
        y = n.conv(features, (6, width), 1, axis=None)
        return n("RESHAPE", y, [1, CELLS, width], like=y)

    features = n.conv(n.input(1, 16, 16, 3), (3, 6), 3, 2, files.RELU6, axis=None)
    centres = (np.indices((8, 8)).reshape(2, -1).T + 0.5) / 8
    inputs = [head(4), n("LOGISTIC", head(CLASSES + background))]
    inputs.append(n.constant(np.hstack([centres, np.full((CELLS, 2), 0.4)])))
    if n.kind == "i8":  # The operator reads floats or uint8.
        inputs = [n("DEQUANTIZE", x, gives=[np.float32]) for x in inputs]
    custom = bytes(flexbuffers.Dumps(settings))
    return n("TFLite_Detection_PostProcess", *inputs, gives=[np.float32] * 4, custom=custom)


@pytest.mark.parametrize("kind", ["float", "u8", "i8"])
@pytest.mark.parametrize("background", [0, 1])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"use_regular_nms": True, "detections_per_class": 3},
        {"max_detections": 50, "nms_score_threshold": 0.55},
        {"nms_score_threshold": 2.0},
    ],
)
def test_the_boxes_are_those_of_litert(answers, kind, background, changes):
    file, feed = files.convert(lambda n: ssd(n, SETTINGS | changes, background), kind)
    expected, actual = files.peer_answers(file, feed), answers(file, feed)
    assert [x.shape for x in actual.values()] == [x.shape for x in expected.values()]
    *lists, count = actual.values()
    *right_lists, right_count = expected.values()
    assert count == right_count and (count == 0) == (changes.get("nms_score_threshold") == 2)
    found = int(count[0])
    for got, right in zip(lists, right_lists, strict=True):
        np.testing.assert_allclose(
            got[0, :found], right[0, :found], atol=1e-5 if kind == "float" else 0.005
        )
        assert not got[0, found:].any()


def test_its_convolutions_run_on_the_npu_and_its_outputs_stay(wavenn, sdk, tmp_path):
    file, feed = files.convert(lambda n: ssd(n, SETTINGS), "u8")
    (tmp_path / "m.tflite").write_bytes(file)
    x, package = samples.npz(tmp_path / "x.npz", **feed), tmp_path / "p"
    wavenn("compile", tmp_path / "m.tflite", "-o", package, "--target", "imx8mp", "--qualify", x)
    wavenn("run", package, "--mode", "strict", "--inputs", x, "--outputs", tmp_path / "y.npz")
    actual = np.load(tmp_path / "y.npz")
    for name, right in files.peer_answers(file, feed).items():
        np.testing.assert_allclose(actual[name], right, atol=0.01)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"max_classes_per_detection": 2}, "more than one class"),
        ({"max_detections": 1 << 30}, "from 1 to 65536"),
        ({"y_scale": "ten"}, "y_scale"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(answers, changes, words):
    seen = files.survey(lambda n: ssd(n, SETTINGS))
    net = files.Net(seen=seen)
    with pytest.raises(RuntimeError, match=words):
        answers(net.file(ssd(net, SETTINGS | changes)), net.feed)


@pytest.mark.filterwarnings("ignore::wavenn.WavennWarning")
@pytest.mark.parametrize("kind", ["float", "u8", "i8"])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1)])
def test_a_frame_gives_the_boxes_of_litert_in_either_order(tmp_path, kind, order):
    def network(n):
        outputs = ssd(n, SETTINGS)
        return [outputs[index] for index in order]

    file, feed = files.convert(network, kind)
    (tmp_path / "m.tflite").write_bytes(file)
    ((name, like),) = feed.items()
    frame = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    stored = {"float": frame / 127.5 - 1, "u8": frame, "i8": frame - 128.0}[kind]
    given = list(files.peer_answers(file, {name: stored.astype(like.dtype)[None]}).values())
    corners, classes, scores, count = (given[order.index(index)][0] for index in range(4))
    corners = np.clip(corners[:, [1, 0, 3, 2]], 0, 1) * [48, 16, 48, 16]
    expected = np.c_[classes, scores, corners][: int(count)]
    expected = expected[(corners[:, 2:] > corners[:, :2]).all(axis=1)[: int(count)]]

    vision = Vision(tmp_path / "m.tflite", task="detect", mode="cpu", min_score=0.1)
    boxes = vision.run(frame.repeat(3, axis=1)).boxes
    actual = [(b.index, b.score, b.left, b.top, b.right, b.bottom) for b in boxes]
    assert len(actual) >= 3
    np.testing.assert_allclose(actual, expected, atol=0.25)

"""From a model's outputs to boxes and masks, in a frame's pixels."""

import itertools
import json

import cv2
import numpy as np
import onnx
import pytest

from operators import detectors
from operators.running import run_peer
from vision.models import fixed, noise
from wavenn import Vision, WavennError, WavennWarning

# The input is 64 x 32. This frame is halved, and a letterbox puts it 16 pixels from the left.
FRAME = noise(64, 64, 3)
GRIDS = [(8, 4, 8), (4, 2, 16), (2, 1, 32)]
CELLS = np.array([(x, y, stride) for w, h, stride in GRIDS for y in range(h) for x in range(w)])
INT8, UINT8 = (1 / 256, np.int8(-128)), (1 / 256, np.uint8(0))

# A place, its class and score, and its box: centre and size in the input's pixels.
SEEN = [(11, 1, 0.875, (28, 12, 8, 8)), (12, 1, 0.75, (29, 12, 8, 8)), (20, 2, 0.5, (30, 12, 8, 8))]
SEEN += [(21, 0, 0.125, (44, 20, 4, 4)), (37, 0, 0.375, (46, 24, 16, 8))]
BOXES = [(1, 0.875, 16, 16, 32, 32), (2, 0.5, 20, 16, 36, 32), (0, 0.375, 44, 40, 64, 56)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


def assert_boxes(vision, expected, frame=FRAME):
    boxes = [(b.index, b.score, b.left, b.top, b.right, b.bottom) for b in vision.run(frame).boxes]
    np.testing.assert_allclose(boxes, expected, atol=1e-4)


def yolov8(shares=False):
    """A row for each place."""
    table = np.zeros((len(CELLS), 7))
    table[:, :2], table[:, 2:4] = (CELLS[:, :2] + 0.5) * CELLS[:, 2:], 4
    for place, number, score, box in SEEN:
        table[place, :4], table[place, 4 + number] = box, score
    table[:, :4] /= [64, 32, 64, 32] if shares else 1
    return table


def with_object(table):
    best = table[:, 4:].max(axis=1, keepdims=True)
    return np.hstack([table[:, :4], best**0.5, table[:, 4:] ** 0.5])


def yolox():
    table = with_object(yolov8())
    table[:, :2] = table[:, :2] / CELLS[:, 2:] - CELLS[:, :2]
    table[:, 2:4] = np.log(table[:, 2:4] / CELLS[:, 2:])
    return table


def yolov5():
    levels = np.split(with_object(yolov8()), [32, 40])
    return np.vstack([level for level in levels for _ in range(3)])


@pytest.mark.parametrize(
    ("table", "steps", "flags"),
    [
        (yolov8().T, None, []),
        (yolov8(shares=True).T, None, []),
        (yolov8(shares=True).T, INT8, []),
        (yolov8(shares=True), UINT8, ["--head", "yolov8"]),
        (yolov8(), None, ["--head", "yolov8"]),
        (yolov8()[:40], None, ["--head", "yolov8"]),
        (yolov5(), None, []),
        (yolov5()[:120].T, None, ["--head", "yolov5"]),
        (yolox(), None, []),
    ],
)
def test_the_yolos_give_boxes_in_the_frames_pixels(opened, path, table, steps, flags):
    assert_boxes(opened(fixed(path, [table[None]], steps=steps), "detect", *flags), BOXES)


def test_limits_choose_among_the_boxes(opened, path):
    fixed(path, [yolov8().T[None]])
    assert_boxes(opened(path, "detect", min_score=0.5), BOXES[:2])
    assert_boxes(opened(path, "detect", max_boxes=1), BOXES[:1])
    twin = (1, 0.75, 18, 16, 34, 32)
    assert_boxes(opened(path, "detect", max_overlap=0.8), [BOXES[0], twin, *BOXES[1:]])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("classes", [2, 3])
def test_an_ssd_moves_its_anchors(opened, path, order, classes):
    anchors = np.tile([0.25, 0.5, 0.75, 0.75], (70, 1))
    offsets, scores = np.zeros((70, 4)), np.eye(1 + classes)[[0] * 70]
    offsets[9], scores[9, :3] = [-0.25, -1, 0.25, 2], [0.125, 0.125, 0.75]
    outputs = [[scores, offsets, anchors][index][None] for index in order]
    assert_boxes(opened(fixed(path, outputs), "detect"), [(1, 0.75, 8, 16, 56, 64)])


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1), (1, 2, 0, 3)])
def test_finished_boxes_of_tensorflow_lite_end_at_their_count(opened, path, order):
    boxes = [[0.25, 0, 0.5, 0.75], [0.25, 0, 0.5, 0.625], [0, 0, 1, 1]]
    lists = [boxes], [[17.0, 17.0, 3.0]], [[0.75, 0.625, 0.875]], [2.0]
    vision = opened(fixed(path, [lists[index] for index in order]), "detect")
    assert_boxes(vision, [(17, 0.75, 0, 16, 48, 32), (17, 0.625, 0, 16, 40, 32)])


CORNERS = np.array([[24.0, 8, 32, 16], [26, 8, 34, 16], [0, 0, 64, 32], [0, 0, 0, 0]])
SCORES, CLASSES = np.array([0.875, 0.5, 0.125, 0]), np.array([1, 2, 0, 0])
Y_FIRST = CORNERS[:, [1, 0, 3, 2]] / [32, 64, 32, 64]
STRETCHED = [(1, 0.875, 24, 16, 32, 32), (2, 0.5, 26, 16, 34, 32)]


def batched(*arrays):
    return [np.asarray(array)[None] for array in arrays]


@pytest.mark.parametrize(
    "outputs",
    [
        [CORNERS, SCORES, CLASSES],
        [CORNERS, CLASSES, SCORES],
        [CORNERS, SCORES[:, None], CLASSES[:, None]],
        batched(CLASSES, CORNERS / [64, 32, 64, 32], SCORES),
        batched(np.c_[CORNERS, SCORES], CLASSES),
        batched([2], CORNERS, [0.875, 0.5, 0.75, 0.75], np.int32(CLASSES)),
    ],
)
def test_pytorchs_separate_lists_start_with_x(opened, path, outputs):
    assert_boxes(opened(fixed(path, outputs), "detect"), BOXES[:2])


@pytest.mark.parametrize(
    "outputs",
    [
        batched(Y_FIRST, SCORES, 1.0 * CLASSES),
        batched(Y_FIRST * [32, 64, 32, 64], SCORES, 1.0 * CLASSES, np.int32(2)),
    ],
)
def test_tensorflows_start_with_y(opened, path, outputs):
    assert_boxes(opened(fixed(path, outputs, channels_last=True), "detect"), STRETCHED)


def test_the_object_detection_api_counts_its_classes_from_one(opened, path, tmp_path):
    outputs = {
        "detection_anchor_indices": [7.0, 9, 0, 0],
        "raw_detection_boxes": 0 * Y_FIRST,
        "detection_boxes": Y_FIRST,
        "detection_classes": CLASSES + 1.0,
        "detection_scores": SCORES,
        "num_detections": 3.0,
    }
    fixed(path, batched(*outputs.values()), names=[f"{name}:0" for name in outputs])
    (tmp_path / "names").write_text("background\nperson\nbicycle\ncar\n")
    vision = opened(path, "detect", "--class-names", tmp_path / "names")
    assert_boxes(vision, STRETCHED)
    assert [box.label for box in vision.run(FRAME).boxes] == ["bicycle", "car"]


def test_integer_classes_under_its_names_are_pytorchs(opened, path):
    names = ["num_detections", "detection_boxes", "detection_scores", "detection_classes"]
    fixed(path, batched([2], CORNERS, SCORES, CLASSES), names=names)
    assert_boxes(opened(path, "detect"), BOXES[:2])


def test_one_box_is_told_from_its_count(opened, path):
    outputs = batched([1], CORNERS[:1], SCORES[:1], CLASSES[:1])
    fixed(path, outputs, names=["num_dets", "a", "b", "c"])
    assert_boxes(opened(path, "detect"), BOXES[:1])


def test_the_order_of_corners_may_be_named_and_at_times_must_be(opened, path):
    lists = batched(Y_FIRST, SCORES, CLASSES)
    assert_boxes(opened(fixed(path, lists), "detect", "--head", "ssd"), STRETCHED)
    with pytest.raises(WavennError, match="head is not recognised"):
        opened(fixed(path, lists, channels_last=True), "detect")
    assert_boxes(opened(path, "detect", "--head", "ssd"), STRETCHED)


@pytest.mark.parametrize("declared", [True, False])
def test_separate_lists_may_have_any_length(wavenn, opened, path, declared):
    def with_labels(net, centres, scores):
        ports = detectors.branched(net, net.Div(centres, 8.0), scores)
        net.Cast(net.Mul("scores", 3.0), to=detectors.INT64, to_be="labels")
        ports["labels"] = detectors.INT64, ["n"] if declared else None
        return ports

    vision = opened(detectors.detector(path, with_labels), "detect")
    frame = noise(detectors.SIDE, detectors.SIDE, 3)
    given = run_peer(path, {"x": np.float32(frame.transpose(2, 0, 1)[None] / 255)})
    corners = np.clip(given["boxes"], 0, detectors.SIDE)
    expected = np.c_[given["labels"], given["scores"], corners]
    assert not vision.run(0 * frame).boxes
    assert_boxes(vision, expected[(corners[:, 2:] > corners[:, :2]).all(axis=1)], frame)


def test_padded_rows_are_finished_boxes(opened, path):
    """There are as many as a YOLOX of this size has places."""
    rows = np.pad([[24, 8, 32, 16, 0.875, 1], [26, 8, 34, 16, 0.5, 2]], [(0, 8), (0, 0)])
    assert_boxes(opened(fixed(path, [rows[None]]), "detect"), BOXES[:2])
    assert not opened(fixed(path, [0 * rows[None]]), "detect", "--head", "rows").run(FRAME).boxes


def test_six_columns_of_a_grid_are_no_finished_boxes(opened, path):
    """Quantised, its scores for noise are all 0, and so in order."""
    table = yolov8(shares=True)[:, :6] * [1, 1, 1, 1, 0, 0]
    fixed(path, [table[None]], steps=INT8)
    with pytest.raises(WavennError, match="head is not recognised"):
        opened(path, "detect")
    assert not opened(path, "detect", "--head", "yolov8").run(FRAME).boxes


def test_a_model_that_suppresses_gives_any_number_of_rows(opened, path):
    def in_the_photo(net, centres, scores):
        return detectors.end_to_end(net, net.Div(centres, 8.0), scores)

    vision = opened(detectors.detector(path, in_the_photo), "detect", "--scale", 1 / 255)
    frame = noise(detectors.SIDE, detectors.SIDE, 3)
    rows = run_peer(path, {"x": np.float32(frame.transpose(2, 0, 1)[None] / 255)})["rows"]
    corners = np.clip(rows[:, 1:5], 0, detectors.SIDE)
    expected = np.hstack([rows[:, 5:], corners])[(corners[:, 2:] > corners[:, :2]).all(axis=1)]
    assert len(expected) and not vision.run(0 * frame).boxes
    assert_boxes(vision, expected, frame)


def with_notes(path, **notes):
    model = onnx.load(path)
    onnx.helper.set_model_props(model, notes)
    onnx.save(model, path)
    return path


def test_a_list_of_names_may_number_them(opened, path, tmp_path):
    def labels(text):
        (tmp_path / "names").write_text(text)
        return opened(path, "detect", "--class-names", tmp_path / "names").labels

    fixed(path, [CORNERS, SCORES, CLASSES])
    assert labels("0  person\n1  stop sign\n3  cat\n") == ["person", "stop sign", None, "cat"]
    assert labels("0:a\n1: b\n2\tc\n") == ["a", "b", "c"]
    for names in ["1 euro", "2 euro"], ["0", "1"], ["0 a", "b"], ["0 a", "2 b", "1 c"]:
        assert labels("\n".join(names)) == names


@pytest.mark.parametrize("task", ["obb", "pose", "segment"])
def test_what_follows_the_classes_of_a_yolo_is_no_class(wavenn, opened, path, task):
    table = np.c_[yolov8(shares=True), np.full(len(CELLS), 0.9)]
    with_notes(fixed(path, [table.T[None]]), names="[a, b, c]", stride="32", task=task)
    for reader in "detect", "segment":
        with pytest.raises(WavennError, match="poses, instance masks or turned boxes"):
            opened(path, reader)
    flags = "-o", path.with_name("p"), "--task", "detect"
    assert "--task image" in wavenn("import", path, *flags, "--head", "yolov8", code=1).stderr
    assert "signal-to-noise" in wavenn("import", path, *flags).stderr


@pytest.mark.parametrize("numbers", [[0, 1], [0, 1, 4]])
def test_a_pose_with_no_metadata_shows_by_its_points(opened, path, numbers):
    table = yolov8(shares=True)
    fixed(path, [np.c_[table[:, :5], table[:, numbers], table[:, numbers]].T[None]])
    with pytest.raises(WavennError, match="head is not recognised"):
        opened(path, "detect")


def test_names_are_the_users_or_else_the_models(wavenn, opened, path, tmp_path):
    def labels(*flags):
        return [box.label for box in opened(path, "detect", *flags).run(FRAME).boxes]

    fixed(path, [yolov8().T[None]])
    assert labels() == [None] * 3
    with_notes(path, names="{0: 'cat', 1: 'dog', 2: 'café'}")
    assert labels() == ["dog", "café", "cat"]
    (tmp_path / "names").write_text("a\nb\nc\n")
    assert labels("--class-names", tmp_path / "names") == ["b", "c", "a"]
    (tmp_path / "names").write_text("a\nb\n")
    flags = "-o", tmp_path / "p", "--task", "detect", "--class-names", tmp_path / "names"
    assert "2 class names, but the model has 3" in wavenn("import", path, *flags, code=1).stderr
    with_notes(path, names="{0: 'cat'}")
    with pytest.warns(WavennWarning, match="class names are left out"):
        assert labels() == [None] * 3


@pytest.mark.parametrize(
    ("table", "flags", "expected"),
    [
        (yolov8().T, [], {"letterbox": True, "bgr": False, "scale": [1 / 255] * 3}),
        (yolox(), [], {"letterbox": True, "bgr": True, "scale": [1] * 3}),
        (yolox(), ["--stretch", "--scale=2"], {"letterbox": False, "bgr": False, "scale": [2] * 3}),
    ],
)
def test_the_head_prepares_photos_where_no_option_does(wavenn, path, table, flags, expected):
    package = path.with_name("p")
    done = wavenn("import", fixed(path, [table[None]]), "-o", package, "--task=detect", *flags)
    task = json.loads((package / "manifest.json").read_text())["task"]
    assert {key: task[key] for key in expected} == expected
    assert ("photos are prepared with --letterbox" in done.stderr) == (not flags)
    assert wavenn.json("inspect", package)["inputs"][0]["shape"] == [1, 3, 32, 64]


def waves(channels):
    """Scores from 0 to 1, channels last."""
    blobs = np.random.default_rng(0).random((channels, 3, 4))
    return np.dstack([cv2.resize(blob, (16, 8)) for blob in blobs])


@pytest.mark.parametrize("steps", [None, INT8])
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_a_mask_is_the_best_of_the_scaled_scores(opened, path, axes, steps):
    scores = waves(5)
    vision = opened(fixed(path, [scores.transpose(axes)[None]], steps=steps), "segment")
    for height, width in (90, 200), (5, 7):
        expected = cv2.resize(scores, (width, height)).argmax(axis=2)
        assert np.mean(vision.run(noise(height, width, 3)).mask == expected) > 0.97


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_a_mask_may_have_nearly_as_many_classes_as_rows(opened, path, axes):
    scores = noise(20, 20, 21) / 255 + np.arange(21) * 1e-4
    vision = opened(fixed(path, [scores.transpose(axes)[None]], size=(64, 64)), "segment")
    np.testing.assert_array_equal(vision.run(noise(20, 20, 3)).mask, scores.argmax(axis=2))


@pytest.mark.parametrize("form", [lambda p: p, lambda p: np.log(p / (1 - p))])
@pytest.mark.parametrize("least", [0.5, 0.7])
def test_one_channel_is_cut_at_the_least_score(opened, path, form, least):
    scores = waves(1)[..., 0]
    vision = opened(fixed(path, [form(scores)[None, None]]), "segment", min_score=least)
    expected = cv2.resize(scores, (64, 64)) > least
    assert 0 < expected.mean() < 1 and np.mean(vision.run(FRAME).mask == expected) > 0.99


@pytest.mark.parametrize("steps", [None, (0.5, np.int8(-128))])
def test_a_mask_leaves_out_the_bars_and_marks_what_was_cut_off(opened, path, steps):
    numbers = np.tile(np.arange(64) // 16 + 3, (1, 32, 1))
    fixed(path, [numbers], steps=steps)
    np.testing.assert_array_equal(
        opened(path, "segment", "--letterbox").run(FRAME).mask, [[4] * 32 + [5] * 32] * 64
    )
    mask = opened(path, "segment", "--resize", 64).run(FRAME).mask
    np.testing.assert_array_equal(mask[16:48], numbers[0])
    assert np.all(mask[:16] == 0xFFFF) and np.all(mask[48:] == 0xFFFF)


@pytest.mark.filterwarnings("ignore::wavenn.WavennWarning")
def test_quantised_logits_become_probabilities(path):
    logits = np.array([[1, -2, 3.5, 0]])
    vision = Vision(fixed(path, [logits], steps=(0.5, np.uint8(9))), task="classify")
    classes = vision.run(FRAME, top=2).classes
    assert [one.index for one in classes] == [2, 0]
    assert classes[0].score == pytest.approx(np.exp(3.5) / np.exp(logits).sum())


def test_a_quantised_certainty_stays_a_probability(opened, path):
    """In floats, 255 steps of 1/255 are a little over 1."""
    vision = opened(fixed(path, [[[0, 1.0, 0]]], steps=(1 / 255, np.uint8(0))), "classify")
    assert [one.score for one in vision.run(FRAME).classes] == [1, 0, 0]


def test_a_float_classifier_is_told_that_its_pixels_are_not_scaled(wavenn, path):
    command = "import", fixed(path, [[[0, 1.0]]]), "--task", "classify", "-o"
    assert "prepared with --scale 1," in wavenn(*command, path.with_name("p")).stderr
    assert "prepared" not in wavenn(*command, path.with_name("q"), "--scale", 1).stderr

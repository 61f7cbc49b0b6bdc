"""Camera frames from Python, beside OpenCV."""

import cv2
import numpy as np
import pytest

import vision_peer as peer
from vision.models import mirror, noise, pixels_of
from wavenn import Vision, WavennError

WIDTH, HEIGHT = 24, 16


@pytest.fixture
def model(tmp_path):
    return mirror(tmp_path / "m.onnx", [1, HEIGHT, WIDTH, 3])


@pytest.fixture
def vision(opened, model):
    return opened(model, "classify", "--letterbox")


def test_frames_of_changing_sizes_are_scaled_as_opencv_scales_them(vision):
    for size in (1080, 1920), (7, 3), (HEIGHT, WIDTH), (1, 1), (33, 200), (7, 3):
        frame = noise(*size, 3)
        expected = peer.place(frame, WIDTH, HEIGHT, letterbox=True).pixels
        np.testing.assert_allclose(pixels_of(vision, frame), expected.ravel(), atol=2)
        blue_first = pixels_of(vision, frame, "bgr")
        np.testing.assert_allclose(blue_first, expected[..., ::-1].ravel(), atol=2)


def test_a_crop_keeps_the_centre_in_the_models_order_and_range(opened, tmp_path):
    model = mirror(tmp_path / "m.onnx", [1, 3, HEIGHT, WIDTH])
    vision = opened(model, "classify", "--bgr", "--mean=-10,-20,-30", "--scale", 0.5)
    frame = noise(HEIGHT, 3 * WIDTH, 3) & 0xFE
    expected = (frame[:, WIDTH:-WIDTH, ::-1] + [10, 20, 30]) / 2
    np.testing.assert_array_equal(pixels_of(vision, frame), expected.transpose(2, 0, 1).ravel())


def test_nv12_has_opencvs_colours(vision):
    random = np.random.default_rng(0)
    luma, chroma = random.integers(80, 170, (90, 160)), random.integers(100, 156, (45, 160))
    frame = np.vstack([luma, chroma]).astype(np.uint8)
    expected = peer.place(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12), WIDTH, HEIGHT, True).pixels
    actual = pixels_of(vision, frame, "nv12")
    np.testing.assert_allclose(actual, expected.ravel(), atol=2)
    for pairs in frame[90:].copy(), frame[90:].reshape(45, 80, 2):
        np.testing.assert_array_equal(pixels_of(vision, frame[:90], "nv12", chroma=pairs), actual)


@pytest.mark.parametrize(
    ("options", "red"),
    [
        ({}, (81, 90, 240)),
        ({"matrix": "bt709"}, (63, 102, 240)),
        ({"full_range": True}, (76, 85, 255)),
    ],
)
def test_each_standard_has_its_own_red(vision, options, red):
    frame = np.vstack([np.full((4, 6), red[0]), np.tile(red[1:], (2, 3))]).astype(np.uint8)
    actual = pixels_of(vision, frame, "nv12", **options).reshape(-1, 3)
    assert np.abs(actual - [255, 0, 0]).max() <= 1


def test_any_view_is_as_its_copy(vision):
    whole = noise(60, 80, 4)
    frame = whole[..., :3].copy()
    views = [whole[..., :3], frame[5:40, 7:51], frame[::-1], frame[:, ::-1], frame[::2, ::3]]
    views += [frame[..., ::-1], frame[::-1, 3:9, ::-1], frame.transpose(1, 0, 2), frame[:1]]
    views += [np.broadcast_to(frame[0], frame.shape), np.broadcast_to(frame[..., :1], frame.shape)]
    for view in views:
        np.testing.assert_array_equal(pixels_of(vision, view), pixels_of(vision, view.copy()))
    for view in whole.reshape(60, -1)[:, 10:50], whole[..., 0], whole.reshape(60, -1)[::-1]:
        expected = pixels_of(vision, view.copy(), "nv12")
        np.testing.assert_array_equal(pixels_of(vision, view, "nv12"), expected)


def test_a_bad_frame_is_named_and_harms_nothing(vision):
    good, grey = noise(6, 8, 3), noise(6, 8)
    before = vision.run(good)
    for arguments, options, words in [
        ([None], {}, "a read that failed"),
        ([good / 255], {}, "uint8, not float64"),
        ([grey], {}, r"\(height, width, 3\), not \(6, 8\)"),
        ([noise(6, 8, 4)], {}, r"not \(6, 8, 4\)"),
        ([good[:0]], {}, "no pixels"),
        ([good, "yuyv"], {}, "rgb, bgr, nv12, not 'yuyv'"),
        ([good, "nv12"], {}, "height \\* 3 / 2"),
        ([grey[:5], "nv12"], {}, "even sides"),
        ([grey, "nv12"], {"chroma": grey}, r"chroma of this frame is \(3, 4, 2\)"),
        ([grey, "nv12"], {"matrix": "bt2020"}, "bt601, bt709"),
        ([good], {"chroma": grey}, "goes with the format nv12"),
        ([good], {"top": 0}, "at least 1"),
        ([noise(1, 70_000, 3)], {}, "past the limits"),
    ]:
        with pytest.raises((ValueError, WavennError), match=words):
            vision.run(*arguments, **options)
    assert vision.run(good) == before and len(before.classes) == 5
    vision.close()
    with pytest.raises(ValueError, match="closed"):
        vision.run(good)


@pytest.mark.filterwarnings("ignore::wavenn.WavennWarning")
def test_opening_says_what_is_lacking(wavenn, model, tmp_path):
    for task in "image", "classify":
        wavenn("import", model, "-o", tmp_path / task, "--task", task)
    wavenn("import", model, "-o", tmp_path / "plain")
    for path, options, words in [
        (model, {}, "give its task"),
        (model, {"task": "track"}, "not 'track'"),
        (model, {"task": "classify", "min_score": 25}, "from 0 to 1"),
        (model, {"task": "classify", "max_boxes": -5}, "most boxes"),
        (model, {"task": "segment"}, "cannot be read as a mask"),
        (tmp_path / "plain", {}, "does not say how to prepare a photo"),
        (tmp_path / "image", {}, "made with --task image"),
        (tmp_path / "classify", {"task": "detect"}, "again with --task detect"),
    ]:
        with pytest.raises(WavennError, match=words):
            Vision(path, mode="cpu", **options)

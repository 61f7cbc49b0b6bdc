"""The vendors' TensorFlow Lite files with no options, beside LiteRT."""

import cv2
import numpy as np
import pytest
from PIL import Image

import vision_peer as peer
from bench_detectors import DETECTORS, measure, spread
from wavenn import InferenceSession, Vision

pytestmark = pytest.mark.filterwarnings("ignore::wavenn.WavennWarning")
each_detector = pytest.mark.parametrize("detector", DETECTORS, ids=lambda one: one.name)


@pytest.fixture
def files(data):
    return spread(sorted(data("photos/test").iterdir()), 50)


@pytest.fixture
def photos(files):
    return [np.asarray(Image.open(file).convert("RGB")) for file in files[::6]]


class OnOurEngine(peer.LiteRT):
    """So that only the decoding differs."""

    def __init__(self, file):
        super().__init__(file)
        self.session = InferenceSession(file, mode="cpu")

    def invoke(self, stored):
        return self.session.run(None, {self.input["name"]: stored})


@each_detector
def test_a_detector_is_decoded_as_its_makers_decode_it(data, photos, detector):
    file, count = data(f"models/vision/{detector.file}"), 0
    model, vision = OnOurEngine(file), Vision(file, task="detect", mode="cpu")
    for photo in photos:
        sides = (model.width, model.height - 60 * detector.letterbox)
        frame = cv2.resize(photo, sides).repeat(2, axis=0).repeat(2, axis=1)
        expected, actual = detector.peer(model, frame), peer.boxes_of(vision.run(frame))
        for ours, theirs in zip(actual, expected, strict=True):
            assert ours.number == theirs.number
            np.testing.assert_allclose(ours.score, theirs.score, atol=0.01)
            np.testing.assert_allclose(ours.corners, theirs.corners, atol=1)
            count += 1
    assert count >= 5


def test_yolov8_knows_its_classes(data):
    vision = Vision(data("models/vision/yolov8n_224_int8.tflite"), task="detect", mode="cpu")
    assert (len(vision.labels), vision.labels[0], vision.labels[16]) == (80, "person", "dog")


def test_the_classifier_and_the_segmenter_agree_with_litert(data, photos):
    file = data("models/vision/mobilenet_v2_224_int8.tflite")
    classifier, vision = peer.LiteRT(file), Vision(file, task="classify", mode="cpu")
    for frame in (cv2.resize(photo, (224, 224)) for photo in photos):
        (scores,), best = classifier.run((frame - 127.0) / 127.5), vision.run(frame).classes[0]
        assert (
            scores[best.index] > scores.max() - 0.1 and abs(scores[best.index] - best.score) < 0.1
        )
    file = data("models/vision/deeplabv3_257_int8.tflite")
    segmenter, vision = peer.LiteRT(file), Vision(file, task="segment", mode="cpu")
    frames = [cv2.resize(photo, (257, 257)) for photo in photos]
    expected = np.array([segmenter.run(frame / 127.5 - 1)[0].argmax(axis=2) for frame in frames])
    actual = np.array([vision.run(frame).mask for frame in frames])
    assert np.mean((actual == expected)[(actual > 0) | (expected > 0)]) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("target", ["wave", "imx8mp", "stm32mp25"])
@each_detector
def test_a_package_keeps_literts_boxes(request, data, files, detector, target):
    if detector.name.startswith("SSD") and target != "wave":
        request.applymarker(pytest.mark.xfail(reason="it matches 40 of 45 boxes", strict=True))
    data(f"models/vision/{detector.file}")
    assert measure(detector, target, "cpu", files)[0].passes()

"""`wavenn detect` and `wavenn segment` on photos."""

import json
import os

import numpy as np
import pytest
from PIL import Image

from vision import colours
from vision.colours import assert_boxes, scene

BOXES = {0: (20, 40, 80, 100), 2: (110, 30, 170, 70)}
ORIENTATION = 0x112


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, boxes=BOXES, **options):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    scene(boxes).save(name, quality=98, **options)
    return name


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("fit", ["--letterbox", "--stretch"])
def test_boxes_are_in_the_photos_pixels(wavenn, tmp_path, fit):
    names = colours.names_file(tmp_path / "names.txt")
    flags = ["--head", "rows", fit, *colours.UNIT, "--class-names", names]
    model = colours.detector(tmp_path / "m.onnx")
    wavenn("import", model, "-o", "package", "--task", "detect", *flags)
    (bare,) = wavenn.json("detect", save("a.png"), "--model", model, *flags)["images"]
    assert (bare["file"], bare["width"], bare["height"]) == ("a.png", 192, 120)
    assert_boxes(bare, BOXES)
    assert {(found["label"], found["score"]) for found in bare["detections"]} == {
        ("red", 1),
        ("blue", 1),
    }
    assert wavenn.json("detect", "a.png", "-m", "package", "--mode", "cpu")["images"] == [bare]
    assert "--task segment" in wavenn("segment", "a.png", "-m", "package", code=1).stderr


def test_limits_choose_the_boxes(wavenn, colour_detector):
    pixels = np.array(scene(BOXES))
    pixels[..., 2] = pixels[..., 2] * 0.7
    Image.fromarray(pixels).save("a.png")

    def found(*flags):
        (entry,) = wavenn.json("detect", "a.png", *colour_detector, *flags)["images"]
        return list(colours.boxes_of(entry))

    assert found() == [0, 2]
    assert found("--min-score", 0.8) == found("--max-boxes", 1) == [0]
    for flags in (["--min-score", 25], ["--max-overlap", -1], ["--max-boxes", 0]):
        assert flags[0] in wavenn("detect", "a.png", *colour_detector, *flags, code=2).stderr


def test_a_turned_photo_is_read_and_drawn_upright(wavenn, colour_detector):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    scene(BOXES).rotate(90, expand=True).save("IMG_1.JPG", exif=exif, quality=98)
    (entry,) = wavenn.json("detect", "IMG_1.JPG", *colour_detector, "--draw", "out.png")["images"]
    assert_boxes(entry, BOXES)
    drawn, plain = np.array(Image.open(entry["drawn"]), int), np.array(scene(BOXES), int)
    changed = abs(drawn - plain).max(axis=2) > 100
    for left, top, right, bottom in colours.boxes_of(entry).values():
        left, top, right, bottom = map(round, (left, top, right, bottom))
        assert changed[top:bottom, [left, right - 1]].all()
        assert changed[[top, bottom - 1], left:right].all()
        assert not changed[top + 4 : bottom - 4, left + 4 : right - 4].any()
        assert len(np.unique(drawn[top - 12 : top, left : left + 30].reshape(-1, 3), axis=0)) == 2
    assert not changed[104:].any()


@pytest.mark.parametrize("size", [(1, 1), (3, 400), (400, 3)])
def test_tags_may_be_larger_than_the_picture(wavenn, colour_detector, colour_segmenter, size):
    Image.new("RGB", size, "white").save("a.png")
    wavenn("detect", "a.png", *colour_detector, "--draw", "boxes.jpg")
    wavenn("segment", "a.png", *colour_segmenter, "--draw", "tints.png")
    assert Image.open("boxes.jpg").size == Image.open("tints.png").size == size


def test_a_folder_as_people_keep_it(wavenn, tmp_path, colour_detector):
    good = ["in/B.JPEG", "in/a.jpg", "in/a.png", "in/day/c.jpg", "in/night/c.jpg"]
    for name in good:
        save(name)
    for name in ("notes.txt", "._a.jpg", "Thumbs.db"):
        (tmp_path / "in" / name).write_text("no photo")
    (tmp_path / "in/cut.jpg").write_bytes((tmp_path / "in/a.jpg").read_bytes()[:100])
    command = ["detect", "in/", *colour_detector, "--draw", "in/drawn"]
    for again in ([], ["--force"]):
        result = wavenn.json(*command, *again, code=1)
        entries = {entry["file"]: entry for entry in result["images"]}
        assert "damaged" in entries.pop("in/cut.jpg")["error"]
        assert sorted(entries) == good and result["error"]["message"] == "1 of 6 photos failed"
        for entry in entries.values():
            assert_boxes(entry, BOXES)
        assert files(tmp_path / "in/drawn") == [
            "B.JPEG",
            "a.jpg",
            "a.png",
            "day_c.jpg",
            "night_c.jpg",
        ]
    assert "--force" in wavenn(*command, code=1).stderr


def test_no_output_destroys_an_input(wavenn, tmp_path, colour_detector, colour_segmenter):
    photo = tmp_path / save("in/1.png")
    before = photo.read_bytes()
    os.symlink("in", "link")
    for words in (
        ["detect", "in/1.png", *colour_detector, "--draw", "./in/1.png"],
        ["detect", "in", *colour_detector, "--draw", "link"],
        ["detect", "in", *colour_detector, "--coco", "in/1.png"],
        ["segment", "in", *colour_segmenter, "--masks", "in"],
    ):
        assert "replaces an input" in wavenn(*words, "--force", code=1).stderr
    assert photo.read_bytes() == before
    both = wavenn("segment", "in", *colour_segmenter, "--masks", "o/p", "--draw", "o/p", code=2)
    assert "same file" in both.stderr and not (tmp_path / "o").exists()


def test_outputs_that_cannot_be_are_refused(wavenn, tmp_path, colour_detector):
    def refusal(code, *words):
        return wavenn("detect", *words, *colour_detector, code=code).stderr

    save("a.png"), save("b.png"), os.mkdir("empty")
    assert "names a folder" in refusal(2, "a.png", "b.png", "--draw", "out.png")
    assert ".png .jpg" in refusal(2, "a.png", "--draw", "out.gif")
    assert "holds no JPEG or PNG" in refusal(1, "empty")
    assert "missing.jpg" in refusal(1, "missing.jpg", "--draw", "new")
    assert sorted(os.listdir()) == ["a.png", "b.png", "empty"]


def test_names_and_labels_stay_text(wavenn, tmp_path, colour_detector):
    labels = ['\x1b[2J"%s%n\\', "unused", "猫 " + "W" * 300]
    names = colours.names_file(tmp_path / "names.txt", labels)
    photos = [save(name) for name in ("-\x1b]0;%d '$(x)'.png", os.fsdecode(b"caf\xe9.png"))]
    flags = [*colour_detector, "--class-names", names, "--force", "--draw", "out"]
    text = wavenn("detect", *flags, "--", *photos, text=False).stdout
    assert b"\x1b" not in text and b'\\x1b[2J"%s%n\\' in text and "猫".encode() in text
    lines = wavenn("detect", *flags, "--format", "jsonl", "--", *photos).stdout
    first, second = map(json.loads, lines.splitlines())
    assert lines.isascii() and (first["file"], second["file"]) == (photos[0], "caf?.png")
    assert {found["label"] for found in first["detections"]} == {labels[0], labels[2]}
    assert files(tmp_path / "out") == sorted(photos)


def test_coco_results_take_their_ids_from_annotations_or_names(wavenn, tmp_path, colour_detector):
    def results(*words):
        wavenn("detect", *words, *colour_detector, "--coco", "out.json", "--force")
        return sorted(json.loads((tmp_path / "out.json").read_text()), key=str)

    red, blue = results(save("val_000139.png"))
    assert (red["image_id"], red["category_id"], blue["category_id"]) == (139, 0, 2)
    np.testing.assert_allclose(red["bbox"], (20, 40, 60, 60), atol=2.1)
    annotations = {
        "images": [{"id": 7, "file_name": "JPEGImages\\street.jpg"}],
        "categories": [{"id": 4, "name": "Blue"}, {"id": 9, "name": "cat"}],
    }
    (tmp_path / "truth.json").write_text(json.dumps(annotations))
    flags = ["--annotations", "truth.json", "--class-names", colours.names_file(tmp_path / "n.txt")]
    assert results(save("street.png"), *flags) == [blue | {"image_id": 7, "category_id": 4}]
    for words, cause in (
        (["street.png"], "need an id"),
        (["val_000139.png", *flags], "not among the images"),
        (["val_000139.png", save("139.png")], "both be image 139"),
    ):
        assert cause in wavenn("detect", *words, *colour_detector, "--coco", "no", code=1).stderr
    assert not (tmp_path / "no").exists()


def test_a_mask_holds_each_pixels_class(wavenn, tmp_path, colour_segmenter):
    names = colours.names_file(tmp_path / "names.txt", ["background", *colours.NAMES])
    outputs = ["--masks", "mask.png", "--draw", "drawn.png", "--class-names", names]
    (entry,) = wavenn.json("segment", save("a.png"), *colour_segmenter, *outputs)["images"]
    plain, mask = np.array(scene(BOXES)), np.array(Image.open("mask.png"))
    assert np.mean(mask == (plain // 255) @ [1, 2, 3]) > 0.995
    assert [(c["class"], c["label"], c["pixels"]) for c in entry["classes"]] == [
        (number, label, np.sum(mask == number))
        for number, label in ((0, "background"), (1, "red"), (3, "blue"))
    ]
    assert sum(found["share"] for found in entry["classes"]) == pytest.approx(1)
    tinted = (np.array(Image.open("drawn.png")) != plain).any(axis=2)
    np.testing.assert_array_equal(tinted[24:], mask[24:] > 0)


def test_what_a_crop_cuts_off_is_white(wavenn, colour_segmenter):
    wavenn("segment", save("a.png"), *colour_segmenter, "--resize", 96, "--masks", "masks")
    mask = np.array(Image.open("masks/a.png"))
    assert (mask[:, :35] == 255).all() and (mask[:, 37:155] < 4).all()


def test_classes_past_a_byte_get_sixteen_bits(wavenn, tmp_path):
    model = colours.segmenter(tmp_path / "m.onnx", channels=[0] * 300 + [1])
    wavenn("segment", save("a.png"), "--model", model, *colours.UNIT, "--masks", "mask.png")
    assert np.unique(Image.open("mask.png")).tolist() == [0, 300]


def test_a_detectors_file_gives_a_picture_with_no_option(wavenn, data):
    model, photo = data("models/vision/yolov8n_224_int8.tflite"), data("images/zebra.jpg")
    (entry,) = wavenn.json("detect", photo, "--model", model, "--draw", "zebra.jpg")["images"]
    assert [found["label"] for found in entry["detections"]] == ["zebra"]
    assert Image.open("zebra.jpg").size == Image.open(photo).size

"""The mAP of `wavenn evaluate` beside pycocotools."""

import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from vision import colours

KEYS = ["map", "map_50", "map_75", "map_small", "map_medium", "map_large"]


def assert_equals_peer(figures, truth, results, images=None):
    annotations = COCO(str(truth))
    peer = COCOeval(annotations, annotations.loadRes(str(results)), "bbox")
    peer.params.imgIds = images or peer.params.imgIds
    peer.evaluate(), peer.accumulate(), peer.summarize()
    actual = [-1 if figures[key] is None else figures[key] for key in KEYS]
    np.testing.assert_allclose(actual, peer.stats[:6], rtol=0, atol=1e-7)
    each = peer.eval["precision"][:, :, :, 0, -1].mean(axis=(0, 1))
    expected = {int(id): ap for id, ap in zip(peer.params.catIds, each, strict=True) if ap >= 0}
    assert {c["class"]: c["map"] for c in figures["classes"]} == pytest.approx(expected, abs=1e-7)


def generated(seed):
    """Sides on a coarse grid give overlaps and areas that lie exactly on the thresholds."""
    random = np.random.default_rng(seed)
    images = random.permutation(200)[:12].tolist()
    categories = random.permutation(50)[:5].tolist()
    sides = [[8, 16, 32, 40, 64, 96, 128, 160], [8, 16, 24]][seed % 7 == 6]
    objects, results = [], []

    def box():
        return np.hstack([8 * random.integers(0, 12, 2), random.choice(sides, 2)]).astype(float)

    def find(image, category, bbox):
        score = round(random.random(), 1 if seed % 2 else 6)
        results.append(
            {"image_id": image, "category_id": category, "bbox": bbox.tolist(), "score": score}
        )

    # The last images and categories lack objects, results or both.
    for image in images[:-2]:
        for _ in range(random.integers(1, 14)):
            bbox, category = box(), categories[random.integers(3) + (random.random() < 0.05)]
            place = {"image_id": image, "category_id": category, "bbox": bbox.tolist()}
            area = bbox[2] * bbox[3] * random.choice([1, 1, 0.6])
            crowd = int(random.random() < 0.15)
            objects.append(place | {"id": len(objects) + seed % 3, "area": area, "iscrowd": crowd})
            for _ in range(random.integers(4) * (image != images[0] and category != categories[3])):
                shift = (
                    random.choice([0, 0, 0, 4, -4, 8], 4) if seed % 4 else random.normal(0, 2, 4)
                )
                find(image, category, bbox + shift)
    for _ in range(40):
        find(images[random.integers(1, 11)], [*categories[:3], categories[4], 99][_ % 5], box())
    for _ in range(130):
        find(images[1], categories[0], box())
    random.shuffle(results), random.shuffle(objects)
    return {
        "info": {},
        "images": [{"id": id} for id in images],
        "categories": [{"id": id, "name": f"thing {id}"} for id in categories],
        "annotations": objects,
    }, results


def write(path, document):
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("seed", range(28))
def test_generated_results_score_as_in_pycocotools(wavenn, tmp_path, seed):
    truth, results = map(write, (tmp_path / "truth.json", tmp_path / "found.json"), generated(seed))
    figures = wavenn.json("evaluate", "--results", results, "--labels", truth)["model"]
    assert 0 < figures["map"] < 1
    assert_equals_peer(figures, truth, results)


def labelled_by(entries, names):
    """Annotations that are model-labelled: a detector's own boxes."""
    objects = []
    for image, entry in enumerate(entries):
        for found in entry["detections"]:
            left, top, right, bottom = found["box"]
            objects.append(
                {"id": len(objects) + 1, "image_id": image, "category_id": found["class"] + 1}
                | {"bbox": [left, top, right - left, bottom - top], "iscrowd": 0}
                | {"area": (right - left) * (bottom - top)}
            )
    return {
        "info": {},
        "images": [{"id": id, "file_name": entry["file"]} for id, entry in enumerate(entries)],
        "categories": [{"id": number + 1, "name": name} for number, name in names.items()],
        "annotations": objects,
    }


def test_a_real_detector_scores_as_in_pycocotools(wavenn, data, tmp_path):
    photos = sorted(data("photos/test").iterdir())[::10]
    model, source = (data(f"models/vision/yolov8n_224_{kind}.tflite") for kind in ("int8", "float"))
    entries = wavenn.json("detect", *photos, "--model", source)["images"]
    names = {found["class"]: found["label"] for entry in entries for found in entry["detections"]}
    truth, results = (
        write(tmp_path / "truth.json", labelled_by(entries, names)),
        tmp_path / "r.json",
    )
    flags = ["--task", "detect", "--source", source, "--labels", truth, "--coco", results]
    report = wavenn.json("evaluate", model, *flags, "--inputs", *photos[:24])
    assert_equals_peer(report["model"], truth, results, list(range(24)))
    assert 0.5 < report["model"]["map"] < report["source"]["map"] == pytest.approx(1)
    assert min(found["score"] for found in json.loads(results.read_text())) < 0.01


def test_a_photo_that_fails_is_no_miss(wavenn, tmp_path, colour_detector):
    photos = [tmp_path / f"{number}.png" for number in range(3)]
    for photo in photos:
        colours.scene({1: (20, 40, 80, 100)}).save(photo)
    entries = wavenn.json("detect", *photos, *colour_detector)["images"]
    truth = write(tmp_path / "truth.json", labelled_by(entries, {1: "green"}))
    photos[1].write_text("no photo")
    names = ["--class-names", colours.names_file(tmp_path / "names.txt")]
    flags = [*colour_detector[1:], *names, "--task", "detect", "--labels", truth]
    report = wavenn.json("evaluate", *flags, "--inputs", tmp_path, code=1)
    assert [entry["file"] for entry in report["failed"]] == [str(photos[1])]
    assert (report["photos"], report["model"]["map"], report["source"]) == (2, 1, None)


def test_no_results_score_nothing(wavenn, tmp_path):
    truth = write(tmp_path / "truth.json", generated(0)[0])
    report = wavenn.json("evaluate", "--results", write(tmp_path / "r.json", []), "--labels", truth)
    assert report["model"]["map"] == 0


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda truth, results: truth.pop("categories"), 'no "categories"'),
        (lambda truth, results: truth.pop("annotations"), "no object to find"),
        (lambda truth, results: truth["annotations"][3]["bbox"].pop(), "annotations[3]: its"),
        (lambda truth, results: truth["images"][1].update(id="a"), "not a whole number"),
        (lambda truth, results: results[2].pop("score"), 'results[2]: its "score"'),
        (lambda truth, results: results[0].update(image_id=777), "image 777"),
    ],
)
def test_bad_files_are_refused_with_the_cause(wavenn, tmp_path, damage, cause):
    documents = generated(0)
    damage(*documents)
    truth, results = map(write, (tmp_path / "truth.json", tmp_path / "found.json"), documents)
    assert cause in wavenn("evaluate", "--results", results, "--labels", truth, code=1).stderr

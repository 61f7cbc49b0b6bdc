"""`wavenn evaluate`: top classes, masks, and the agreement with a source."""

import json
import os
import shutil
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.helper import make_node as node
from PIL import Image

from session import samples
from vision import colours
from vision.colours import SIDE, UNIT

CLASSES, PHOTOS = 12, 24
NAMES = [f"kind {letter}" for letter in "abcdefghijkl"]
WEIGHTS = np.random.default_rng(0).normal(0, 9, (3, CLASSES))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ranks(weights, means, labels):
    order = np.argsort(-(means / 255) @ weights, axis=1)
    return (order == np.array(labels)[:, None]).argmax(axis=1)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Photos of one colour each, with labels that the classifier ranks from first to eighth."""
    folder = tmp_path_factory.mktemp("plain")
    (folder / "photos").mkdir()
    means = np.random.default_rng(1).integers(0, 256, (PHOTOS, 3))
    order = np.argsort(-(means / 255) @ WEIGHTS, axis=1)
    labels = [int(order[i, [0, 0, 4, 5, 0, 1, 7, 0][i % 8]]) for i in range(PHOTOS)]
    for number, mean in enumerate(means):
        Image.new("RGB", (9, 9), tuple(mean)).save(folder / f"photos/a {number}.png")
    rows = [(f"a {number}.png", label) for number, label in enumerate(labels)]
    (folder / "labels.csv").write_text("".join(f"{name},{label}\n" for name, label in rows))
    model = colours.classifier(folder / "model.onnx", WEIGHTS)
    names = colours.names_file(folder / "names.txt", NAMES)
    return SimpleNamespace(
        photos=folder / "photos",
        list=folder / "labels.csv",
        model=[model, "--task", "classify", *UNIT, "--class-names", names],
        means=means,
        labels=labels,
        rows=rows,
    )


def assert_tops(figures, top_1=0.5, top_5=0.75):
    assert (figures["top_1"], figures["top_5"]) == pytest.approx((top_1, top_5))


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("", "{name} {number}\n"),
        ("file\tclass\n", "{name}\t{number:e}\n"),
        ("\ufefflabel;path\r\n", '{number},0;"C:\\data\\{name}"\r\n'),
        ("Validation set\n\n,image_id,label,split\n", "7,{stem},{text},val\n"),
        ("", "val/{upper} {text}\r"),
    ],
)
def test_lists_as_people_save_them(wavenn, plain, tmp_path, head, row):
    lines = [
        row.format(name=name, stem=name[:-4], upper=name.upper(), number=label, text=NAMES[label])
        for name, label in plain.rows
    ]
    (tmp_path / "list.txt").write_bytes((head + "".join(lines)).encode())
    report = wavenn.json("evaluate", *plain.model, "--inputs", plain.photos, "--labels", "list.txt")
    assert_tops(report["model"])
    assert (report["labelled"], report["source"], report["agreement"]) == (PHOTOS, None, None)


@pytest.mark.parametrize("folder", ["{number}", "Kind_{letter}", "n0{letter}"])
def test_folders_are_classes_by_number_name_or_order(wavenn, plain, folder):
    folders = [folder.format(number=i, letter=name[-1]) for i, name in enumerate(NAMES)]
    for name in folders:
        os.makedirs(f"val/{name}")
    for name, label in plain.rows:
        shutil.copy(plain.photos / name, f"val/{folders[label]}")
    figures = wavenn.json("evaluate", *plain.model, "--inputs", "val", "--labels", "val/")["model"]
    assert_tops(figures)
    labels, places = np.array(plain.labels), ranks(WEIGHTS, plain.means, plain.labels)
    assert {c["label"]: c["top_1"] for c in figures["classes"]} == pytest.approx(
        {NAMES[label]: np.mean(places[labels == label] == 0) for label in labels}
    )


def test_some_of_imagenets_folders_go_by_their_wordnet_ids(wavenn, plain, tmp_path):
    lines = [f"n{99 - number:08} {name}, thing" for number, name in enumerate(NAMES)]
    names = colours.names_file(tmp_path / "synsets.txt", lines)
    for name, label in plain.rows[:8]:
        os.makedirs(f"val/n{99 - label:08}", exist_ok=True)
        shutil.copy(plain.photos / name, f"val/n{99 - label:08}")
    words = [*plain.model[:-1], names, "--inputs", "val", "--labels", "val"]
    assert_tops(wavenn.json("evaluate", *words)["model"])


def test_labels_that_do_not_fit_are_named(wavenn, plain, tmp_path):
    def run(text, *flags, code=1):
        (tmp_path / "list.txt").write_text(text)
        words = ["--inputs", plain.photos, "--labels", "list.txt", *flags]
        return wavenn("evaluate", *plain.model, *words, code=code)

    assert "class 12 is not among" in run("a 0.png,12\n").stderr
    assert "no class named 'cat'" in run("a 0.png,cat\n").stderr
    assert "line 2: a 1.png has no class" in run("a 0.png,1\na 1.png,\n").stderr
    assert "labelled twice" in run("a 0.png,1\na 0.png,2\n").stderr
    assert "labels none of the photos" in run("b.png,1\n").stderr
    assert "replaces an input" in run("a 0.png,1\n", "--evidence", "list.txt", "--force").stderr
    done = run(f"a 0.png,{plain.labels[0] + 1}\n", "--label-offset", -1, "--json", code=0)
    assert_tops(json.loads(done.stdout)["model"], 1, 1)
    assert "no label for 23 of the 24" in done.stderr


def test_a_label_serves_one_photo_of_its_name(wavenn, plain, tmp_path):
    for folder, number in (("day", 0), ("night", 3)):
        os.makedirs(f"in/{folder}")
        shutil.copy(plain.photos / f"a {number}.png", f"in/{folder}/a.png")
    words = ["evaluate", *plain.model, "--inputs", "in", "--labels", "list.txt"]
    (tmp_path / "list.txt").write_text(f"day/a.png {plain.labels[0]}\n")
    report = wavenn.json(*words)
    assert (report["labelled"], report["model"]["top_1"]) == (1, 1)
    (tmp_path / "list.txt").write_text("a.png 1\n")
    assert "may label in/day/a.png or in/night/a.png" in wavenn(*words, code=1).stderr


def test_a_background_before_imagenets_classes_is_allowed_for(wavenn, plain, tmp_path):
    weights = np.full((3, 1001), -99.0)
    weights[:, 1 : 1 + CLASSES] = WEIGHTS
    model = [colours.classifier(tmp_path / "m.onnx", weights), "--task", "classify", *UNIT]
    done = wavenn("evaluate", *model, "--inputs", plain.photos, "--labels", plain.list, "--json")
    assert_tops(json.loads(done.stdout)["model"])
    assert "1 is added" in done.stderr


def test_a_named_source_gets_a_column_and_the_packages_preparation(wavenn, plain, tmp_path):
    other = WEIGHTS + np.random.default_rng(2).normal(0, 4, WEIGHTS.shape)
    source = colours.classifier(tmp_path / "source.onnx", other)
    wavenn("import", *plain.model, "-o", "package")
    words = ["evaluate", "package", "--inputs", plain.photos, "--labels", plain.list]
    report = wavenn.json(*words, "--source", source)
    places = ranks(other, plain.means, plain.labels)
    top_1 = np.mean(places == 0)
    assert_tops(report["model"])
    assert_tops(report["source"], top_1, np.mean(places < 5))
    assert 0 < report["agreement"]["value"] < 1 and report["evidence"]["provider"] == "cpu"
    text = wavenn(*words, "--source", source, "--per-class").stdout
    assert f"50.00%{100 * top_1:8.2f}%{50 - 100 * top_1:+9.2f}  top-1" in text
    assert NAMES[plain.labels[0]] in text
    assert wavenn.json(*words, "--source", source, "--bgr", *UNIT)["source"] != report["source"]
    assert "computes in FP32" in wavenn(*words).stderr


def test_a_source_takes_the_real_numbers_of_an_integer_input(wavenn, plain, tmp_path):
    model = onnx.load(plain.model[0])
    model.graph.input[0].name = "bytes"
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.INT8
    model.graph.node.insert(0, node("DequantizeLinear", ["bytes", "step", "zero"], ["x"]))
    for name, value in {"step": np.float32(1 / 255), "zero": np.int8(-128)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(value), name))
    onnx.save(model, "integer.onnx")
    words = ["--task", "classify", "--inputs", plain.photos, "--labels", plain.list]
    report = wavenn.json("evaluate", "integer.onnx", *words, "--source", plain.model[0])
    assert_tops(report["model"])
    assert_tops(report["source"])


def test_sources_that_cannot_be_compared(wavenn, plain, tmp_path):
    wider = colours.classifier(tmp_path / "wider.onnx", np.hstack([WEIGHTS, [[-99]] * 3]))
    words = ["evaluate", *plain.model[:-2], "--inputs", plain.photos]
    assert "--labels or --source" in wavenn(*words, code=2).stderr
    assert "different shapes" in wavenn(*words, "--source", wider, code=1).stderr
    report = wavenn.json(*words, "--source", wider, "--labels", plain.list)
    assert_tops(report["source"])
    assert report["agreement"] is None
    assert "give its --task" in wavenn("evaluate", wider, "--inputs", plain.photos, code=2).stderr
    assert "--inputs" in wavenn("evaluate", wider, code=2).stderr


def test_boxes_agree_in_pixels_or_in_shares(wavenn, tmp_path, colour_detector):
    colours.scene({0: (20, 40, 80, 100), 2: (110, 30, 170, 70)}).save("a.png")
    words = ["evaluate", *colour_detector[1:], "--task", "detect", "--inputs", "a.png", "--source"]
    for unit, agreed, answers in ((SIDE, 2, 2), (2, 0, 4)):
        agreement = wavenn.json(*words, colours.detector(tmp_path / "m.onnx", unit))["agreement"]
        assert (agreement["agreed"], agreement["answers"]) == (agreed, answers)


def blobs(folder, count=3):
    os.makedirs(folder)
    for seed in range(count):
        cells = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
        Image.fromarray(cells).resize((SIDE, SIDE), Image.BICUBIC).save(f"{folder}/{seed}.png")
    return [f"{seed}.png" for seed in range(count)]


def test_the_agreement_is_the_gates_and_needs_no_npu(wavenn, tmp_path):
    blobs("photos")
    model = colours.segmenter(tmp_path / "m.onnx", gain=200)
    flags = ["--task", "segment", *UNIT, "--precision", "u8", "--calibrate", "photos"]
    wavenn("import", model, "-o", "package", *flags, "--min-agreement", 0.9)
    done = wavenn("evaluate", "package", "--inputs", "photos", "--json", env={"WAVENN_HOME": "no"})
    agreement = json.loads(done.stdout)["agreement"]
    gate = wavenn.json("inspect", "package")["quantisation"]
    assert not done.stderr and agreement["metric"] == "mask-overlap"
    assert agreement["value"] < 1 and agreement["value"] == pytest.approx(
        gate["task_gate"]["value"]
    )


def figures_of(labels, masks):
    ious = {
        int(c): np.sum((labels == c) & (masks == c)) / np.sum((labels == c) | (masks == c))
        for c in np.union1d(labels, masks)
    }
    return np.mean(list(ious.values())), np.mean(labels == masks), ious


def assert_overlaps(figures, labels, masks):
    mean, accuracy, each = figures_of(labels, masks)
    assert 0.2 < mean < 0.99
    assert (figures["mean_iou"], figures["pixel_accuracy"]) == pytest.approx((mean, accuracy))
    assert {c["class"]: c["mean_iou"] for c in figures["classes"]} == pytest.approx(each)


def masks_by(wavenn, model, names):
    wavenn("segment", *(f"photos/{n}" for n in names), "-m", model, *UNIT, "--masks=own", "--force")
    return np.array([Image.open(f"own/{name}") for name in names])


@pytest.mark.parametrize("form", ["grey", "palette", "deep", "from 1"])
def test_mean_iou_leaves_out_what_has_no_label(wavenn, tmp_path, form):
    names = blobs("photos")
    labels = masks_by(wavenn, colours.segmenter(tmp_path / "other.onnx", 0.7), names)
    model = colours.segmenter(tmp_path / "m.onnx")
    masks = masks_by(wavenn, model, names)
    labels[:, 10:30] = 255
    os.mkdir("photos/masks")
    for name, label in zip(names, labels, strict=True):
        picture = Image.fromarray(label.astype(np.uint16) if form == "deep" else label)
        if form == "palette":
            picture.putpalette(np.random.default_rng(0).bytes(768))
        if form == "from 1":
            picture = Image.fromarray(label + np.uint8(1))
        picture.save(f"photos/masks/{name}")
    words = [model, "--task", "segment", *UNIT, "--inputs", "photos", "--labels", "photos/masks"]
    report = wavenn.json("evaluate", *words, *["--label-offset", -1] * (form == "from 1"))
    assert report["photos"] == len(names)
    assert_overlaps(report["model"], labels[labels != 255], masks[labels != 255])


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_white_is_the_class_of_a_model_with_one(wavenn, tmp_path, mode):
    names = blobs("photos")
    labels = masks_by(wavenn, colours.segmenter(tmp_path / "other.onnx", 0.7, [1]), names)
    model = colours.segmenter(tmp_path / "m.onnx", channels=[1])
    os.mkdir("masks")
    for name, label in zip(names, labels, strict=True):
        Image.fromarray(label * 255).convert(mode).save(f"masks/{name}")
    words = [model, "--task", "segment", *UNIT, "--inputs", "photos", "--labels", "masks"]
    assert_overlaps(
        wavenn.json("evaluate", *words)["model"], labels, masks_by(wavenn, model, names)
    )


def test_a_bad_mask_fails_alone(wavenn, colour_segmenter):
    masks_by(wavenn, colour_segmenter[1], blobs("photos", 4))
    Image.new("L", (SIDE, 5)).save("own/0.png")
    Image.new("RGB", (SIDE, SIDE), "red").save("own/1.png")
    Image.new("L", (SIDE, SIDE), 4).save("own/2.png")
    words = [*colour_segmenter[1:], "--task", "segment", "--inputs", "photos", "--labels", "own"]
    report = wavenn.json("evaluate", *words, code=1)
    size, coloured, unknown = (entry["error"] for entry in report["failed"])
    assert "96x5" in size and "has colours" in coloured and "class 4 is not among" in unknown
    assert (report["photos"], report["model"]["mean_iou"]) == (1, 1)
    refusal = wavenn("evaluate", *words, "--evidence", "own/3.png", "--force", code=1)
    assert "replaces an input" in refusal.stderr


def test_the_npu_is_used_on_request(wavenn, sdk, tmp_path):
    """More photos than a batch holds, and one of them damaged."""
    names = blobs("photos", 34)
    (tmp_path / "photos/2.png").write_text("no photo")
    constants = colours.floats(w=np.random.default_rng(0).normal(0, 4, (4, 3, 3, 3)))
    nodes = [node("Conv", ["x", "w"], ["y"], pads=[1] * 4)]
    model = samples.save(tmp_path / "m.onnx", nodes, {"x": (1, 3, 8, 8)}, {"y": None}, constants)
    flags = ["--task", "segment", *UNIT, "--mean", 128, "--qualify", "photos/0.png"]
    wavenn("compile", model, "-o", "package", *flags)
    on_npu = ["--mode", "strict"]
    wavenn("segment", "photos", "-m", "package", *on_npu, "--masks", "masks", "--draw=d", code=1)
    assert sorted(os.listdir("masks")) == sorted(set(names) - {"2.png"})
    words = ["evaluate", "package", "--inputs", "photos", "--labels", "masks"]
    assert wavenn.json(*words, code=1)["evidence"]["provider"] == "cpu"
    report = wavenn.json(*words, *on_npu, code=1)
    assert (report["evidence"]["provider"], report["photos"]) == ("npu", 33)
    assert 0.99 < report["source"]["mean_iou"] < report["model"]["mean_iou"] == 1


def test_a_detector_that_suppresses_its_own_boxes_is_compared(wavenn, tmp_path):
    blobs("photos", 6)
    y, x = np.mgrid[:3, :3].reshape(2, -1) * 32
    constants = colours.floats(
        w=np.full((1, 3, 1, 1), 0.6), boxes=np.c_[x, y, x + 30, y + 30][None]
    )
    constants |= colours.floats(overlap=[0.5], least=[0.7], blank=0)
    constants |= {"row": np.int64([1, 1, 9]), "column": np.int64([9, 1]), "most": np.int64([9])}
    constants |= {"first": np.int64(0), "place": np.int64(2)}
    nodes = [
        node("Conv", ["x", "w"], ["light"]),
        node("AveragePool", ["light"], ["cells"], kernel_shape=[32, 32], strides=[32, 32]),
        node("Sigmoid", ["cells"], ["chances"]),
        node("Reshape", ["chances", "row"], ["scores"]),
        node("NonMaxSuppression", ["boxes", "scores", "most", "overlap", "least"], ["picks"]),
        node("Gather", ["picks", "place"], ["places"], axis=1),
        node("Gather", ["boxes", "first"], ["corners"]),
        node("Reshape", ["scores", "column"], ["listed"]),
        node("Mul", ["listed", "blank"], ["classes"]),
        node("Concat", ["corners", "listed", "classes"], ["table"], axis=1),
        node("Gather", ["table", "places"], ["y"]),
    ]
    model = samples.save(tmp_path / "m.onnx", nodes, colours.INPUT, {"y": None}, constants)
    flags = ["--task", "detect", "--head", "rows", *UNIT]
    wavenn("import", model, "-o", "package", *flags, "--precision", "i16", "--calibrate", "photos")
    entries = wavenn.json("detect", "photos", "-m", model, *flags)["images"]
    counts = [len(entry["detections"]) for entry in entries]
    agreement = wavenn.json("evaluate", "package", "--inputs", "photos")["agreement"]
    assert len(set(counts)) > 1 and agreement["agreed"] == agreement["answers"] == sum(counts)

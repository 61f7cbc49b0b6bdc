"""`wavenn classify`. A model that only flattens its input shows the pixels that it was given."""

import io
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageOps

ORIENTATION = 0x112


def save_model(path, shape, element=TensorProto.FLOAT, divisor=255, last="Flatten"):
    nodes = [
        helper.make_node("Cast", ["image"], ["real"], to=TensorProto.FLOAT),
        helper.make_node("Div", ["real", "divisor"], ["scaled"]),
        helper.make_node(last, ["scaled"], ["scores"]),
    ]
    graph = helper.make_graph(
        nodes,
        "pixels",
        [helper.make_tensor_value_info("image", element, shape)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.float32(divisor), "divisor")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    return path


def photo(width=24, height=16, channels=3):
    pixels = np.random.default_rng(1).integers(0, 256, (height, width, channels), np.uint8)
    return Image.fromarray(pixels.squeeze())


@pytest.fixture
def scores(wavenn, tmp_path):
    def run(path, shape, *flags, **model):
        model = save_model(tmp_path / "model.onnx", shape, **model)
        result = wavenn.json("classify", path, "--model", model, "--top", 10**6, *flags)
        ranked = sorted(result["images"][0]["top"], key=lambda entry: entry["class"])
        return np.array([entry["probability"] for entry in ranked])

    return run


def assert_pixels(scores, expected, levels=0):
    assert np.abs(255 * scores - np.asarray(expected, float).ravel()).max() <= levels + 1e-3


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["photo.png", "photo.jpg"])
def test_every_orientation_comes_out_upright(scores, tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    photo().save(tmp_path / name, exif=exif, subsampling=0)
    upright = ImageOps.exif_transpose(Image.open(tmp_path / name))
    assert_pixels(scores(tmp_path / name, [1, upright.height, upright.width, 3]), upright, 3)


def test_orientation_is_found_behind_xmp(scores, tmp_path):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ORIENTATION] = 6
    photo().save(file, "JPEG", exif=exif, subsampling=0, progressive=True)
    xmp = b"http://ns.adobe.com/xap/1.0/\0<x/>"
    segment = b"\xff\xe1" + (len(xmp) + 2).to_bytes(2, "big") + xmp
    (tmp_path / "photo.jpg").write_bytes(file.getvalue()[:2] + segment + file.getvalue()[2:])
    upright = ImageOps.exif_transpose(Image.open(file))
    assert_pixels(scores(tmp_path / "photo.jpg", [1, 24, 16, 3]), upright, 3)


@pytest.mark.parametrize(
    ("mode", "name"),
    [(mode, "a.png") for mode in ("1", "L", "LA", "P", "RGBA")]
    + [("L", "a.jpg"), ("CMYK", "a.jpg")],
)
def test_every_kind_of_pixel_becomes_rgb(scores, tmp_path, mode, name):
    photo(channels=4 if "A" in mode else 3).convert(mode).save(tmp_path / name, subsampling=0)
    expected = Image.open(tmp_path / name).convert("RGB")
    assert_pixels(scores(tmp_path / name, [1, 16, 24, 3]), expected, 2 * name.endswith("jpg"))


def test_sixteen_bits_become_eight(scores, tmp_path):
    grey = np.asarray(photo(channels=1))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert_pixels(scores(tmp_path / "deep.png", [1, 1, 16, 24]), grey)


@pytest.mark.parametrize(("size", "scaled"), [((150, 97), (31, 20)), ((7, 9), (20, 26))])
def test_scaling_and_cropping_match_pillow(scores, tmp_path, size, scaled):
    photo(*size).save(tmp_path / "a.png")
    left, top = (scaled[0] - 16) // 2, (scaled[1] - 16) // 2
    expected = photo(*size).resize(scaled, Image.BILINEAR).crop((left, top, left + 16, top + 16))
    actual = scores(tmp_path / "a.png", ["n", "h", "w", 3], "--resize", 20, "--crop", 16)
    assert_pixels(actual, expected, 1)


def test_layout_type_order_mean_and_scale(scores, tmp_path):
    photo().save(tmp_path / "a.png")
    pixels = np.asarray(photo())
    assert_pixels(scores(tmp_path / "a.png", [1, 16, 24, 3], element=TensorProto.UINT8), pixels)
    assert_pixels(scores(tmp_path / "a.png", [1, 1, 16, 24]), photo().convert("L"), 1)
    flags = ["--bgr", "--mean=-1,-2,-3", "--scale", "0.5,0.25,0.125"]
    expected = (pixels[..., ::-1] + [1, 2, 3]) * [0.5, 0.25, 0.125]
    assert_pixels(scores(tmp_path / "a.png", [1, 3, 16, 24], *flags), expected.transpose(2, 0, 1))


def test_logits_get_a_softmax(scores, tmp_path):
    photo(4, 4).save(tmp_path / "a.png")
    powers = np.exp(np.asarray(photo(4, 4)).ravel() / 50)
    actual = scores(tmp_path / "a.png", [1, 4, 4, 3], divisor=50)
    np.testing.assert_allclose(actual, powers / powers.sum(), rtol=1e-5)


def test_bad_images_are_refused_by_name(wavenn, tmp_path):
    model = save_model(tmp_path / "model.onnx", [1, 3, 8, 8])
    for name in ("cut.jpg", "cut.png"):
        photo(64, 64).save(tmp_path / name)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:1500])
    (tmp_path / "empty.png").touch()
    Image.new("1", (70000, 1)).save(tmp_path / "wide.png")
    causes = {"cut.jpg": "cut short", "cut.png": "cut short", "empty.png": "not a JPEG"}
    for name, cause in {**causes, "wide.png": "limit"}.items():
        message = wavenn("classify", tmp_path / name, "--model", model, code=1).stderr
        assert name in message
        assert cause in message


def test_many_photos_keep_their_order(wavenn, tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(70)]
    for index, path in enumerate(paths):
        Image.fromarray(np.eye(100, dtype=np.uint8)[index].reshape(10, 10)).save(path)
    model = save_model(tmp_path / "model.onnx", [1, 1, 10, 10])
    images = wavenn.json("classify", *paths, "--model", model)["images"]
    assert [image["top"][0]["class"] for image in images] == list(range(70))


@pytest.mark.parametrize("bad", [{0}, {5, 31, 32, 69}, set(range(32, 64)), set(range(70))])
def test_bad_photos_do_not_stop_the_others(wavenn, tmp_path, bad):
    paths = [tmp_path / f"{index}.png" for index in range(70)]
    for index, path in enumerate(paths):
        if index not in bad:
            Image.fromarray(np.eye(100, dtype=np.uint8)[index].reshape(10, 10)).save(path)
        elif index % 2:
            path.write_text("no photo")
    command = ["classify", *paths, "--model", save_model(tmp_path / "model.onnx", [1, 1, 10, 10])]
    done = wavenn(*command, "--json", code=1)
    result = json.loads(done.stdout)
    assert result["error"]["message"] == f"{len(bad)} of 70 photos failed"
    assert [image["file"] for image in result["images"]] == list(map(str, paths))
    text = wavenn(*command, code=1).stdout
    for index, image in enumerate(result["images"]):
        if index in bad:
            assert image["file"] in image["error"] and image["error"] in done.stderr
        else:
            assert image["top"][0]["class"] == index
        assert (f"{image['file']}\n" in text) == (index not in bad)


def test_a_photo_with_no_finite_scores_fails_alone(wavenn, tmp_path):
    for name, level in {"black.png": 0, "grey.png": 9}.items():
        Image.new("L", (4, 1), level).save(tmp_path / name)
    model = save_model(tmp_path / "model.onnx", [1, 1, 1, 4], last="Log")
    photos = tmp_path / "black.png", tmp_path / "grey.png"
    black, grey = wavenn.json("classify", *photos, "--model", model, code=1)["images"]
    assert "black.png" in black["error"] and "not finite" in black["error"]
    assert len(grey["top"]) == 4


def test_a_model_that_fits_no_photo_is_blamed_once(wavenn, tmp_path):
    photo().save(tmp_path / "a.png")
    model = save_model(tmp_path / "model.onnx", [1, 80, 400, 2])
    done = wavenn("classify", *[tmp_path / "a.png"] * 3, "--model", model, code=1)
    assert done.stderr.count("error") == 1 and "not one image" in done.stderr


def test_a_package_without_the_task_is_refused(wavenn, tmp_path):
    photo().save(tmp_path / "a.png")
    wavenn("import", save_model(tmp_path / "model.onnx", [1, 3, 8, 8]), "-o", tmp_path / "package")
    refusal = wavenn("classify", tmp_path / "a.png", "--model", tmp_path / "package", code=1)
    assert "--task classify" in refusal.stderr


def test_models_that_do_not_fit_are_refused(wavenn, tmp_path):
    photo().save(tmp_path / "a.png")
    (tmp_path / "names.txt").write_text("cat\ndog\n")

    def refusal(code, shape, *flags, **model):
        model = save_model(tmp_path / "model.onnx", shape, **model)
        return wavenn("classify", tmp_path / "a.png", "--model", model, *flags, code=code).stderr

    assert "not one image" in refusal(1, [1, 80, 400, 2])
    assert "--crop" in refusal(2, [1, 3, "h", "w"])
    assert "--crop is 9" in refusal(2, [1, 3, 8, 8], "--crop", 9)
    assert "one score for each class" in refusal(1, [1, 3, 8, 8], last="Identity")
    assert "2 class names" in refusal(1, [1, 3, 8, 8], "--class-names", tmp_path / "names.txt")

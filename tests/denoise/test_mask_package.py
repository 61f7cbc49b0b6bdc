"""`wavenn mask train`, `verify` and `export`, and the mask on the simulated Wave."""

import hashlib
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile

from denoise import reference
from denoise.release import RELEASED

BUILT_IN = Path(__file__).parents[2] / "src/tasks/denoise/built_in.afc1"
CANDIDATES = ["u8-per-tensor", "u8-per-channel", "i8-per-tensor", "i8-per-channel"]
FILES = [
    "affine-config.json",
    "affine-model.onnx",
    "affine-vectors.bin",
    "affine-vectors.json",
    "affine-weights.npz",
    "erf-u8-lut.bin",
    "evaluation.json",
    "model-manifest.json",
    "source-model.json",
]


@pytest.fixture(scope="module")
def train(wavenn, data):
    folders = ["--speech", data("audio/speech/train"), "--noise", data("audio/noise/train")]
    return lambda output, *flags, **options: wavenn(
        "mask", "train", *folders, "-o", output, *flags, **options
    )


@pytest.fixture(scope="module")
def work(wavenn, train, tmp_path_factory):
    """A folder with the package `mask`, and what `mask export` makes of it."""
    work = tmp_path_factory.mktemp("mask")
    train(work / "mask")
    wavenn("mask", "export", work / "mask", "-o", work / "mask.afc1", "--vectors", work / "six.npz")
    return work


def read_json(work, name):
    return json.loads((work / "mask" / name).read_text())


def vectors(work):
    """Features, logits and Erf bytes, each [vector, bin]."""
    return np.fromfile(work / "mask/affine-vectors.bin", np.uint8).reshape(6, 3, 481).swapaxes(0, 1)


def every_level():
    """Three calls' inputs, which between them give each bin each feature byte."""
    levels = np.arange(3 * 96).astype(np.uint8).reshape(3, 1, 1, 1, 96)
    return np.ascontiguousarray(np.broadcast_to(levels, (3, 1, 481, 1, 96)))


def assert_exact(work, feature, logit, erf):
    expected = reference.mask_logits((work / "mask.afc1").read_bytes(), feature[0, :, 0].T)
    np.testing.assert_array_equal(logit[0, :, 0].T, expected)
    np.testing.assert_array_equal(erf[0, :, 0].T, reference.ERF_TABLE[expected])


def test_two_builds_give_the_same_nine_files(train, work):
    printed = train(work / "again").stdout
    assert all(printed.count(name) >= 2 for name in CANDIDATES)
    assert sorted(path.name for path in (work / "again").iterdir()) == FILES
    for name in FILES:
        assert (work / "again" / name).read_bytes() == (work / "mask" / name).read_bytes(), name


def test_training_halves_the_loss_and_validation_alone_chooses(work):
    training = read_json(work, "source-model.json")["training"]
    assert training["final_validation_loss"] <= training["initial_validation_loss"] / 2
    evaluation = read_json(work, "evaluation.json")
    candidates = evaluation["candidates"]
    assert [candidate["name"] for candidate in candidates] == CANDIDATES
    best = min(candidates, key=lambda c: (c["validation"]["mse"], c["validation"]["max_error"]))
    assert evaluation["selected"] == best["name"]
    assert read_json(work, "model-manifest.json")["compiler_qualified"] is False


def test_the_built_in_weights_are_what_training_gives(work):
    """To a tolerance, as another processor's resampler and libm may round differently."""
    trained = reference.parse_afc1((work / "mask.afc1").read_bytes())
    built_in = reference.parse_afc1(BUILT_IN.read_bytes())
    np.testing.assert_allclose(trained[0] * trained[1], built_in[0] * built_in[1], atol=0.02)
    np.testing.assert_allclose(trained[2] * trained[3], built_in[2] * built_in[3], atol=0.05)


def test_afc1_has_the_documented_layout(work):
    afc1 = (work / "mask.afc1").read_bytes()
    assert len(afc1) == 6321
    assert struct.unpack_from("<4s4Ififi", afc1) == (
        b"AFC1",
        1,
        481,
        2,
        1,
        1 / 16,
        128,
        1 / 32,
        128,
    )
    table = (work / "mask/erf-u8-lut.bin").read_bytes()
    assert table == reference.ERF_TABLE.tobytes()
    assert afc1[36:68] == hashlib.sha256(afc1[:36] + afc1[68:] + table).digest()


def test_the_vectors_the_oracle_and_onnx_runtime_agree(work):
    features, logits, erfs = vectors(work)
    assert [set(row) for row in features[:3]] == [{128}, {0}, {255}]
    np.testing.assert_array_equal(features[3], np.arange(481) % 256)
    onnx.checker.check_model(work / "mask/affine-model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(work / "mask/affine-model.onnx")
    outputs = session.run(["logit", "erf"], dict(np.load(work / "six.npz")))
    np.testing.assert_array_equal([output[0, :, 0, :6].T for output in outputs], [logits, erfs])
    for feature in every_level():
        assert_exact(work, feature, *session.run(["logit", "erf"], {"feature": feature}))


def reseal(folder, name):
    manifest = json.loads((folder / "model-manifest.json").read_text())
    content = (folder / name).read_bytes()
    manifest["files"][name] = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    (folder / "model-manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED / "0.1.0/mask", tmp_path / "mask")


@pytest.mark.parametrize("name", FILES)
def test_reading_names_a_damaged_or_missing_file(wavenn, folder, name):
    commands = [["verify", folder], ["export", folder, "-o", folder.parent / "out"]]
    (folder / name).write_bytes((folder / name).read_bytes() + b"x")
    assert all(name in wavenn("mask", *command, code=1).stderr for command in commands)
    (folder / name).unlink()
    assert all(name in wavenn("mask", *command, code=1).stderr for command in commands)


def edit(folder, name, change):
    """Writes a file again with another writer, after `change` has seen its content."""
    path = folder / name
    if path.suffix == ".json":
        change(content := json.loads(path.read_text()))
        path.write_text(json.dumps(content))
    elif path.suffix == ".npz":
        change(content := dict(np.load(path)))
        np.savez_compressed(path, **dict(reversed(content.items())))
    elif path.suffix == ".onnx":
        change((model := onnx.load(path)).graph)
        onnx.save(model, path)
    else:
        change(content := np.fromfile(path, np.uint8))
        content.tofile(path)
    if name != "model-manifest.json":
        reseal(folder, name)


def nudge(array, index=0):
    array[index] = np.nextafter(array[index], 9) if array.dtype.kind == "f" else array[index] ^ 1


def nudge_constant(name):
    def change(graph):
        (tensor,) = [tensor for tensor in graph.initializer if tensor.name == name]
        nudge((array := onnx.numpy_helper.to_array(tensor).copy()).reshape(-1))
        tensor.CopyFrom(onnx.numpy_helper.from_array(array, name))

    return change


def node(graph, op):
    return next(node for node in graph.node if node.op_type == op)


def shift_frames(graph):
    node(graph, "Conv").ClearField("attribute")
    shifted = {"group": 481, "pads": [0, 95, 0, 96], "strides": [1, 3]}
    node(graph, "Conv").attribute.extend(onnx.helper.make_attribute(*a) for a in shifted.items())


@pytest.mark.parametrize(
    ("name", "change", "blamed"),
    [
        ("affine-config.json", lambda config: config.update(least_gain=0.1), None),
        ("affine-model.onnx", nudge_constant("weights"), None),
        ("affine-model.onnx", nudge_constant("erf.scale"), None),
        ("affine-model.onnx", lambda graph: setattr(node(graph, "Erf"), "op_type", "Tanh"), None),
        ("affine-model.onnx", lambda graph: graph.output.pop(), None),
        ("affine-model.onnx", shift_frames, None),
        ("affine-vectors.bin", lambda rows: nudge(rows, 481), None),
        ("affine-vectors.json", lambda index: index["vectors"].pop(), None),
        ("affine-weights.npz", lambda arrays: nudge(arrays["multipliers"]), None),
        ("affine-weights.npz", lambda arrays: arrays.update(more=np.zeros(1)), None),
        ("erf-u8-lut.bin", nudge, None),
        ("evaluation.json", lambda scores: scores.update(selected="i8-per-tensor"), None),
        ("model-manifest.json", lambda manifest: manifest.update(compiler_qualified=True), None),
        ("source-model.json", lambda source: source["slopes"].reverse(), "affine-config.json"),
    ],
)
def test_verify_catches_a_lie_with_matching_hashes(wavenn, folder, name, change, blamed):
    edit(folder, name, change)
    wavenn("mask", "export", folder, "-o", folder.parent / "out")
    assert (
        f"{blamed or name}: it does not follow" in wavenn("mask", "verify", folder, code=1).stderr
    )


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda arrays: nudge(arrays["weights"]), "does not meet the contract"),
        (lambda arrays: arrays.pop("biases"), "no 'biases' of int32 [481]"),
        (lambda arrays: arrays.update(biases=arrays["biases"][1:]), "no 'biases' of int32 [481]"),
    ],
)
def test_reading_catches_other_weights_with_matching_hashes(wavenn, folder, change, complaint):
    edit(folder, "affine-weights.npz", change)
    assert complaint in wavenn("mask", "export", folder, "-o", folder.parent / "out", code=1).stderr


def rename_and_spell_out(graph):
    conv = node(graph, "Conv")
    conv.attribute.append(onnx.helper.make_attribute("auto_pad", "NOTSET"))
    node(graph, "QuantizeLinear").input[0] = conv.output[0] = "another name"
    graph.initializer.reverse()


def test_verify_takes_the_same_numbers_from_other_writers(wavenn, folder):
    before = wavenn.json("mask", "verify", folder)
    for name in FILES:
        old = (folder / name).read_bytes()
        edit(folder, name, rename_and_spell_out if name.endswith(".onnx") else id)
        assert name.endswith(".bin") or (folder / name).read_bytes() != old
    assert wavenn.json("mask", "verify", folder) == before


def test_training_refuses_what_it_cannot_use(wavenn, train, tmp_path):
    command = ["mask", "train", "--speech", tmp_path, "--noise", tmp_path, "-o", tmp_path / "out"]
    assert "holds no WAV" in wavenn(*command, code=1).stderr
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 16000)
    assert "silent" in wavenn(*command, code=1).stderr
    assert "not a mask package" in train(tmp_path, "--force", code=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["silence.wav"]


def test_training_again_keeps_hidden_files_and_refuses_to_lose_others(
    wavenn, train, work, tmp_path
):
    folder = shutil.copytree(work / "mask", tmp_path / "mask")
    for name in (".gitattributes", "notes.txt"):
        (folder / name).write_text("mine")
    assert "notes.txt is no part of a package" in train(folder, "--force", code=1).stderr
    (folder / "notes.txt").unlink()
    train(folder, "--force")
    assert (folder / ".gitattributes").read_text() == "mine"
    wavenn("mask", "verify", folder)


@pytest.fixture(scope="module")
def compiled(wavenn, work, sdk):
    model = work / "mask/affine-model.onnx"
    wavenn("compile", model, "-o", work / "wave", "--qualify", work / "six.npz")
    return work / "wave"


def test_the_wave_is_byte_exact_with_no_shader(wavenn, work, compiled, tmp_path):
    report = wavenn.json("inspect", compiled)
    assert report["qualified"]
    assert (report["npu_mac_fraction"], report["engines"]["SH"]) == (1, 0)
    assert [check["differing"] for check in report["receipt"]["checks"]] == [0, 0]
    assert report["receipt"]["engines"]["cpu"]["differing"] == 0
    for feature in [np.load(work / "six.npz")["feature"], *every_level()]:
        np.savez(tmp_path / "in.npz", feature=feature)
        files = ["--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz", "--force"]
        wavenn("run", compiled, *files, "--mode", "strict")
        assert_exact(work, feature, **np.load(tmp_path / "out.npz"))


def test_the_cpu_rounds_near_ties_as_the_npu_does(wavenn, work, sdk, tmp_path):
    """Training never gives a multiplier of 1 / 2k, with a near-tie at each odd multiple of k."""
    scales = (1 / (4 * (3 + 2 * (np.arange(481) % 20)))).astype(np.float32)
    planted = {
        "weights": np.ones((481, 1, 1, 1), np.int8),
        "biases": np.zeros(481, np.int32),
        "weights.scale": scales,
        "biases.scale": scales / 16,
    }
    model = onnx.load(work / "mask/affine-model.onnx")
    for tensor in model.graph.initializer:
        if tensor.name in planted:
            tensor.CopyFrom(onnx.numpy_helper.from_array(planted[tensor.name], tensor.name))
    onnx.save(model, tmp_path / "ties.onnx")
    feature = every_level()[1]
    np.savez(tmp_path / "in.npz", feature=feature)
    wavenn("compile", tmp_path / "ties.onnx", "-o", tmp_path / "wave")
    receipt = wavenn.json("qualify", tmp_path / "wave", "--inputs", tmp_path / "in.npz")["receipt"]
    levels, multipliers = feature[0, :, 0].astype(np.float32) - 128, 2 * scales[:, None]
    ties = np.rint(levels * multipliers) != np.rint(levels * multipliers.astype(np.float64))
    assert ties.sum() > 1000
    assert receipt["engines"]["npu"]["differing"] == receipt["engines"]["cpu"]["differing"] == 0


def test_every_form_of_the_mask_gives_the_same_sound(wavenn, work, compiled, data, tmp_path):
    command = ["denoise", data("audio/pairs/noisy/p232_001.flac"), tmp_path / "out.wav", "--force"]
    sounds = set()
    for model, mode in [(work / "mask", "cpu"), (work / "mask.afc1", "cpu"), (compiled, "strict")]:
        result = wavenn.json(*command, "--engine", "mask", "--model", model, "--mode", mode)
        assert result["evidence"]["provider"] == ("npu" if mode == "strict" else "cpu")
        sounds.add((tmp_path / "out.wav").read_bytes())
    assert len(sounds) == 1

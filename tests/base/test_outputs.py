"""No output destroys an input, another output or a package, even with --force."""

import json
import os
import shutil
import subprocess

import numpy as np
import onnx
import pytest
import soundfile

from session import samples

VAD = "vad --model silero.onnx"
DENOISE = "denoise --engine mask"


@pytest.fixture(scope="module")
def original(wavenn, tmp_path_factory):
    """An input of each kind. Those that are refused before they are read need no real contents."""
    folder = tmp_path_factory.mktemp("inputs")
    for name in ("takes/deep", "labels", "sets", "dfn/tmp/export", "mask", "big", "site"):
        (folder / name).mkdir(parents=True)
    for name in (
        *("silero.onnx", "photo.png", "names.txt", "stock.nb", "own.afc1", "site/manifest.json"),
        *("labels/a.tsv", "dfn/tmp/export/enc.onnx"),
        *("mask/model-manifest.json", "mask/affine-model.onnx", "DeepFilterNet3_onnx.tar.gz"),
    ):
        (folder / name).write_text(name)
    for name in ("takes/a.wav", "takes/b.wav", "takes/deep/a.wav"):
        soundfile.write(folder / name, np.random.default_rng(0).normal(0, 0.1, 4800), 48000)
    for name in ("in.npz", "sets/one.npz"):
        samples.npz(folder / name, x=samples.sample())
    model = onnx.load(samples.network(folder / "m.onnx"))
    external = {"save_as_external_data": True, "size_threshold": 0, "location": "w" * 130}
    onnx.save(model, folder / "big/m.onnx", **external)
    wavenn("import", folder / "m.onnx", "-o", folder / "pkg")
    return folder


@pytest.fixture
def room(original, tmp_path):
    return shutil.copytree(original, tmp_path / "room")


@pytest.fixture
def refusal(wavenn, room):
    """Runs a command with --force, which must fail and change nothing."""

    def run(words, code=1, **options):
        before = samples.files(room)
        env = {"WAVENN_MODELS": room}
        done = wavenn(*words.split(), "--force", code=code, cwd=room, env=env, **options)
        assert samples.files(room) == before
        return done.stderr

    return run


@pytest.mark.parametrize(
    "words",
    [
        "run m.onnx --inputs in.npz --outputs in.npz",
        "run m.onnx --inputs in.npz --outputs out.npz --evidence m.onnx",
        f"run big/m.onnx --inputs in.npz --outputs big/{'w' * 130}",
        f"inspect big/m.onnx --html big/{'w' * 130}",
        "inspect stock.nb --html stock.nb",
        "probe stock.nb --outputs stock.nb",
        "probe stock.nb --inputs in.npz --evidence in.npz",
        "bench m.onnx --inputs in.npz --evidence in.npz",
        "qualify pkg --inputs in.npz sets --evidence sets/one.npz",
        "compile m.onnx -o new --evidence m.onnx",
        "compile m.onnx -o new --precision u8 --calibrate sets --evidence sets/one.npz",
        "compile pkg --qualify in.npz --evidence in.npz",
        "import pkg/source.onnx -o pkg",
        "classify photo.png --model m.onnx --evidence photo.png",
        "classify photo.png --model m.onnx --class-names names.txt --evidence names.txt",
        f"{VAD} takes/a.wav --speech-out takes/a.wav",
        f"{VAD} takes/a.wav takes/b.wav --speech-out takes",
        f"{VAD} takes/a.wav --outputs silero.onnx",
        f"{VAD} takes/a.wav --labels labels/a.tsv --outputs labels/a.tsv",
        f"{VAD} takes/a.wav --labels labels --evidence labels/a.tsv",
        f"{DENOISE} takes/a.wav takes/a.wav",
        f"{DENOISE} takes/a.wav out.wav --evidence takes/a.wav",
        "denoise takes/a.wav out.wav --engine selector --mask own.afc1 --evidence own.afc1",
        "denoise takes/a.wav out.wav --model dfn --evidence dfn/tmp/export/enc.onnx",
        "denoise takes/a.wav out.wav --evidence DeepFilterNet3_onnx.tar.gz",
        "mask evaluate --speech takes --noise sets --evidence takes/deep/a.wav",
        "mask evaluate --noisy sets --clean takes --evidence takes/b.wav",
    ],
)
def test_no_command_replaces_its_input(refusal, words):
    assert "not even --force replaces an input" in refusal(words)


@pytest.mark.parametrize("other", ["./in.npz", "sets/../in.npz", "soft", "hard", "here/in.npz"])
def test_another_name_hides_no_input(refusal, room, other):
    (room / "soft").symlink_to("in.npz")
    (room / "here").symlink_to(".")
    os.link(room / "in.npz", room / "hard")
    assert f"{other} is the input in.npz" in refusal(f"run m.onnx --inputs in.npz -o {other}")
    assert f"in.npz is the input {other}" in refusal(f"run m.onnx --inputs {other} -o in.npz")


def test_a_file_that_a_folder_links_to_is_an_input(refusal, room):
    (room / "sets/two.npz").symlink_to("../in.npz")
    assert "part of the input sets" in refusal("qualify pkg --inputs sets --evidence in.npz")
    (room / "pkg/source.onnx").unlink()
    (room / "pkg/source.onnx").symlink_to("../m.onnx")
    assert "part of the model pkg" in refusal("inspect pkg --html m.onnx")


def test_the_standard_streams_are_files_too(wavenn, refusal, room):
    with (room / "takes/a.wav").open() as source:
        assert "is standard input" in refusal(f"{DENOISE} - takes/a.wav", stdin=source)
    before = samples.files(room)
    for words, name, code in [
        (f"{DENOISE} takes/a.wav -", "takes/a.wav", 1),
        ("inspect m.onnx", "m.onnx", 1),
        ("run m.onnx --inputs in.npz --outputs names.txt --force", "names.txt", 2),
    ]:
        with (room / name).open("a") as sink:
            command = [wavenn.path, *words.split()]
            done = subprocess.run(command, cwd=room, stdout=sink, stderr=subprocess.PIPE, text=True)
        assert done.returncode == code and "standard output" in done.stderr
    assert samples.files(room) == before


@pytest.mark.parametrize(
    "words",
    [
        "run m.onnx --inputs in.npz --outputs out --evidence sets/../out",
        "probe stock.nb --outputs out --evidence here/out",
        "compile m.onnx -o out --evidence out",
        "mask export mask -o out --vectors ./out",
        f"{DENOISE} takes/a.wav out.wav --evidence out.wav",
        f"{VAD} takes/a.wav --outputs names.txt --speech-out here/names.txt",
        f"{VAD} takes/a.wav takes/deep/a.wav --outputs sets",
        f"{VAD} takes/a.wav takes/b.wav --outputs sets --evidence sets/b.npz",
    ],
)
def test_two_outputs_cannot_share_a_file(refusal, room, words):
    (room / "here").symlink_to(".")
    assert "name the same file" in refusal(words, code=2)


@pytest.mark.parametrize(
    "words",
    [
        "run m.onnx --inputs in.npz --outputs pkg/out.npz",
        "run m.onnx --inputs in.npz --outputs to-source",
        "inspect m.onnx --html to-hidden/page.html",
        "import m.onnx -o pkg/inner",
        "import m.onnx -o mask/inner",
        "compile m.onnx -o new --evidence new/evidence.json",
        "mask export mask -o mask/weights.afc1",
        "mask train --speech takes --noise takes -o pkg/mask",
        f"{VAD} takes/a.wav takes/b.wav --speech-out pkg",
        f"{DENOISE} takes/a.wav mask/out.wav",
    ],
)
def test_no_output_goes_into_any_package(refusal, room, words):
    (room / "pkg/.hidden").mkdir()
    (room / "to-hidden").symlink_to("pkg/.hidden")
    (room / "to-source").symlink_to("pkg/source.onnx")
    assert "is inside the package" in refusal(words)


def test_a_link_to_a_pipe_is_not_replaced(refusal, room):
    os.mkfifo(room / "pipe")
    (room / "link").symlink_to("pipe")
    assert "a device or a pipe" in refusal("inspect m.onnx --html link")
    assert (room / "link").is_symlink()


@pytest.mark.parametrize(
    "words",
    [
        "import m.onnx -o sets/pkg --precision u8 --calibrate sets",
        "run m.onnx --inputs in.npz --outputs site/out.npz --evidence site/e.json",
        "run big/m.onnx --inputs in.npz --outputs big/out.npz",
        f"{DENOISE} takes/a.wav takes/clean.wav",
    ],
)
def test_an_older_output_beside_the_inputs_is_replaced(wavenn, room, words):
    wavenn(*words.split(), cwd=room)
    assert "already exists" in wavenn(*words.split(), cwd=room, code=1).stderr
    wavenn(*words.split(), "--force", cwd=room)


def test_the_evidence_records_the_refusal_of_another_output(wavenn, room):
    words = "run m.onnx --inputs in.npz --outputs in.npz --evidence e.json"
    wavenn(*words.split(), cwd=room, code=1)
    evidence = json.loads((room / "e.json").read_text())
    assert evidence["classification"] == "preflight-rejected"
    assert "is the input" in evidence["error"]["message"]


def test_a_package_is_not_replaced_from_inside(wavenn, room):
    before = samples.files(room)
    for name in "../pkg", ".":
        done = wavenn("import", "../m.onnx", "-o", name, "--force", cwd=room / "pkg", code=1)
        assert "working folder" in done.stderr and samples.files(room) == before


def test_linked_builds_are_not_dropped(refusal, room):
    (room / "pkg/runtimes").symlink_to("../sets")
    assert "runtimes is a link" in refusal("import m.onnx -o pkg")


def test_a_link_to_a_standard_stream_is_not_replaced(refusal, room):
    (room / "stream").symlink_to("names.txt")
    with (room / "names.txt").open() as file:
        words = "run m.onnx --inputs in.npz --outputs stream"
        assert "standard stream" in refusal(words, stdin=file)


def test_messages_for_a_closed_stream_stay_out_of_the_output(wavenn, room):
    cut = {"input": (room / "takes/a.wav").read_bytes()[:5000], "text": False}
    wavenn(*DENOISE.split(), "-", room / "open.wav", **cut)
    wavenn(*DENOISE.split(), "-", room / "closed.wav", preexec_fn=lambda: os.close(2), **cut)
    assert (room / "closed.wav").read_bytes() == (room / "open.wav").read_bytes()

"""The wavenn that runs on a board, under qemu-user, beside the host's."""

import numpy as np
import pytest
import soundfile

from clients.boards import SYSROOT, qemu
from session.release import RELEASED


@pytest.fixture(scope="module")
def program(build, lacking):
    path = build / "aarch64/wavenn"
    return path if path.exists() and SYSROOT.exists() else lacking("`make aarch64`, or its libc")


@pytest.fixture(scope="module")
def on_board(program):
    return lambda *arguments, code=0: qemu(program, *arguments, code=code)


def test_it_imports_the_same_package_as_the_host(wavenn, on_board, write_model, tmp_path):
    model = write_model(tmp_path / "small.onnx")
    for run, name in [(wavenn, "host"), (on_board, "board")]:
        run("import", model, "-o", tmp_path / name, "--shape", "x=1x4x24")
    host, board = ((tmp_path / name / "manifest.json").read_bytes() for name in ("host", "board"))
    assert host == board


@pytest.mark.parametrize("name", ["vision-mixed", "tuned-u8", "denoise"])
def test_its_converter_writes_what_the_hosts_does(wavenn, program, tmp_path, name):
    old = RELEASED / "0.1.0" / name
    converter = program.with_name("wavenn-upgrade-1")
    board, host = tmp_path / "board", tmp_path / "host"
    board.mkdir()
    qemu(converter, old, board)
    wavenn("strip", old, "-o", host)
    assert (board / "manifest.json").read_text() == (host / "manifest.json").read_text()


def test_it_opens_the_hosts_package_and_asks_for_the_npu(
    wavenn, on_board, write_model, feed, tmp_path
):
    package = tmp_path / "package"
    wavenn("compile", write_model(tmp_path / "small.onnx"), "-o", package, "--shape", "x=1x4x24")
    wavenn("qualify", package)
    assert on_board("inspect", package, "--json").stdout == (
        wavenn("inspect", package, "--json").stdout
    )
    np.savez(tmp_path / "in.npz", **feed)
    run = "run", package, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz"
    assert "galcore" in on_board(*run, "--mode", "strict", "--device", "local", code=10).stderr


@pytest.mark.parametrize("model", ["silero_vad.onnx", "marblenet_v2_core.onnx"])
def test_it_hears_what_the_host_hears(wavenn, on_board, data, speech, tmp_path, model):
    soundfile.write(tmp_path / "speech.wav", speech[:24000], 16000)
    heard = []
    for run in (wavenn, on_board):
        arguments = "--model", data(f"models/{model}"), "--outputs", tmp_path / "out.npz", "--force"
        run("vad", tmp_path / "speech.wav", "--mode", "cpu", *arguments)
        heard.append(np.load(tmp_path / "out.npz")["speech_probability"])
    assert heard[0].max() > 0.9
    np.testing.assert_allclose(*heard, atol=1e-4)

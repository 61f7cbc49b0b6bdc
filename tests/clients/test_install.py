"""An installed wavenn, used from an empty folder: CMake's tree, the .deb and the wheel."""

import shutil
import sys

import numpy as np
import pytest
import soundfile

from clients.installing import ROOT, shell
from session.release import RELEASED


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell("cmake", "--install", build, "--prefix", folder)
    return folder


@pytest.fixture
def assert_works(write_model, feed, speech, tmp_path):
    """Compiles and qualifies a model on the simulator, and finds speech, with this program."""

    def check(program):
        folder = tmp_path / "empty"
        folder.mkdir()
        write_model(folder / "small.onnx")
        np.savez(folder / "in.npz", **feed)
        soundfile.write(folder / "speech.wav", speech, 16000)
        shell(program, "compile", "small.onnx", "-o", "pkg", "--shape", "x=1x4x24", cwd=folder)
        shell(program, "qualify", "pkg", "--inputs", "in.npz", cwd=folder)
        assert '"qualified": true' in shell(program, "inspect", "pkg", "--json", cwd=folder)
        shell(program, "vad", "speech.wav", "--outputs", "vad.npz", cwd=folder)
        assert 0.3 < np.load(folder / "vad.npz")["speech"].mean() < 0.9
        assert '"format": 1' in shell(program, "inspect", RELEASED / "0.1.0/fp16", "--json")
        return folder

    return check


def test_the_converter_is_built_with_what_was_chosen_for_the_rest(tmp_path):
    chosen = {"CMAKE_PREFIX_PATH": "/opt/one;/opt/two", "CMAKE_C_FLAGS": "-DONE -DTWO"}
    settings = [f"-D{name}={value}" for name, value in chosen.items()]
    shell("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *settings)
    shell("ninja", "-C", tmp_path, "converter-prefix/src/converter-stamp/converter-configure")
    lines = (
        (tmp_path / "converter-prefix/src/converter-build/CMakeCache.txt").read_text().split("\n")
    )
    cache = {line.split(":")[0]: line.partition("=")[2] for line in lines}
    assert chosen.items() <= cache.items()


@pytest.mark.parametrize("library, flag", [("libwavenn.so", "-D"), ("libwavenn.a", "-g")])
def test_exactly_the_listed_symbols_are_exported(prefix, library, flag):
    symbols = shell("nm", flag, "--defined-only", "--just-symbols", prefix / "lib" / library)
    listed = (ROOT / "packaging/symbols.txt").read_text()
    assert sorted(symbols.split()) == sorted(listed.split())


def assert_hears_speech(program, speech, prefix):
    heard = shell(program, input=speech.tobytes(), env={"LD_LIBRARY_PATH": prefix / "lib"}).split()
    assert (heard[1], heard[-1]) == ("speech", "silence")
    assert 0.3 < float(heard[0]) < 0.7


def test_the_c_example_builds_with_cmake(prefix, speech, tmp_path):
    shell("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", tmp_path)
    for name in ("stream_vad", "stream_vad_static"):
        assert_hears_speech(tmp_path / name, speech, prefix)


def test_the_c_example_builds_with_pkg_config(prefix, speech, tmp_path):
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = shell("pkg-config", "--cflags", "--libs", "wavenn", env=search).split()
    source = ROOT / "examples/stream_vad.c"
    shell("cc", "-std=c11", "-Wall", "-Wextra", "-Werror", source, *flags, "-o", tmp_path / "vad")
    assert_hears_speech(tmp_path / "vad", speech, prefix)


def test_the_python_example_runs_on_the_installed_library(prefix, write_model, feed, tmp_path):
    np.savez(tmp_path / "in.npz", **feed)
    arguments = write_model(tmp_path / "small.onnx"), tmp_path / "in.npz", tmp_path / "pkg"
    env = {"PYTHONPATH": ROOT / "python", "WAVENN_BUILD": prefix / "lib"}
    assert "provider npu" in shell(
        sys.executable, ROOT / "examples/qualify_model.py", *arguments, env=env
    )


def test_the_man_page_and_the_completion_know_the_commands(prefix):
    assert ".SS phase start" in (prefix / "share/man/man1/wavenn.1").read_text()
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _wavenn "$1"; echo ${COMPREPLY[*]}'
    )
    completion = prefix / "share/bash-completion/completions/wavenn"
    for words, expected in [
        ("qual", "qualify"),
        ("mask tr", "train"),
        ("run x --outp", "--outputs"),
    ]:
        assert shell(
            "bash", "-c", script, completion, prefix / "bin/wavenn", *words.split()
        ).split() == [expected]


def test_the_deb_works_by_itself(build, assert_works, tmp_path):
    shell("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (deb,) = tmp_path.glob("*.deb")
    needs = shell("dpkg-deb", "--field", deb, "Depends")
    assert "libsndfile1" in needs and "ffmpeg" in needs
    shell("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert (tmp_path / "root/usr/libexec/wavenn/wavenn-worker-aarch64").exists()
    assert (tmp_path / "root/usr/share/wavenn/wavenn-microphone.conf").exists()
    assert '"denoise"' in shell(
        "analyseplugin", tmp_path / "root/usr/lib/ladspa/libwavenn_ladspa.so"
    )
    assert_works(tmp_path / "root/usr/bin/wavenn")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_the_program_and_the_module(assert_works, tmp_path, source):
    shell(sys.executable, "-m", "venv", tmp_path / "venv")
    tools, requirement = tmp_path / "venv/bin", f"git+file://{ROOT}"
    if source == "wheel":
        shell(tools / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("wavenn-*.whl")
    shell(tools / "pip", "install", requirement)
    folder = assert_works(tools / "wavenn")
    example = shutil.copy(ROOT / "examples/qualify_model.py", folder)
    assert "provider npu" in shell(
        tools / "python", example, "small.onnx", "in.npz", "again", cwd=folder
    )
    for name in ("lib/libwavenn_ort.so", "libexec/wavenn/wavenn-worker-aarch64", "py.typed"):
        assert list(tmp_path.glob(f"venv/lib/*/site-packages/wavenn/{name}"))

"""libwavenn-runtime, installed with nothing else of wavenn."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from clients.installing import ROOT, shell
from session.release import RELEASED
from vision.models import fixed

EXAMPLE = ROOT / "examples/stream_vad.c"
DETECTOR = RELEASED / "0.1.0/vad-frames"
SMALL_LIBRARIES = {"jansson", "kissfft-float", "nettle", "protobuf-c"}


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    shell("cmake", "--install", build, "--prefix", folder, "--component", "runtime", "--strip")
    return folder


def link(prefix, program, source=EXAMPLE):
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = shell("pkg-config", "--cflags", "--libs", "wavenn-runtime", env=search).split()
    shell("cc", "-std=c11", source, *flags, f"-Wl,-rpath,{prefix}/lib", "-o", program)
    return program


@pytest.fixture(scope="module")
def example(prefix, tmp_path_factory):
    return link(prefix, tmp_path_factory.mktemp("example") / "vad")


@pytest.fixture(scope="module")
def silero(wavenn, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("silero")
    wavenn("import", data("models/silero_vad.onnx"), "-o", folder / "whole", "--task", "vad")
    wavenn("strip", folder / "whole", "-o", folder / "shipped")
    return folder / "shipped"


def listen(program, model, samples):
    return subprocess.run([program, model], input=samples.tobytes(), capture_output=True)


def assert_hears_speech(program, package, speech):
    heard = listen(program, package, speech).stdout.split()
    assert (heard[1], heard[-1]) == (b"speech", b"silence")
    assert 0.3 < float(heard[0]) < 0.7


def test_it_is_small_with_all_that_it_loads(prefix):
    library = prefix / "lib/libwavenn-runtime.so"
    loaded = dict(re.findall(r"lib(\S+)\.so\S* => (\S+)", shell("ldd", library)))
    assert loaded.keys() - {"c", "m"} == SMALL_LIBRARIES
    paths = [library, *(Path(loaded[name]) for name in SMALL_LIBRARIES)]
    assert sum(path.stat().st_size for path in paths) <= 2_500_000


@pytest.mark.parametrize("ending, flag", [("so", "-D"), ("a", "-g")])
def test_it_exports_all_but_the_toolchain(prefix, ending, flag):
    library = prefix / f"lib/libwavenn-runtime.{ending}"
    symbols = shell("nm", flag, "--defined-only", "--just-symbols", library)
    listed = set((ROOT / "packaging/symbols.txt").read_text().split())
    assert set(symbols.split()) == listed - {"wavenn_compile", "wavenn_qualify"}


def test_the_example_links_it_alone(example, silero, speech):
    assert re.findall(r"libwavenn\S*(?= =>)", shell("ldd", example)) == ["libwavenn-runtime.so.0"]
    assert_hears_speech(example, silero, speech)


def test_the_example_builds_with_cmake(prefix, silero, speech, tmp_path):
    shell("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", tmp_path)
    for name in ("stream_vad_runtime", "stream_vad_runtime_static"):
        assert_hears_speech(tmp_path / name, silero, speech)


def test_the_camera_example_prints_each_frames_boxes(wavenn, prefix, tmp_path):
    rows = np.pad([[[24, 8, 32, 16, 0.875, 1]]], [(0, 0), (0, 9), (0, 0)])
    (tmp_path / "names").write_text("cat\ndog\n")
    flags = "--task", "detect", "--class-names", tmp_path / "names"
    wavenn("import", fixed(tmp_path / "m.onnx", [rows]), "-o", tmp_path / "p", *flags)
    camera = link(prefix, tmp_path / "camera", ROOT / "examples/camera.c")
    printed = shell(camera, tmp_path / "p", 64, 64, input=bytes(2 * 64 * 96))
    assert printed.splitlines() == [f"frame {n}: dog 0.88 at 16 16 32 32" for n in (0, 1)]


def test_a_plain_window_hands_a_short_recording_to_its_twin(
    wavenn, example, data, speech, tmp_path
):
    model, whole = data("models/marblenet_v2_core.onnx"), tmp_path / "whole"
    wavenn("import", model, "-o", whole, "--task", "vad", "--shape", "features=1x80x800")
    wavenn("strip", whole, "-o", tmp_path / "shipped")
    done = listen(example, tmp_path / "shipped", speech)
    assert len(speech) < 800 * 160 and done.returncode == 0 and b"speech" in done.stdout


def test_it_says_what_it_cannot_open(example, data, speech):
    bare = listen(example, data("models/silero_vad.onnx"), speech)
    assert bare.returncode == 1 and b"wavenn import" in bare.stderr
    assert b"`wavenn upgrade " in listen(example, DETECTOR, speech).stderr


def test_its_deb_runs_a_stripped_package_on_the_npu(sdk, wavenn, build, tmp_path):
    shell("cpack", "--config", build / "CPackRuntimeConfig.cmake", "-B", tmp_path)
    (deb,) = tmp_path.glob("libwavenn-runtime_*.deb")
    needs = re.findall(r"\blib[a-z-]+", shell("dpkg-deb", "--field", deb, "Depends"))
    assert set(needs) == {"libc", *(f"lib{name}" for name in SMALL_LIBRARIES)}
    shell("dpkg-deb", "--extract", deb, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert [path.name for path in (usr / "libexec/wavenn").iterdir()] == ["wavenn-worker"]

    wavenn("strip", DETECTOR, "-o", tmp_path / "shipped")
    samples, _ = soundfile.read(f"{DETECTOR}.input.wav", dtype="int16")
    done = listen(link(usr, tmp_path / "vad"), tmp_path / "shipped", samples)
    assert (done.returncode, done.stderr) == (0, b""), "a fallback would be announced"
    assert b"speech" in done.stdout

"""The LADSPA plugin in real hosts. Each server is the test's own, in a folder of its own."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile

from denoise.reference import decibels

MICROPHONE = Path(__file__).parents[2] / "ladspa/wavenn-microphone.conf"
FILTER = "ladspa=file=libwavenn_ladspa:plugin=denoise"
QUANTUM = 4800


@pytest.fixture
def home(build, data, tmp_path, monkeypatch):
    """A user who has fetched the model and installed the plugin."""
    models = tmp_path / "home/.cache/wavenn/models"
    models.mkdir(parents=True)
    archive = data("models/DeepFilterNet3_onnx.tar.gz")
    (models / archive.name).symlink_to(archive.resolve())
    for name in list(os.environ):
        if name.startswith(("XDG_", "PIPEWIRE_", "PULSE_")) or name in (
            "WAVENN_HOME",
            "WAVENN_MODELS",
        ):
            monkeypatch.delenv(name)
    for bus in "SESSION", "SYSTEM":
        monkeypatch.setenv(f"DBUS_{bus}_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LADSPA_PATH", str(build))
    with tempfile.TemporaryDirectory() as runtime:  # A socket's path must be short.
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        yield tmp_path / "home"


@pytest.fixture(scope="module")
def sound(data):
    """Speech, and then two seconds of white noise alone."""
    speech = soundfile.read(data("audio/pairs/noisy/p232_001.flac"))[0]
    return np.r_[speech, np.random.default_rng(0).normal(0, 0.05, 96000)].astype(np.float32)


@pytest.fixture
def command(wavenn, home):
    """Leaves the samples in in.wav."""

    def run(samples, rate=48000, *flags):
        soundfile.write(home / "in.wav", samples, rate, "FLOAT")
        wavenn("denoise", home / "in.wav", home / "out.wav", "--force", *flags)
        return soundfile.read(home / "out.wav", dtype="float32")[0]

    return run


def ffmpeg(home, options, check=True):
    words = [
        "ffmpeg",
        "-nostdin",
        "-y",
        "-v",
        "error",
        "-i",
        home / "in.wav",
        "-af",
        FILTER + options,
    ]
    words += ["-c:a", "pcm_f32le", home / "ffmpeg.wav"]
    done = subprocess.run(words, capture_output=True, text=True, check=check, timeout=120)
    return soundfile.read(home / "ffmpeg.wav", dtype="float32")[0] if check else done


def bench(build, samples, rate, block, times=1):
    words = [build / "bench_plugin", build / "libwavenn_ladspa.so", str(rate), str(block)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        for _ in range(times):
            host.stdin.write(samples.tobytes())
        return json.loads(host.communicate()[0])


@pytest.mark.parametrize(("rate", "limit"), [(48000, None), (44100, 12), (8000, None)])
def test_ffmpeg_gives_the_commands_output(build, home, command, sound, rate, limit):
    stereo = np.stack([sound, sound[::-1]], axis=1)[: 2 * rate]
    expected = command(stereo, rate, *(["--attenuation-limit", limit] if limit else []))
    latency = bench(build, sound[:1], rate, 1)["latency"]
    controls = f":controls=c0={limit}" if limit else ""
    np.testing.assert_array_equal(ffmpeg(home, controls)[latency:], expected[:-latency])
    in_step = ffmpeg(home, controls + ":latency=1")
    assert in_step.shape == expected.shape
    np.testing.assert_array_equal(in_step[:-latency], expected[:-latency])


def test_white_noise_falls(home, sound):
    soundfile.write(home / "in.wav", sound[-96000:], 48000, "FLOAT")
    fall = decibels(sound[-96000:], ffmpeg(home, ":latency=1"))
    print(f"white noise falls by {fall:.1f} dB")
    assert fall > 20


def test_without_a_model_the_host_is_told_what_to_do(home, sound):
    soundfile.write(home / "in.wav", sound, 48000)
    shutil.rmtree(home / ".cache")
    done = ffmpeg(home, "", check=False)
    assert done.returncode > 0 and "wavenn fetch dfn3" in done.stderr


def test_it_exports_one_symbol(build):
    words = ["nm", "-D", "--defined-only", "-j", build / "libwavenn_ladspa.so"]
    assert subprocess.check_output(words, text=True).split() == ["ladspa_descriptor"]


@pytest.mark.parametrize(
    ("rate", "block", "seconds"),
    [(44100, 128, 5), pytest.param(48000, 480, 3600, marks=pytest.mark.slow)],
)
def test_the_callback_takes_no_memory_and_no_lock(build, home, sound, rate, block, seconds):
    samples = np.r_[sound, np.zeros(rate // 2), np.nan].astype(np.float32)
    seen = bench(build, samples, rate, block, -(-seconds * rate // len(samples)))
    print(seen)
    assert seen["seconds"] >= seconds and seen["heap_calls_to_open"] > 0
    assert seen["heap_calls"] == seen["locks"] == 0 and seen["growth_kb"] < 256


@contextlib.contextmanager
def running(*words):
    with subprocess.Popen(list(map(str, words))) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(10)
            finally:
                process.kill()


def wait_for(text, *words):
    deadline = time.monotonic() + 30
    while text not in subprocess.run(words, capture_output=True, text=True, check=False).stdout:
        assert time.monotonic() < deadline, f"{words[0]} never showed {text}"
        time.sleep(0.1)


SERVER = """
context.properties = {
    core.daemon = true, core.name = pipewire-0, support.dbus = false
    default.clock.quantum = QUANTUM, default.clock.min-quantum = QUANTUM
    default.clock.max-quantum = QUANTUM
}
context.spa-libs = {
    audio.convert.* = audioconvert/libspa-audioconvert, support.* = support/libspa-support
}
context.modules = [ MODULES ]
context.objects = [
    { factory = spa-node-factory
      args = { factory.name = support.node.driver, node.name = idle, priority.driver = 1 } }
    { factory = adapter
      args = { factory.name = support.null-audio-sink, node.name = room
               media.class = Audio/Source/Virtual, audio.position = [ MONO ], priority.driver = 2
               priority.session = 2000 } }
]
"""
MODULES = ["protocol-native", "metadata", "spa-node-factory", "client-node", "access", "adapter"]
MODULES += ["link-factory", "session-manager"]
DEFAULTS = ["metadata", "default-nodes"]


@contextlib.contextmanager
def pipewire(home):
    """With the shipped file as it is. A null sink, "room", stands in for the microphone."""
    folder = home / ".config/pipewire"
    (folder / "pipewire.conf.d").mkdir(parents=True, exist_ok=True)
    modules = " ".join(f"{{ name = libpipewire-module-{name} }}" for name in MODULES)
    (folder / "pipewire.conf").write_text(
        SERVER.replace("QUANTUM", str(QUANTUM)).replace("MODULES", modules)
    )
    shutil.copy(MICROPHONE, folder / "pipewire.conf.d")
    # WirePlumber's policy and its defaults, but none of its searches for devices.
    policy = Path("/usr/share/wireplumber/policy.conf").read_text()
    start = "wireplumber.components = ["
    more = [f"{{ name = libwireplumber-module-{name}, type = module }}" for name in DEFAULTS]
    (home / ".config/wireplumber").mkdir(exist_ok=True)
    (home / ".config/wireplumber/policy.conf").write_text(
        policy.replace(start, " ".join([start, *more]))
    )
    with running("pipewire") as server:
        wait_for("room", "pw-cli", "list-objects", "Node")
        with running("wireplumber", "-c", "policy.conf"):
            yield server


def play(path):
    with running("pw-play", "--target=0", path) as player:
        wait_for("pw-play", "pw-link", "--output")
        subprocess.run(
            ["pw-link", "pw-play:output_MONO", "room:input_MONO"], check=True, timeout=60
        )
        assert player.wait(60) == 0


def through_pipewire(home):
    form = ["--rate=48000", "--channels=1", "--format=f32"]
    with pipewire(home):
        wait_for("wavenn_microphone_input", "pw-link", "--links")
        default = ["pw-metadata", "0", "default.configured.audio.source"]
        choice = ['{"name": "wavenn_microphone"}', "Spa:String:JSON"]
        subprocess.run([*default, *choice], check=True, timeout=60)
        wait_for("wavenn_microphone", "pw-metadata", "0", "default.audio.source")
        with running("pw-record", *form, home / "heard.wav"):
            wait_for("pw-record", "pw-link", "--links")
            play(home / "played.wav")
    return soundfile.read(home / "heard.wav", dtype="float32")[0]


def equals_command(heard, sound, latency, command):
    """The plugin heard silence first, for about as long as the recording shows."""
    start = np.argmax(scipy.signal.correlate(heard[:240000], sound[:72000], "valid"))
    cleaned = heard[start : start + len(sound)]
    for quanta in 0, 1, -1, 2, 3:
        lead = max(start - latency + quanta * QUANTUM, 0)
        expected = command(np.pad(sound, (lead, latency)))[lead : lead + len(sound)]
        if np.array_equal(cleaned, expected):
            fall = decibels(sound[-96000:], cleaned[-96000:])
            print(f"white noise falls by {fall:.1f} dB")
            return fall > 20
    return False


def test_pipewires_clean_microphone(build, home, command, sound):
    soundfile.write(home / "played.wav", np.pad(sound, (2 * QUANTUM, 4 * QUANTUM)), 48000, "FLOAT")
    latency = bench(build, sound[:1], 48000, 1)["latency"]
    # On a busy machine the player or the recorder may drop a block.
    assert any(equals_command(through_pipewire(home), sound, latency, command) for _ in range(3))


def test_pipewire_outlives_a_missing_model(home, capfd):
    shutil.rmtree(home / ".cache")
    soundfile.write(home / "played.wav", np.zeros(QUANTUM), 48000)
    with (
        pipewire(home) as server,
        running("pw-record", "--target=wavenn_microphone", home / "heard.wav"),
    ):
        wait_for("pw-record", "pw-link", "--links")
        play(home / "played.wav")
        assert server.poll() is None
    assert "wavenn fetch dfn3" in capfd.readouterr().err

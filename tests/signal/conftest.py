"""Saving recordings with FFmpeg, and passing them through wavenn unchanged."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest


class FFmpeg:
    def __call__(self, *arguments, **options):
        command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    def save(self, path, samples, rate, *flags):
        """Gives the path, or for "-" the bytes."""
        samples = np.asarray(samples, "<f4").reshape(len(samples), -1)
        form = ["-f", "f32le", "-ar", rate, "-ac", samples.shape[1], "-i", "-"]
        piped = self(*form, *flags, path, input=samples.tobytes())
        return piped if path == "-" else path

    def read(self, path, *flags):
        channels = self.facts(path)["channels"]
        decoded = self("-xerror", "-i", path, *flags, "-map", "0:a", "-f", "f32le", "-")
        return np.frombuffer(decoded, "<f4").reshape(-1, channels)

    def facts(self, path):
        """Those of the sound track, with all tags and the kinds of all tracks."""
        command = ["ffprobe", "-v", "error", "-show_streams", "-show_format", "-of", "json", path]
        found = json.loads(subprocess.check_output(command))
        sound = next(track for track in found["streams"] if track["codec_type"] == "audio")
        tags = found["format"].get("tags", {}) | sound.get("tags", {})
        kinds = sorted(track["codec_type"] for track in found["streams"])
        return sound | {"tags": {name.lower(): tags[name] for name in tags}, "kinds": kinds}


@pytest.fixture(scope="session")
def ffmpeg(lacking):
    return FFmpeg() if shutil.which("ffmpeg") else lacking("FFmpeg")


@pytest.fixture(scope="session")
def talk(ffmpeg, data):
    """Six seconds at 48 kHz."""
    return ffmpeg.read(data("audio/vad/testset-audio-01.flac"), "-ar", 48000, "-t", 6)[:, 0]


@pytest.fixture
def hear(wavenn, data):
    """What `vad` makes of a path, or of bytes on a pipe."""

    def call(source, *flags, **options):
        if isinstance(source, bytes):
            source, options = "-", options | {"input": source}
        model = data("models/silero_vad.onnx")
        done = wavenn("vad", source, "-m", model, "--json", *flags, text=False, **options)
        return SimpleNamespace(**json.loads(done.stdout), stderr=done.stderr.decode())

    return call


@pytest.fixture
def copy(wavenn):
    """Through `denoise`, with a limit that lets it change nothing."""

    def call(source, target, **options):
        limit = ["--engine", "mask", "--attenuation-limit", 1e-6]
        return wavenn("denoise", source, target, *limit, "--force", **options)

    return call

"""Adds a version's mask package to released/, compiled too, with what it gives.

Run `python -m denoise.release PROGRAM` in tests/, where PROGRAM is that version's `wavenn`.
The mask is trained on generated sound.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from session.release import call

RELEASED = Path(__file__).parent / "released"
RATE = 48000


def voice(random, seconds):
    """Harmonics of a gliding pitch, in syllables."""
    time = np.arange(int(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(random.uniform(100, 250) * (1 + np.sin(5 * time) / 10)) / RATE
    harmonics = sum(np.sin(k * phase) / k for k in range(1, 80))
    return harmonics * np.maximum(np.sin(random.uniform(15, 25) * time), 0) / 8


def noise(random, seconds):
    return np.convolve(random.standard_normal(int(seconds * RATE)), random.random(3), "same") / 50


def answers(wavenn, folder, scratch):
    """All that the commands make of the mask package in `folder`."""
    mask = folder / "mask"
    verdict = json.loads(wavenn("mask", "verify", mask, "--json"))
    wavenn("mask", "export", mask, "-o", scratch / "afc1", "--vectors", scratch / "six.npz")
    return {
        "selected": np.array(verdict["selected"]),
        "contract": np.array(verdict["contract_sha256"]),
        "afc1": np.fromfile(scratch / "afc1", np.uint8),
        "vectors": np.load(scratch / "six.npz")["feature"],
        "sound": sound(wavenn, mask, scratch),
    }


def sound(wavenn, model, scratch, *flags):
    given, out = model.parent / "input.wav", scratch / "out.wav"
    wavenn("denoise", given, out, "--engine", "mask", "--model", model, "--force", *flags)
    return soundfile.read(out, dtype="float32")[0]


def release(program, scratch):
    wavenn, random = partial(call, program), np.random.default_rng(0)
    folder = RELEASED / wavenn("--version").split()[1]
    folder.mkdir(parents=True)
    for kind in (voice, noise):
        (scratch / kind.__name__).mkdir()
        for i in range(7):
            soundfile.write(scratch / kind.__name__ / f"{i}.wav", kind(random, 5), RATE)
    soundfile.write(folder / "input.wav", voice(random, 0.2) + noise(random, 0.2), RATE)
    sources = ["--speech", scratch / "voice", "--noise", scratch / "noise"]
    wavenn("mask", "train", *sources, "-o", folder / "mask")
    np.savez_compressed(folder / "answers.npz", **answers(wavenn, folder, scratch))
    wavenn("compile", folder / "mask/affine-model.onnx", "-o", folder / "wave")
    wavenn("qualify", folder / "wave", "--inputs", scratch / "six.npz", "--run-id", "release")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        release(Path(sys.argv[1]).resolve(), Path(name))

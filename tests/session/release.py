"""Adds the packages that a version lacks to released/, and leaves the others as they are.

Run `python -m session.release PROGRAM NAME [KIND...]` in tests/, where PROGRAM is that version's
`wavenn` and NAME its folder. By default it makes every kind.
The NBGs are what the simulator compiled from generated weights.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import soundfile
from PIL import Image

from session import release_models as models

RELEASED = Path(__file__).parent / "released"
LENGTH = {"T": 48}
SHAPED = ["--shape", "x=1x8x48"]


def quantised(precision, target="wave"):
    return ["--precision", precision, "--target", target]


KINDS = {
    "fp16": (models.SEQUENCE, SHAPED),
    "u8": (models.SEQUENCE, [*SHAPED, *quantised("u8")]),
    "stream": (models.SEQUENCE, [*SHAPED, "--stream-axis", "x:2"]),
    "step": (models.SEQUENCE, ["--stream-axis", "x:2"]),
    "plain": (models.SEQUENCE, [*SHAPED, "--no-optimize"]),
    "i16": (models.SEQUENCE, [*SHAPED, *quantised("i16")]),
    "sequence-a311d": (models.SEQUENCE, [*SHAPED, *quantised("u8", "a311d")]),
    "strides": (models.STRIDES, []),
    "faint-weights": (models.FAINT_WEIGHTS, []),
    "vision": (models.VISION, []),
    "vision-i8": (models.VISION, quantised("i8")),
    "vision-mixed": (models.VISION, [*quantised("mixed"), "--budget", 36]),
    "vision-a311d": (models.VISION, quantised("u8", "a311d")),
    "vision-imx8mp": (models.VISION, quantised("i8", "imx8mp")),
    "vision-stm32mp25": (models.VISION, quantised("u8", "stm32mp25")),
    "qdq": (models.QDQ, []),
    "qdq-imx8mp": (models.QDQ, ["--target", "imx8mp"]),
    "qdq-as-fp16": (models.QDQ, ["--precision", "fp16"]),
    "qlinear": (models.QLINEAR, []),
    "parts": (models.PARTS, []),
    "refused": (models.STRIDES, []),
    "tuned": (models.TUNABLE, ["--tune"]),
    "tuned-u8": (models.TUNABLE, [*quantised("u8"), "--tune"]),
    "vad-frames": (models.FRAME_DETECTOR, ["--task", "vad"]),
    "vad-chunks": (models.CHUNK_DETECTOR, ["--task", "vad"]),
    "classify": (models.CLASSIFIER, ["--task", "classify", "--mean", "128,128,128"]),
    "denoise": (models.DENOISER, ["--task", "denoise"]),
}

# Ends as a driver does that cannot take a plan, in the first two launches.
REFUSING_WORKER = """#!/bin/sh
echo >> "$0.launches"
[ "$(wc -l < "$0.launches")" -le 2 ] || exec {worker} "$@"
"""


def call(program, *arguments, **options):
    command = [program, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def write_input(stem, kind, model, seed):
    """Arrays, or what the package's task takes."""
    random = np.random.default_rng(seed)
    if kind == "classify":
        pixels = random.integers(0, 128, (16, 16, 3)) + random.integers(0, 128, 3)
        Image.fromarray(pixels.astype("u1")).save(path := f"{stem}.png")
    elif "--task" in KINDS[kind][1]:
        rate = 48000 if kind == "denoise" else 16000
        soundfile.write(path := f"{stem}.wav", random.standard_normal(4800) / 10, rate)
    else:
        arrays = {port.name: models.seeded(port, seed, LENGTH) for port in model.graph.input}
        np.savez_compressed(path := f"{stem}.npz", **arrays)
    return path


def answers(wavenn, package, scratch, *flags):
    """What a package gives for its stored input, through the command that it is for."""
    (given,) = package.parent.glob(f"{package.name}.input.*")
    out = scratch / "answers.npz"
    if package.name == "classify":
        result = json.loads(wavenn("classify", given, "--model", package, "--json", *flags))
        top = sorted(result["images"][0]["top"], key=lambda entry: entry["class"])
        return {"y": np.array([entry["probability"] for entry in top])}
    if package.name == "denoise":
        out = out.with_suffix(".wav")
        wavenn("denoise", given, out, "--model", package, "--force", *flags)
        return {"y": soundfile.read(out, dtype="float32")[0]}
    if package.name.startswith("vad"):
        wavenn("vad", given, "--model", package, "--outputs", out, "--force", *flags)
        return {"y": np.load(out)["speech_probability"]}
    wavenn("run", package, "--inputs", given, "--outputs", out, "--force", *flags)
    return dict(np.load(out))


def make(program, kind, scratch):
    """Leaves the package, its input and its answers in `scratch`, all named after the kind."""
    (text, flags), package, wavenn = KINDS[kind], scratch / kind, partial(call, program)
    model, environment = models.build(text), dict(os.environ)
    onnx.save(model, scratch / "model.onnx")
    given = write_input(f"{package}.input", kind, model, 100)
    if "--precision" in flags and "fp16" not in flags:
        seen = [write_input(scratch / str(seed), kind, model, seed) for seed in range(101, 117)]
        flags = [*flags, "--calibrate", *seen]
    if kind == "refused":
        (worker := scratch / "worker").write_text(
            REFUSING_WORKER.format(worker=Path(f"{program}-worker").resolve())
        )
        worker.chmod(0o755)
        environment |= {"WAVENN_WORKER": worker}
    wavenn("compile", scratch / "model.onnx", "-o", package, *flags, env=environment)
    wavenn("qualify", package, "--inputs", given, "--run-id", "release")
    np.savez_compressed(f"{package}.answers.npz", **answers(wavenn, package, scratch))


def release(program, name, kinds):
    folder = RELEASED / name
    folder.mkdir(exist_ok=True)
    for kind in [kind for kind in kinds or KINDS if not (folder / kind).exists()]:
        with tempfile.TemporaryDirectory() as scratch:
            make(program, kind, Path(scratch))
            for path in Path(scratch).glob(f"{kind}*"):
                shutil.move(path, folder)


if __name__ == "__main__":
    release(Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:])

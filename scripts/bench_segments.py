#!/usr/bin/env python3
"""Scores the segments of `wavenn vad` beside those of the silero-vad package, both by default.

Needs `pip install "silero-vad==6.*" soundfile`, which brings PyTorch. Exits with 1 if wavenn's
recall or precision is the lower.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
import silero_vad
import soundfile
import torch
from numpy.typing import NDArray

CELLS_A_SECOND = 100

Spans = list[tuple[int, int]]  # in samples


def theirs(model: object, samples: NDArray[np.float32], rate: int) -> Spans:
    found = silero_vad.get_speech_timestamps(torch.from_numpy(samples), model, sampling_rate=rate)
    return [(span["start"], span["end"]) for span in found]


def ours(program: Path, recording: Path, rate: int) -> Spans:
    model = Path(silero_vad.__file__).parent / "data/silero_vad.onnx"
    printed = subprocess.check_output([program, "vad", recording, "--model", model, "--json"])
    found = json.loads(printed)["segments"]
    return [(round(span["start"] * rate), round(span["end"] * rate)) for span in found]


def labelled(table: Path, rate: int) -> Spans:
    rows = np.loadtxt(table, skiprows=1, ndmin=2)
    return [(round(start * rate), round(end * rate)) for start, end, speech in rows if speech]


def cells(spans: Spans, length: int, rate: int) -> NDArray[np.bool_]:
    """A cell of 10 ms is speech if its centre is."""
    centres = (np.arange(length * CELLS_A_SECOND // rate) + 0.5) * rate / CELLS_A_SECOND
    speech = np.zeros(len(centres), bool)
    for start, end in spans:
        speech |= (start <= centres) & (centres < end)
    return speech


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="mono FLAC files, each with a .tsv of labels")
    parser.add_argument("--program", type=Path, default="build/wavenn")
    arguments = parser.parse_args()
    model, peer = silero_vad.load_silero_vad(), f"silero-vad {silero_vad.__version__}"
    spans: dict[str, list[Spans]] = {"labels": [], "wavenn": [], peer: []}
    sizes = []
    for recording in sorted(arguments.folder.glob("*.flac")):
        samples, rate = soundfile.read(recording, dtype="float32")
        sizes.append((len(samples), rate))
        spans["labels"].append(labelled(recording.with_suffix(".tsv"), rate))
        spans["wavenn"].append(ours(arguments.program, recording, rate))
        spans[peer].append(theirs(model, samples, rate))
    grids = {
        name: np.concatenate([cells(one, *size) for one, size in zip(each, sizes, strict=True)])
        for name, each in spans.items()
    }
    scores = {}
    for name in "wavenn", peer:
        hits, count = (grids[name] & grids["labels"]).sum(), sum(map(len, spans[name]))
        scores[name] = np.array([hits / grids["labels"].sum(), hits / grids[name].sum()])
        print("{}: {} segments, recall {:.4f}, precision {:.4f}".format(name, count, *scores[name]))
    same = sum(a == b for a, b in zip(spans["wavenn"], spans[peer], strict=True))
    print(f"The segments are equal to the sample in {same} of {len(sizes)} recordings")
    return int((scores["wavenn"] < scores[peer]).any())


if __name__ == "__main__":
    raise SystemExit(main())

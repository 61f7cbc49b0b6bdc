"""What the detectors must give, by NumPy and ONNX Runtime, and ways to run them."""

import numpy as np
import onnxruntime
import soundfile

RATE = 16000
WINDOW = 63840
MARBLENET = "models/marblenet_v2_core.onnx"
SILERO = "models/silero_vad.onnx"
SILEROS = ["silero_vad", "silero_vad_v5", "silero_vad_16k_op15", "silero_vad_16k_sequence"]
# Each frame is speech if its probability is above 0.5, and nothing else counts.
NO_RULES = ["--offset", 0.5, "--pad", 0, "--min-speech", 0, "--min-silence", 0]
SPEECH = "audio/vad/testset-audio-01.flac"


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def write(path, samples, rate=RATE, subtype="FLOAT"):
    soundfile.write(path, samples, rate, subtype)
    return path


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(path), options)


def slaney_bank(bands=80):
    top = 15 + 27 * np.log(8) / np.log(6.4)
    mels = np.linspace(0, top, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(512, 1 / RATE)
    triangles = [np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(bands)]
    return np.array(triangles) * 2 / (edges[2:] - edges[:-2])[:, None]


def log_mel(samples, window=None, bank=None):
    """NeMo's features, [1, bands, frames], with zeros up to an even number of frames."""
    window = np.hanning(400) if window is None else window
    bank = slaney_bank() if bank is None else bank
    samples = samples.astype(np.float64)
    padded = np.pad(np.append(samples[0], samples[1:] - 0.97 * samples[:-1]), 256, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 512)[::160]
    power = np.abs(np.fft.rfft(frames * np.pad(window, (512 - len(window)) // 2))) ** 2
    features = np.log(bank @ power.T + 2.0**-24)
    return np.pad(features, ((0, 0), (0, features.shape[1] % 2)))[None].astype(np.float32)


def probabilities(logits):
    return 1 / (1 + np.exp(logits[0, :, 0].astype(np.float64) - logits[0, :, 1]))


def mel_logits(model, samples):
    """One run over the whole recording."""
    return session(model).run(None, {"features": log_mel(samples)})[0]


def silero(model, samples, rate=RATE):
    """As the makers' own wrapper runs it."""
    runner = session(model)
    chunk, context = rate * 32 // 1000, rate * 4 // 1000
    padded = np.pad(samples, (context, -len(samples) % chunk))
    rows = np.lib.stride_tricks.sliding_window_view(padded, context + chunk)[::chunk].copy()
    state = np.zeros((2, 1, 128), np.float32)
    if runner.get_inputs()[1].name == "h":
        return runner.run(None, {"input": rows, "h": state[:1], "c": state[1:]})[0]
    found = []
    for row in rows:
        output, state = runner.run(None, {"input": row[None], "state": state, "sr": np.array(rate)})
        found.append(output.item())
    return np.array(found)

"""The denoising engines written plainly in NumPy, on whole recordings at 48 kHz."""

import tarfile

import numpy as np
import onnxruntime
from scipy.ndimage import minimum_filter1d
from scipy.signal import lfilter
from scipy.special import erf

HOP, SIZE = 480, 960
ROOT_HANN = np.sin(np.pi * np.arange(SIZE) / SIZE)
VORBIS = np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(SIZE) + 0.5) / SIZE) ** 2)
BANDS = np.array([2] * 13 + [5, 5, 7, 7, 8, 10, 12, 13, 15, 18, 20, 24, 28, 31, 37, 42, 50, 56, 67])
ERF_TABLE = np.clip(np.rint(128 * erf((np.arange(256) - 128) / 32)) + 128, 0, 255).astype(np.uint8)


def analyse(samples, window, extra_hops):
    hops = -(-len(samples) // HOP) + extra_hops
    padded = np.pad(samples, (HOP, hops * HOP - len(samples)))
    return np.fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, SIZE)[::HOP] * window)


def synthesise(spectra, window, length):
    frames = np.fft.irfft(spectra) * window
    return (frames[:-1, HOP:] + frames[1:, :HOP]).ravel()[:length]


def running_mean(values, first, keep):
    return lfilter([1 - keep], [1, -keep], values, axis=0, zi=keep * first[None])[0]


def mask_features(spectra):
    power = np.abs(spectra) ** 2
    noise = np.maximum(power[0], 1e-12)
    smoothed = running_mean(power, noise, 0.8)
    least = minimum_filter1d(smoothed, 100, axis=0, origin=49, mode="nearest")
    features = np.empty_like(power)
    for t, frame in enumerate(power):
        pace = np.where(frame <= 3 * noise, 0.1, 0.005)
        noise = noise + pace * (np.maximum(1.5 * least[t], 1e-12) - noise)
        features[t] = np.log((frame + 1e-12) / (noise + 1e-12))
    return np.clip(np.rint(16 * features) + 128, 0, 255).astype(np.uint8)


def parse_afc1(data):
    """The weights, weight scales, biases and accumulator scales."""
    arrays = np.dtype("481i1, 481<f4, 481<i4, 481<f4")
    return tuple(np.frombuffer(data, arrays, offset=68)[0])


def mask_logits(afc1, features):
    """In exact arithmetic, where the product uses float32."""
    weights, _, biases, accumulator_scales = parse_afc1(afc1)
    accumulators = (features.astype(np.int64) - 128) * weights + biases
    steps = accumulators * accumulator_scales.astype(np.float64) * 32
    return np.clip(np.rint(steps) + 128, 0, 255).astype(np.uint8)


def mask(afc1, samples):
    spectra = analyse(samples, ROOT_HANN, 1)
    gains = np.maximum(ERF_TABLE[mask_logits(afc1, mask_features(spectra))] / 256, 0.05)
    return synthesise(spectra * gains, ROOT_HANN, len(samples))


class DeepFilterNet:
    """The makers' three graphs in ONNX Runtime, each run once over the whole sequence."""

    def __init__(self, archive):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        with tarfile.open(archive) as tar:
            self.parts = [
                onnxruntime.InferenceSession(
                    tar.extractfile(f"tmp/export/{name}.onnx").read(), options
                )
                for name in ("enc", "erb_dec", "df_dec")
            ]

    def network(self, levels, units):
        values = {
            "feat_erb": levels[None, None].astype(np.float32),
            "feat_spec": np.stack([units.real, units.imag])[None].astype(np.float32),
        }
        for part in self.parts:
            outputs = part.run(None, {port.name: values[port.name] for port in part.get_inputs()})
            values.update(zip([port.name for port in part.get_outputs()], outputs, strict=True))
        return values["m"][0, 0], values["coefs"][0, ..., ::2] + 1j * values["coefs"][0, ..., 1::2]

    def __call__(self, samples, keep=0.99, bands=BANDS):
        """With no control of the level."""
        spectra = analyse(samples, VORBIS, 3) / SIZE
        power = np.add.reduceat(np.abs(spectra) ** 2, np.cumsum(bands) - bands, axis=1) / bands
        levels = 10 * np.log10(power + 1e-10)
        levels = (levels - running_mean(levels, np.linspace(-60, -90, 32), keep)) / 40
        low = spectra[:, :96]
        units = low / np.sqrt(running_mean(np.abs(low), np.linspace(1e-3, 1e-4, 96), keep))
        gains, filters = self.network(levels[2:], units[2:])
        enhanced = spectra[:-2] * np.repeat(gains, bands, axis=1)
        taps = np.lib.stride_tricks.sliding_window_view(np.pad(low, ((2, 0), (0, 0))), 5, axis=0)
        enhanced[:, :96] = (taps * filters).sum(axis=2)
        return synthesise(enhanced * SIZE, VORBIS, len(samples))


def decibels(sound, other):
    return 10 * np.log10(np.sum(sound**2.0) / np.sum(other**2.0))


def si_sdr(clean, estimate):
    clean, estimate = clean - clean.mean(), estimate - estimate.mean()
    target = clean * (clean @ estimate) / (clean @ clean)
    return decibels(target, estimate - target)

"""Silero in strict mode: a few steps on the simulator, and long runs on the model."""

import functools

import numpy as np
import pytest

from vad import reference
from vad.reference import RATE, SILEROS

USUAL = SILEROS[0], RATE
OTHERS = [*((name, RATE) for name in SILEROS[1:]), (SILEROS[0], 8000), (SILEROS[1], 8000)]
VARIANTS = [USUAL, *(pytest.param(*other, marks=pytest.mark.slow) for other in OTHERS)]


def at_rate(samples, rate):
    spectrum = np.fft.rfft(samples)
    return np.fft.irfft(spectrum, len(samples) * rate // RATE) * rate / RATE


@pytest.fixture(scope="module")
def recordings(data):
    """End to end, and a whole number of steps."""
    samples = np.concatenate([reference.read(p) for p in sorted(data("audio/vad").glob("*.flac"))])
    return samples[: len(samples) // 512 * 512]


@pytest.fixture(scope="module")
def package_of(wavenn, sdk, data, tmp_path_factory):
    @functools.cache
    def make(name, rate):
        package = tmp_path_factory.mktemp("silero") / "package"
        flags = ["--task", "vad", "--mode", "strict", "--qualify", data(reference.SPEECH)]
        flags += ["--shape", "input=1x288"] if rate == 8000 else []
        wavenn("compile", data(f"models/{name}.onnx"), "-o", package, *flags)
        return package

    return make


@pytest.fixture
def detect(wavenn, tmp_path):
    def call(samples, rate, package, mode, env=None):
        audio = reference.write(tmp_path / "in.wav", at_rate(samples, rate), rate)
        flags = ["--model", package, "--mode", mode, "--outputs", tmp_path / "out.npz", "--force"]
        evidence = wavenn.json("vad", audio, *flags, env=env)["evidence"]
        if mode == "strict":
            assert (evidence["provider"], evidence["cpu_sessions"]) == ("npu", 0)
            assert evidence["native_dispatches"] == evidence["runs"]
            assert evidence["states_on_device"]
        return np.load(tmp_path / "out.npz")["speech_probability"]

    return call


@pytest.fixture
def errors(detect, package_of, on_model):
    """Holds the decisions to the CPU's, and gives each step's difference of the probabilities."""

    def call(samples, name, rate):
        package = package_of(name, rate)
        expected = detect(samples, rate, package, "cpu")
        found = detect(samples, rate, package, "strict", on_model(package))
        same, error = np.mean((found > 0.5) == (expected > 0.5)), abs(found - expected)
        print(f"{len(found)} steps, {same:.2%} equal, error {error.mean():.5f} ({error.max():.3f})")
        assert len(found) >= 2000 and 0.05 < np.mean(expected > 0.5) < 0.95
        assert same >= 0.995
        return error

    return call


@pytest.mark.parametrize(("name", "rate"), VARIANTS)
def test_the_model_gives_the_simulator_s_bits(detect, package_of, on_model, recordings, name, rate):
    package, samples = package_of(name, rate), recordings[5500 : 5500 + 8 * 512]
    expected = detect(samples, rate, package, "strict")
    assert np.ptp(expected) > 0.2
    np.testing.assert_array_equal(
        detect(samples, rate, package, "strict", on_model(package)), expected
    )


@pytest.mark.parametrize(("name", "rate"), VARIANTS)
def test_the_decisions_are_the_cpu_s(errors, recordings, name, rate):
    assert errors(recordings, name, rate).mean() < 0.005


@pytest.mark.slow
@pytest.mark.parametrize("decibels", [-30, -20, 20])
def test_at_other_levels(errors, recordings, decibels):
    assert errors(np.clip(recordings * 10 ** (decibels / 20), -1, 1), *USUAL).mean() < 0.005


@pytest.mark.slow
def test_the_error_does_not_grow(errors, recordings):
    """The same recordings come round again, with the state that the last round left."""
    rounds = errors(np.tile(recordings, 6), *USUAL).reshape(6, -1).mean(axis=1)
    print(rounds)
    assert rounds[3:].mean() < 1.5 * rounds[:3].mean() and rounds.max() < 0.005

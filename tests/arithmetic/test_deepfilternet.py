"""DeepFilterNet3 in strict mode: a few steps on the simulator, and long runs on the model."""

import numpy as np
import pytest
import soundfile

from denoise.test_denoise import decibels, si_sdr

RATE, HOP = 48000, 480


@pytest.fixture(scope="module")
def pairs(data):
    """The noisy and the clean samples of each, and their rate."""
    return [
        (soundfile.read(path)[0], *soundfile.read(data("audio/pairs/clean") / path.name))
        for path in sorted(data("audio/pairs/noisy").iterdir())
    ]


@pytest.fixture(scope="module")
def speech(pairs):
    return pairs[0][0][40000:]


@pytest.fixture(scope="module")
def package(wavenn, sdk, data, speech, tmp_path_factory):
    """Each step costs the simulator seconds, so the recording that qualifies it has one."""
    path = tmp_path_factory.mktemp("dfn") / "package"
    soundfile.write(path.with_name("step.wav"), speech[: 3 * HOP], RATE)
    flags = ["--task", "denoise", "--mode", "strict", "--qualify", path.with_name("step.wav")]
    wavenn("compile", data("models/DeepFilterNet3_onnx.tar.gz"), "-o", path, *flags)
    return path


@pytest.fixture
def denoise(wavenn, package, on_model, tmp_path):
    def call(samples, where, rate=RATE):
        soundfile.write(tmp_path / "in.wav", samples, rate, "FLOAT")
        command = ["denoise", tmp_path / "in.wav", tmp_path / "out.wav", "--force"]
        command += ["--model", package, "--mode", "cpu" if where == "cpu" else "strict"]
        done = wavenn.json(*command, env=on_model(package) if where == "model" else None)
        evidence = done["evidence"]
        if where != "cpu":
            assert (evidence["provider"], evidence["cpu_sessions"]) == ("npu", 0)
            assert evidence["native_dispatches"] == evidence["runs"]
            assert evidence["states_on_device"]
        return soundfile.read(tmp_path / "out.wav")[0]

    return call


@pytest.mark.parametrize("steps", [2, pytest.param(30, marks=pytest.mark.slow)])
def test_the_model_gives_the_simulator_s_bits(denoise, speech, steps):
    samples = speech[: HOP * steps]
    expected = denoise(samples, "simulator")
    assert expected.any()
    np.testing.assert_array_equal(denoise(samples, "model"), expected)


@pytest.mark.parametrize("count", [1, pytest.param(30, marks=pytest.mark.slow)])
def test_each_pair_is_as_clean_as_on_the_cpu(denoise, pairs, count):
    losses = [
        si_sdr(clean, denoise(noisy, "cpu", rate)) - si_sdr(clean, denoise(noisy, "model", rate))
        for noisy, clean, rate in pairs[:count]
    ]
    print(
        f"SI-SDR lost: mean {np.mean(losses):.4f} dB, from {min(losses):.4f} to {max(losses):.4f}"
    )
    assert len(losses) == count and np.abs(losses).max() <= 0.2


@pytest.mark.slow
def test_the_error_does_not_grow(denoise, pairs):
    """Six rounds of the same half minute, in one stream."""
    noisy, clean = (
        np.concatenate([pair[side] for pair in pairs if pair[2] == RATE])[: 30 * RATE]
        for side in range(2)
    )
    rounds = [denoise(np.tile(noisy, 6), where).reshape(6, -1) for where in ("cpu", "model")]
    ratios = [decibels(cpu, model - cpu) for cpu, model in zip(*rounds, strict=True)]
    losses = [si_sdr(clean, cpu) - si_sdr(clean, model) for cpu, model in zip(*rounds, strict=True)]
    print(f"signal to error {np.round(ratios, 1)} dB, SI-SDR lost {np.round(losses, 4)} dB")
    assert np.abs(losses).max() <= 0.2 and np.mean(ratios[3:]) > np.mean(ratios[:3]) - 3

"""Detectors and streams on the vendor's simulator, against FP32 batch runs."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from vad import checkpoints, reference
from vad.reference import MARBLENET, SILERO, SILEROS, WINDOW
from wavenn import VadStream

# Of MarbleNet's kind, and costs the simulator little.
SMALL = [(8, 1, 3, 2, 1, False, True), (8, 2, 3, 1, 1, True, True), (8, 1, 5, 1, 2, False, True)]


def assert_within_gate(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0.02, atol=0.02)


def assert_ran_on_npu(found):
    evidence = found.json["evidence"]
    assert (evidence["provider"], evidence["cpu_sessions"]) == ("npu", 0)


@pytest.fixture(scope="module")
def package_of(wavenn, sdk, speech, tmp_path_factory):
    """Compiles a model, and qualifies it on `samples` of speech."""

    def make(model, *flags, samples=8000):
        folder = tmp_path_factory.mktemp("compiled")
        audio = reference.write(folder / "speech.wav", speech[30000 : 30000 + samples])
        wavenn("compile", model, "-o", folder / "package", *flags, "--qualify", audio)
        return folder / "package"

    return make


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.nemo"
    return checkpoints.save(path, checkpoints.frame_config(SMALL), checkpoints.frame_state(SMALL))


@pytest.fixture(scope="module")
def small_steps(package_of, small):
    return package_of(small, "--task", "vad", "--shape", "features=1x80x16")


def test_four_windows_give_the_reference_decisions(package_of, detect, data, speech):
    package = package_of(data(MARBLENET), "--task", "vad", "--shape", "features=1x80x400")
    noise = np.random.default_rng(0).normal(0, 0.05, WINDOW).astype(np.float32)
    for samples in [speech[:WINDOW], 0 * noise, noise, speech[:WINDOW] + noise / 2]:
        expected = reference.probabilities(reference.mel_logits(data(MARBLENET), samples))
        found = detect(samples, package, "--window", "--mode", "strict")
        assert_ran_on_npu(found)
        assert found.json["evidence"]["native_dispatches"] == 1
        np.testing.assert_array_equal(found.speech, expected > 0.5)
        np.testing.assert_allclose(found.speech_probability, expected, rtol=0, atol=0.002)


@pytest.mark.parametrize(
    ("flags", "manner"),
    [
        (["--task", "vad", "--shape", "features=1x80x16"], "steps"),
        (["--task", "vad"], "masked windows"),
        (["--task", "vad", "--shape", "features=1x80x64"], "windows"),
    ],
)
def test_any_length_runs_in_strict_mode(package_of, detect, small, speech, flags, manner):
    package = package_of(small, *flags)
    for length in [100, 3000, 10100, 40000]:
        samples = speech[8000 : 8000 + length]
        found = detect(samples, package, "--mode", "strict")
        too_short = manner == "windows" and length < 10000
        assert found.json["runs_as"] == ("steps" if too_short else manner)
        assert ("derived_from_package_sha256" in found.json["evidence"]) == too_short
        assert_ran_on_npu(found)
        assert_within_gate(found.logits, detect(samples, small).logits)


def test_a_stream_compiles_the_twin_of_a_plain_window_once(
    package_of, detect, small, speech, build, monkeypatch, tmp_path
):
    monkeypatch.setenv("WAVENN_BUILD", str(build))
    package = package_of(small, "--shape", "features=1x80x64")
    manifest = json.loads((package / "manifest.json").read_text())
    scratch, twins = tmp_path / "scratch", set()
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with pytest.warns(match="compiled") as notices, VadStream(package, mode="strict") as stream:
        for length in [3000, 12000, 500]:
            samples = speech[8000 : 8000 + length]
            stream.reset()
            found = np.concatenate([stream.push(samples), stream.flush()])
            assert_within_gate(found, detect(samples, small).speech_probability)
            evidence = stream.evidence()
            both = [evidence, *evidence["other_sessions"]]
            twin, window = both if length < 10000 else reversed(both)
            assert twin["derived_from_package_sha256"] == manifest["seal"]
            assert "derived_from_package_sha256" not in window
            assert (twin["provider"], twin["cpu_sessions"]) == ("npu", 0)
            assert twin["model_sha256"] == window["model_sha256"]
            twins.add(twin["receipt_sha256"])
    assert len(twins) == len(notices) == 1 and twin["runs"] == 2 and not list(scratch.iterdir())


def test_a_short_recording_from_a_pipe_runs_in_strict_mode(wavenn, package_of, small, speech):
    command = [wavenn.path, "vad", "-", "-m", package_of(small, "--shape", "features=1x80x64")]
    command += ["--encoding", "f32le", "--mode", "strict", "--json"]
    done = subprocess.run(
        command, input=speech[8000:11000].tobytes(), capture_output=True, check=True
    )
    evidence = json.loads(done.stdout)["evidence"]
    assert evidence["provider"] == "npu" and evidence["derived_from_package_sha256"]


def test_a_window_too_short_to_slide_takes_a_long_recording(package_of, detect, small, speech):
    package = package_of(small, "--shape", "features=1x80x16", samples=40000)
    found = detect(speech[8000:30000], package, "--mode", "strict")
    assert_ran_on_npu(found)
    assert_within_gate(found.logits, detect(speech[8000:30000], small).logits)


def test_integers_hear_a_short_recording_as_if_silence_followed(
    package_of, detect, small, speech, tmp_path
):
    flags = ["--precision", "i16", "--calibrate", reference.write(tmp_path / "a.wav", speech)]
    package = package_of(small, "--task", "vad", "--shape", "features=1x80x64", *flags)
    for length in 1, 3000:
        samples = speech[8000 : 8000 + length]
        found = detect(samples, package, "--mode", "strict")
        added = found.json["evidence"]["silence_added_samples"]
        filled = detect(np.pad(samples, (0, added)), package, "--mode", "strict")
        assert found.json["evidence"]["native_dispatches"] == 1
        assert "silence" in found.stderr and "silence" not in filled.stderr
        np.testing.assert_array_equal(found.logits, filled.logits[:, : length // 320 + 1])


def test_a_plain_window_leaves_a_short_recording_to_the_cpu_aloud(
    package_of, detect, small, speech
):
    found = detect(speech[:3000], package_of(small, "--shape", "features=1x80x64"))
    assert "--task vad" in found.stderr
    assert found.json["evidence"]["provider"] == "cpu"
    np.testing.assert_array_equal(found.logits, detect(speech[:3000], small).logits)


@pytest.mark.parametrize(
    ("frames", "length"),
    [(64, 8000), *(pytest.param(n, 80000, marks=pytest.mark.slow) for n in [128, 400])],
)
def test_marblenet_streams_within_the_gate(package_of, detect, data, speech, frames, length):
    flags = ["--task", "vad", "--stream-axis", "features:2", "--shape", f"features=1x80x{frames}"]
    samples = speech[:length]
    found = detect(samples, package_of(data(MARBLENET), *flags), "--mode", "strict")
    assert_ran_on_npu(found)
    assert_within_gate(found.logits, reference.mel_logits(data(MARBLENET), samples))


@pytest.mark.slow
@pytest.mark.parametrize("model", [SILERO, MARBLENET])
def test_any_chunking_is_within_the_gate(package_of, data, speech, build, monkeypatch, model):
    """Silero multiplies activations, which the NPU cannot, so it runs in hybrid mode."""
    monkeypatch.setenv("WAVENN_BUILD", str(build))
    samples = speech[5500:10500]
    if model == SILERO:
        mode, expected = "hybrid", reference.silero(data(model), samples)
    else:
        mode, expected = (
            "strict",
            reference.probabilities(reference.mel_logits(data(model), samples)),
        )
    assert np.ptp(expected) > 0.2
    random = np.sort(np.random.default_rng(0).integers(0, len(samples), 9))
    with VadStream(package_of(data(model), "--task", "vad"), mode=mode) as stream:
        for cuts in [*(range(size, len(samples), size) for size in [1, 160, 512, 4000]), random]:
            stream.reset()
            found = [stream.push(chunk) for chunk in np.split(samples, cuts)]
            assert_within_gate(np.concatenate([*found, stream.flush()]), expected)
        evidence = stream.evidence()
    assert evidence["native_dispatches"] >= evidence["runs"] > 0


@pytest.mark.parametrize(
    ("name", "length"),
    [("silero_vad", 4000), *(pytest.param(n, 48000, marks=pytest.mark.slow) for n in SILEROS)],
)
def test_silero_streams_within_the_gate(package_of, detect, data, speech, name, length):
    model, samples = data(f"models/{name}.onnx"), speech[5500 : 5500 + length]
    found = detect(samples, package_of(model, "--task", "vad"))
    assert found.json["evidence"]["fallback_reason"] is None
    assert_within_gate(found.speech_probability, reference.silero(model, samples))


@pytest.mark.parametrize("mode", ["hybrid", "strict"])
def test_a_stream_outlives_its_worker_only_in_hybrid_mode(
    wavenn, small_steps, small, detect, speech, tmp_path, mode
):
    """The first event shows that the NPU has run, and then the worker is killed."""
    outputs, evidence = tmp_path / "live.npz", tmp_path / "evidence.json"
    command = [wavenn.path, "vad", "-", "-m", small_steps, "--encoding", "f32le", "--mode", mode]
    command += ["--format", "jsonl", "--onset", "0", "--outputs", outputs, "--evidence", evidence]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as live:
        live.stdin.write(speech[:8000].tobytes())
        assert json.loads(live.stdout.readline())["event"] == "start"
        [worker] = Path(f"/proc/{live.pid}/task/{live.pid}/children").read_text().split()
        os.kill(int(worker), signal.SIGKILL)
        notices = live.communicate(speech[8000:20000].tobytes())[1]
    if mode == "strict":
        assert live.returncode == 22 and not outputs.exists()
        return
    assert live.returncode == 0 and b"CPU" in notices
    assert json.loads(evidence.read_text())["provider"] == "npu+cpu"
    assert_within_gate(np.load(outputs)["logits"], detect(speech[:20000], small).logits)

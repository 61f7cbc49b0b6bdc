"""The real models on the CPU, against ONNX Runtime's batch run and against labels."""

import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from scipy.signal import resample_poly

from vad import reference
from vad.reference import MARBLENET, SILERO, SILEROS


@pytest.mark.parametrize("length", [1, 100, 319, 320, 5000, 63840, 150001])
def test_marblenet_equals_the_batch_run(detect, data, speech, length):
    samples = speech[8000 : 8000 + length]
    logits = reference.mel_logits(data(MARBLENET), samples)
    found = detect(samples, data(MARBLENET))
    assert found.logits.shape == logits.shape
    np.testing.assert_allclose(found.speech_probability, reference.probabilities(logits), atol=1e-4)
    np.testing.assert_allclose(found.frame_seconds, 0.02 * np.arange(logits.shape[1]))
    assert found.json["look_ahead_seconds"] == 1.45


def test_marblenet_in_live_steps_equals_the_batch_run(detect, data, speech):
    expected = reference.probabilities(reference.mel_logits(data(MARBLENET), speech))
    pipe = {"input": speech.tobytes(), "text": False}
    found = detect("-", data(MARBLENET), "--encoding", "f32le", **pipe)
    np.testing.assert_allclose(found.speech_probability, expected, atol=1e-4)
    assert b"looks 1.45 s ahead" in found.stderr


@pytest.mark.parametrize("name", SILEROS)
def test_each_silero_equals_its_makers_loop(detect, data, speech, name):
    model = data(f"models/{name}.onnx")
    found = detect(speech, model, *reference.NO_RULES)
    np.testing.assert_allclose(found.speech_probability, reference.silero(model, speech), atol=1e-4)
    np.testing.assert_array_equal(found.speech, found.speech_probability > 0.5)


@pytest.mark.parametrize("name", SILEROS)
def test_telephone_audio_stays_at_8_khz_where_the_model_has_that(
    detect, data, speech, tmp_path, name
):
    model = data(f"models/{name}.onnx")
    narrow = resample_poly(speech, 1, 2).astype(np.float32)
    found = detect(reference.write(tmp_path / "narrow.wav", narrow, 8000), model)
    assert found.json["model_rate"] == (16000 if "16k" in name else 8000)
    if "16k" not in name:
        expected = reference.silero(model, narrow, 8000)
        np.testing.assert_allclose(found.speech_probability, expected, atol=1e-4)


@pytest.mark.parametrize(("flags", "model"), [([], SILERO), (["-m", "marblenet"], MARBLENET)])
def test_fetched_models_need_no_path(wavenn, data, flags, model):
    folder = {"WAVENN_MODELS": data("models")}
    result = wavenn.json("vad", data(reference.SPEECH), *flags, env=folder)
    assert Path(result["model"]) == data(model)


@pytest.mark.parametrize(("model", "baseline"), [(MARBLENET, 0.860), (SILERO, 0.957)])
def test_roc_auc_meets_the_baseline(wavenn, data, model, baseline):
    folder = data("audio/vad")
    recordings = sorted(folder.glob("*.flac"))
    result = wavenn.json("vad", *recordings, "--model", data(model), "--labels", folder)
    assert len(result["recordings"]) == 15
    assert result["roc_auc"] == pytest.approx(baseline, abs=0.002)


def test_the_default_rules_find_about_the_labelled_segments(wavenn, data):
    folder = data("audio/vad")
    result = wavenn.json("vad", *folder.glob("*.flac"), "-m", data(SILERO), "--labels", folder)
    found = [s["end"] - s["start"] for each in result["recordings"] for s in each["segments"]]
    assert 55 <= len(found) <= 65 and sorted(found)[2] >= 0.25
    assert result["recall"] > 0.94 and result["precision"] > 0.92


def old_silero(path, width):
    """It has the ports of version 4, and gives the mean of a chunk's first and last samples."""
    text = f"""<ir_version: 8, opset_import: ["": 16]>
    old (float[1,{width}] x, float[2,1,64] h, float[2,1,64] c)
        => (float[1,1] p, float[2,1,64] hn, float[2,1,64] cn) <int64[2] ends = {{0, -1}}> {{
        picked = Gather<axis = 1>(x, ends)
        p = ReduceMean<axes = [1]>(picked)
        hn = Neg(h)
        cn = Neg(c)
    }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.mark.parametrize(("width", "chunk"), [("N", 512), (512, 512), (1536, 1536)])
def test_silero_4_gets_chunks_without_context(wavenn, detect, tmp_path, width, chunk):
    rows = np.random.default_rng(0).uniform(0, 0.9, (8, chunk)).astype(np.float32)
    model, package = old_silero(tmp_path / "old.onnx", width), tmp_path / "package"
    wavenn("import", model, "-o", package, "--task", "vad")
    for source in model, package:
        found = detect(rows.ravel(), source, "--mode", "cpu").speech_probability
        np.testing.assert_allclose(found, rows[:, [0, -1]].mean(axis=1), atol=1e-6)


def test_silero_4_with_the_width_of_version_5_is_refused(wavenn, data, tmp_path):
    model = old_silero(tmp_path / "old.onnx", 576)
    assert "multiple of 512" in wavenn("vad", data(reference.SPEECH), "-m", model, code=1).stderr


def peak_kilobytes(process):
    """0 once it has ended."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) if "VmHWM:" in status else 0


def test_a_long_file_is_not_loaded_whole(wavenn, data, speech, tmp_path):
    def peak(minutes):
        samples = np.resize(speech, minutes * 60 * reference.RATE)
        path = reference.write(tmp_path / "long.wav", samples, subtype="PCM_16")
        command = [wavenn.path, "vad", path, "--model", data(MARBLENET)]
        peaks = []
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peaks.append(peak_kilobytes(process))
                time.sleep(0.005)
        assert process.returncode == 0
        return max(peaks)

    # Nine minutes more are 17 MB in the file, and as much again as features.
    assert peak(10) - peak(1) < 2000


@pytest.mark.parametrize("model", [SILERO, MARBLENET])
@pytest.mark.parametrize("minutes", [6, pytest.param(600, marks=pytest.mark.slow)])
def test_memory_is_flat_over_a_long_stream(wavenn, data, speech, model, minutes):
    minute = (np.resize(speech, 60 * reference.RATE) * 32767).astype("<i2").tobytes()
    command = [wavenn.path, "vad", "-", "--model", data(model), "--format", "rttm"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, stdin=subprocess.PIPE, **quiet) as process:
        peaks = []
        for _ in range(minutes):
            process.stdin.write(minute)
            peaks.append(peak_kilobytes(process))
    assert process.returncode == 0
    assert peaks[-1] - peaks[0] <= 256  # The buffer of standard output fills once.

"""`wavenn vad`: what it reads, what it prints and writes, and what it refuses."""

import hashlib
import json
import select
import subprocess

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from vad import reference
from vad.reference import MARBLENET, SILERO, SPEECH, WINDOW

# Rate, channels and frames, as FFmpeg decodes them.
ODD_FILES = {
    "cpython_pluck-pcm16.aiff": (11025, 2, 3307),
    "cpython_pluck-pcm24.wav": (11025, 2, 3307),
    "ffmpeg_extensible_24bit_48k.wav": (48000, 1, 96000),
    "ffmpeg_stereo_44k1.wav": (44100, 2, 70560),
    "ffmpeg_streamed_16k.wav": (16000, 1, 80000),
    "ffmpeg_ulaw_8k.wav": (8000, 1, 40000),
    "mutagen_example.opus": (48000, 1, 545026),
    "pydub_test1.mp3": (32000, 2, 320303),
    "scipy_test-44100Hz-2ch-32bit-float-le.wav": (44100, 2, 441),
    "scipy_test-44100Hz-le-1ch-4bytes-rf64.wav": (44100, 1, 4410),
}


@pytest.fixture
def vad(wavenn, data):
    return lambda *arguments, **options: wavenn("vad", *arguments, "-m", data(SILERO), **options)


@pytest.fixture
def result(vad):
    return lambda *arguments, **options: json.loads(vad(*arguments, "--json", **options).stdout)


@pytest.fixture
def stereo(speech, tmp_path):
    """Speech as a sound card gives it."""
    samples = resample_poly(speech[:80000], 441, 160)[:, None] * [0.9, 0.5]
    return reference.write(tmp_path / "stereo.wav", samples, 44100, "PCM_16")


def spans(result):
    return np.array([(segment["start"], segment["end"]) for segment in result["segments"]])


@pytest.mark.parametrize("name", ODD_FILES)
def test_audio_as_people_save_it_is_read_right(detect, data, name):
    rate, channels, frames = ODD_FILES[name]
    path = data(f"audio/odd/{name}")
    found = detect(path, data(SILERO), "--model-rate", 16000)
    assert (found.json["sample_rate"], found.json["channels"]) == (rate, channels)
    assert round(found.json["seconds"] * rate) == frames
    assert "truncated" not in found.stderr
    mono = soundfile.read(path, always_2d=True)[0].mean(axis=1)
    expected = reference.silero(data(SILERO), resample_poly(mono, 16000, rate).astype(np.float32))
    assert np.abs(found.speech_probability - expected).mean() < 0.02


def test_one_channel_can_be_chosen(result, speech, data, tmp_path):
    stereo = reference.write(tmp_path / "stereo.wav", np.stack([0 * speech, speech], 1))
    assert result(stereo, "--channel", 1)["segments"] == []
    assert result(stereo, "--channel", 2)["segments"] == result(data(SPEECH))["segments"]
    assert "no channel 3" in result(stereo, "--channel", 3, code=1)["error"]["message"]


@pytest.mark.parametrize("gains", [[1, -1], [1, -0.8], [0, 1, -1], [1, -1, -1, 1], [1, 1, -1]])
def test_channels_in_opposite_phase_do_not_cancel(result, speech, tmp_path, gains):
    def heard(weights):
        return result(reference.write(tmp_path / "a.wav", speech[:, None] * weights + 0.02))

    np.testing.assert_allclose(spans(heard(gains)), spans(heard(np.abs(gains))), atol=0.04)


def test_bad_audio_is_refused_with_its_cause_and_class(vad, speech, data, tmp_path):
    (tmp_path / "nothing.wav").touch()
    (tmp_path / "text.wav").write_text("no audio at all, only words\n")
    (tmp_path / "header.wav").write_bytes(
        reference.write(tmp_path / "a.wav", speech).read_bytes()[:30]
    )
    whole = data(SPEECH).read_bytes()
    (tmp_path / "holed.flac").write_bytes(whole[:50000] + whole[50100:])
    reference.write(tmp_path / "empty.wav", speech[:0])
    reference.write(tmp_path / "nan.wav", np.insert(speech, 8000, np.nan))
    for name, words, kind in [
        ("nothing.wav", "is empty", "audio-contract"),
        ("empty.wav", "is empty", "audio-contract"),
        ("text.wav", "is not audio", "audio-contract"),
        ("header.wav", "truncated", "audio-contract"),
        ("holed.flac", "damaged", "continuity"),
        ("nan.wav", "sample 8000 (at 0.500 s) is NaN", "numeric"),
    ]:
        outputs = ["--outputs", tmp_path / "out.npz", "--speech-out", tmp_path / "out.wav"]
        done = vad(tmp_path / name, *outputs, code=1)
        assert name in done.stderr and words in done.stderr and kind in done.stderr
        assert not list(tmp_path.glob("out.*")) and not list(tmp_path.glob(".*"))


def test_flawed_audio_gives_a_result_and_a_notice(detect, data, speech, tmp_path):
    clipped = detect(np.clip(30 * speech, -1, 1), data(SILERO))
    assert "is clipped" in clipped.stderr and "[numeric]" in clipped.stderr
    whole = reference.write(tmp_path / "whole.wav", speech, subtype="PCM_16").read_bytes()
    (tmp_path / "cut.wav").write_bytes(whole[: 44 + 64001])
    cut = detect(tmp_path / "cut.wav", data(SILERO))
    assert "is truncated: it ends at 2.000 s" in cut.stderr and "[continuity]" in cut.stderr
    assert cut.speech.any()
    assert len(detect(speech[:1], data(SILERO)).speech) == 1


def test_every_format_gives_the_same_segments(vad, result, data):
    path = data(SPEECH)
    expected = spans(result(path))
    assert len(expected) > 2

    def rows(name):
        return [line.split() for line in vad(path, "--format", name).stdout.splitlines()]

    events = [json.loads(line) for line in vad(path, "--format", "jsonl").stdout.splitlines()]
    assert [event["event"] for event in events] == ["start", "end"] * len(expected)
    for found in [
        [(event["start"], event["end"]) for event in events[1::2]],
        [(float(row[3]), float(row[3]) + float(row[4])) for row in rows("rttm")],
        [(float(row[0]), float(row[1])) for row in rows("audacity")],
        [(float(row[1]), float(row[3])) for row in rows("text") if row[0] == "speech"],
    ]:
        np.testing.assert_allclose(found, expected, atol=1.1e-3)
    assert "█" in vad(path).stdout


def test_rules_shape_the_segments(result, data):
    def ruled(*flags):
        return result(data(SPEECH), *reference.NO_RULES, *flags)

    plain = spans(ruled())
    padded = spans(ruled("--pad-before", 0.01, "--pad-after", 0.02))
    np.testing.assert_allclose(padded[:-1], plain[:-1] + [-0.01, 0.02])
    np.testing.assert_allclose(spans(ruled("--min-silence", 5)), [plain.flat[[0, -1]]])
    long_ones = plain[plain[:, 1] - plain[:, 0] >= 1]
    np.testing.assert_allclose(spans(ruled("--min-speech", 1)), long_ones)
    assert ruled("--offset", 0.1)["speech_seconds"] > ruled()["speech_seconds"]
    assert ruled("--onset", 0.9)["speech_seconds"] < ruled()["speech_seconds"]


@pytest.mark.parametrize(("onset", "offset"), [(0.5, 0.35), (0.8, 0.65), (0.1, 0.01)])
def test_the_default_rules_are_sileros(result, data, onset, offset):
    rules = ["--offset", offset, "--pad", 0.03, "--min-speech", 0.25, "--min-silence", 0.1]
    usual, spelled = (result(data(SPEECH), "--onset", onset, *flags) for flags in ([], rules))
    assert usual["segments"] == spelled["segments"]


@pytest.mark.parametrize("model", [SILERO, MARBLENET])
def test_the_speech_alone_keeps_its_samples(wavenn, data, stereo, tmp_path, model):
    path, out = stereo, tmp_path / "speech.wav"
    found = wavenn.json("vad", path, "-m", data(model), "--speech-out", out, "--pad", 0.05)
    original, rate = soundfile.read(path, dtype="int16")
    parts = [original[round(start * rate) : round(end * rate)] for start, end in spans(found)]
    np.testing.assert_array_equal(soundfile.read(out, dtype="int16")[0], np.concatenate(parts))


def test_events_come_while_the_stream_is_still_open(wavenn, result, data, speech):
    first = result(data(SPEECH))["segments"][0]
    pcm = (speech * 32768).astype("<i2")
    command = [wavenn.path, "vad", "-", "-m", data(SILERO), "--format", "jsonl"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as live:
        sent = 0
        for event, wait in [("start", 0.25), ("end", 0.1 + 0.03)]:
            due = round((first[event] + wait + 0.032 + 0.01) * reference.RATE)
            live.stdin.write(pcm[sent:due].tobytes())
            sent = due
            assert select.select([live.stdout], [], [], 60)[0]
            assert json.loads(live.stdout.readline())[event] == pytest.approx(first[event])
        live.communicate()
    assert live.returncode == 0


def test_a_pipe_may_carry_a_header_or_another_rate(result, stereo):
    expected = result(stereo)["segments"]
    assert expected
    assert result("-", input=stereo.read_bytes(), text=False)["segments"] == expected
    pcm = soundfile.read(stereo, dtype="int16")[0].tobytes()
    raw = result("-", "--rate", 44100, "--channels", 2, input=pcm, text=False)
    assert raw["segments"] == expected


def test_a_bad_recording_does_not_stop_the_others(result, data, tmp_path):
    paths = [data(SPEECH), tmp_path / "missing.wav", data("audio/vad/testset-audio-03.flac")]
    first, missing, last = result(*paths, "--outputs", tmp_path, code=1)["recordings"]
    assert "missing.wav" in missing["error"]
    assert first["segments"] == result(paths[0])["segments"]
    assert last["segments"] == result(paths[2])["segments"]
    assert len(list(tmp_path.glob("testset-audio-0[13].npz"))) == 2


def test_a_recording_without_labels_does_not_stop_the_others(result, data, tmp_path):
    (tmp_path / "testset-audio-03.tsv").write_text("1.0\t2.0\n")
    paths = [data(SPEECH), data("audio/vad/testset-audio-03.flac")]
    found = result(*paths, "--labels", tmp_path, code=1)
    unlabelled, labelled = found["recordings"]
    assert f"has no {paths[0].stem}.tsv" in unlabelled["error"]
    assert found["roc_auc"] == labelled["roc_auc"] > 0


def test_outputs_are_kept_unless_forced(vad, data, tmp_path):
    out = tmp_path / "out.npz"
    out.write_text("mine")
    assert "--force" in vad(data(SPEECH), "--outputs", out, code=1).stderr
    assert out.read_text() == "mine"


def test_the_window_is_exactly_its_samples(detect, data, speech):
    found = detect(data(SPEECH), data(MARBLENET), "--window", "--offset-samples", 70000)
    logits = reference.mel_logits(data(MARBLENET), speech[70000 : 70000 + WINDOW])
    assert found.logits.shape == (1, 200, 2)
    np.testing.assert_allclose(found.logits, logits, atol=1e-3)
    evidence = found.json["evidence"]
    assert evidence["audio_sha256"] == hashlib.sha256(data(SPEECH).read_bytes()).hexdigest()
    assert evidence["offset_samples"] == 70000
    cut = detect(speech[70000 : 70000 + WINDOW], data(MARBLENET), "--window")
    other = detect(data(SPEECH), data(MARBLENET), "--window", "--offset-samples", 70001)
    assert cut.json["evidence"]["features_sha256"] == evidence["features_sha256"]
    assert other.json["evidence"]["features_sha256"] != evidence["features_sha256"]


def test_the_window_neither_resamples_nor_pads(wavenn, data, speech):
    for path, model, offset, words in [
        ("audio/odd/ffmpeg_stereo_44k1.wav", MARBLENET, 0, "2 channels at 44100 Hz"),
        (SPEECH, MARBLENET, len(speech) - WINDOW + 1, "needs 63840 samples"),
        (SPEECH, SILERO, 0, "400 log-mel frames"),
    ]:
        flags = ["-m", data(model), "--window", "--offset-samples", offset]
        done = wavenn("vad", data(path), *flags, code=1)
        assert words in done.stderr and "audio-contract" in done.stderr


def test_other_models_and_strict_bare_ones_are_refused(wavenn, vad, data):
    image_model = data("models/squeezenet1.1_fp32.onnx")
    assert (
        "no voice activity model" in wavenn("vad", data(SPEECH), "-m", image_model, code=1).stderr
    )
    assert "strict" in vad(data(SPEECH), "--mode", "strict", code=1).stderr.lower()

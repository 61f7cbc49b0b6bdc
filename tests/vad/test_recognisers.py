"""Segments as a recogniser takes them: from C, Python and the command, as lines and as files."""

import csv
import io
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from vad import reference
from vad.reference import MARBLENET, SILERO, SPEECH
from wavenn import DenoiseStream, SpeechStream, WavennError

ROOT = Path(__file__).parents[2]


@pytest.fixture
def vad(wavenn, data):
    return lambda *arguments, **options: wavenn("vad", *arguments, "-m", data(SILERO), **options)


@pytest.fixture(scope="module")
def example(build, tmp_path_factory):
    program = tmp_path_factory.mktemp("example") / "stream_vad"
    flags = [f"-I{ROOT}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lwavenn", "-o", program]
    subprocess.run(["cc", ROOT / "examples/stream_vad.c", *flags], check=True)
    return program


def spans(printed):
    return [(segment["start"], segment["end"]) for segment in json.loads(printed)["segments"]]


def at_rate(speech, rate):
    return np.round(resample_poly(speech, rate, 16000) * 30000).astype("<i2")


def streamed(stream, samples, cuts):
    stream.reset()
    events = [event for chunk in np.split(samples, cuts) for event in stream.push(chunk)]
    return [event for event in events + stream.flush() if event.kind == "end"]


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
@pytest.mark.parametrize(("model", "most"), [(SILERO, None), (SILERO, 1.5), (MARBLENET, 1.5)])
def test_c_python_and_the_command_give_the_same_segments(
    wavenn, example, data, speech, tmp_path, rate, model, most
):
    samples = at_rate(speech[:100000], rate)
    path = reference.write(tmp_path / "a.wav", samples, rate, "PCM_16")
    flags = ["-m", data(model), "--json", *(["--max-speech", most] if most else [])]
    expected = spans(wavenn("vad", path, *flags).stdout)
    assert len(expected) > 1
    piped = wavenn("vad", "-", "--rate", rate, *flags, input=samples.tobytes(), text=False)
    assert spans(piped.stdout) == expected
    random = np.sort(np.random.default_rng(rate).integers(0, len(samples), 100))
    with SpeechStream(data(model), sample_rate=rate, max_speech=most) as stream:
        whole = streamed(stream, samples, [])
        for cuts in random, np.repeat(range(rate, rate + 600), 2):
            assert streamed(stream, samples, cuts) == whole
    np.testing.assert_allclose([event[1:3] for event in whole], expected, rtol=0, atol=1e-8)
    if not most:
        heard = subprocess.check_output([example, data(model), str(rate)], input=samples.tobytes())
        assert heard.decode().split()[::2] == [f"{time:.3f}" for time in np.ravel(expected)]


def test_python_takes_the_commands_rules_and_gives_probabilities_too(detect, data, speech):
    found = detect(speech, data(SILERO), *reference.NO_RULES, "--pad-after", 0.01)
    rules = dict(offset=0.5, pad=0, pad_after=0.01, min_speech=0, min_silence=0)
    with SpeechStream(data(SILERO), **rules) as stream:
        events, probabilities = stream.push(speech), stream.probabilities
        events += stream.flush()
        probabilities = np.r_[probabilities, stream.probabilities]
    np.testing.assert_array_equal(probabilities, found.speech_probability)
    assert [event[1:3] for event in events[1::2]] == spans(json.dumps(found.json))


def test_python_names_what_is_wrong(data):
    for rate in 10, -16000, 10**6:
        with pytest.raises(WavennError, match=f"{rate} Hz"):
            SpeechStream(data(SILERO), sample_rate=rate)
    for rate in 2**32 + 16000, 44100.5, float("nan"):
        with pytest.raises(ValueError, match="whole number"):
            DenoiseStream(engine="mask", sample_rate=rate)
    with SpeechStream(data(SILERO), sample_rate=44100) as stream:
        with pytest.raises(WavennError, match="sample 1 .* is NaN"):
            stream.push([0, np.nan])
        assert stream.flush() == []
        with pytest.raises(WavennError, match="was flushed"):
            stream.push([])


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_denoise_stream_equals_the_command(wavenn, speech, rate):
    samples = (at_rate(speech[:20000], rate) / 32768).astype(np.float32)
    flags = ["--rate", rate, "--encoding", "f32le", "--engine", "mask"]
    piped = wavenn("denoise", "-", "-", *flags, input=samples.tobytes(), text=False).stdout
    with DenoiseStream(engine="mask", sample_rate=rate) as stream:
        assert np.r_[stream.push(samples), stream.flush()].tobytes() == piped


@pytest.mark.parametrize("dip", [1.1, 2.3, 3.2])
def test_a_long_segment_is_cut_where_it_is_quietest(vad, speech, tmp_path, dip):
    talk = np.resize(speech[8000:18000], 5 * 16000)
    talk[round((dip - 0.04) * 16000) : round((dip + 0.04) * 16000)] *= 0.01
    path = reference.write(tmp_path / "talk.wav", talk)
    rules = ["--json", "--onset", 0, "--max-speech"]
    [(start, cut), (resumed, end)] = spans(vad(path, *rules, 4).stdout)
    assert (start, end) == (0, 5) and cut == resumed == pytest.approx(dip, abs=0.032)
    assert spans(vad(path, *rules, 5).stdout) == [(0, 5)]
    assert "maximum" in vad(path, *rules, 0, code=2).stderr


@pytest.mark.parametrize(("rate", "most"), [(8000, 0.33335), (22050, 0.25), (44100, 0.101)])
def test_no_piece_is_even_a_sample_too_long(data, speech, rate, most):
    rules = dict(sample_rate=rate, min_speech=0, pad=2, max_speech=most)
    with SpeechStream(data(SILERO), **rules) as stream:
        pieces = streamed(stream, at_rate(np.r_[np.zeros(32000), speech[:16000]], rate), [])
    lengths = [piece.end_sample - piece.start_sample for piece in pieces]
    assert most * rate - 4 < max(lengths) <= most * rate
    assert sum(lengths) == 3 * rate - pieces[0].start_sample


@pytest.mark.parametrize("rules", [[], ["--max-speech", 1, "--min-silence", 0.5]])
def test_each_segments_file_has_its_own_samples(vad, speech, tmp_path, rules):
    samples = at_rate(speech, 44100)[:, None] // [1, 2]
    path = reference.write(tmp_path / "talk.wav", samples.astype("<i2"), 44100, "PCM_16")
    outputs = ["--segments-out", tmp_path / "new/cut", "--speech-out", tmp_path / "speech.wav"]
    found = json.loads(vad(path, *outputs, *rules, "--json").stdout)["segments"]
    names = [f"talk-{number + 1:04}.wav" for number in range(len(found))]
    assert sorted(os.listdir(tmp_path / "new/cut")) == names and len(names) > 2
    pieces = [samples[round(s["start"] * 44100) : round(s["end"] * 44100)] for s in found]
    for segment, piece in zip(found, pieces, strict=True):
        np.testing.assert_array_equal(soundfile.read(segment["path"], dtype="int16")[0], piece)
    joined = soundfile.read(tmp_path / "speech.wav", dtype="int16")[0]
    np.testing.assert_array_equal(joined, np.concatenate(pieces))


def test_older_segments_are_kept_unless_forced_and_inputs_always(vad, data, tmp_path):
    talk, cut = shutil.copy(data(SPEECH), tmp_path / "talk.flac"), tmp_path / "cut"
    vad(talk, "--segments-out", cut, "--max-speech", 1)
    (cut / "talk-0001.wav").unlink()
    (cut / "talk-notes.wav").write_text("mine")
    before = sorted(os.listdir(cut))
    assert "--force" in vad(talk, "--segments-out", cut, code=1).stderr
    both = vad(talk, cut / "talk-0003.wav", "--segments-out", cut, "--force", code=1)
    assert "is the input" in both.stderr
    speech = ["--speech-out", cut / "talk-0099.wav", "--force"]
    assert "could be a segment" in vad(talk, "--segments-out", cut, *speech, code=2).stderr
    assert sorted(os.listdir(cut)) == before
    vad(talk, "--segments-out", cut, "--force", "--min-silence", 9)
    assert sorted(os.listdir(cut)) == ["talk-0001.wav", "talk-notes.wav"]


def test_csv_and_srt_tell_the_segments_in_a_file_too(vad, data, speech, tmp_path):
    path = reference.write(tmp_path / "late.wav", np.r_[np.zeros(61 * 16000), speech])
    expected = spans(vad(path, "--json").stdout)
    printed = {name: vad(path, "--format", name).stdout for name in ("csv", "srt", "jsonl")}
    rows = csv.DictReader(io.StringIO(printed["csv"]))
    assert [(float(row["start"]), float(row["end"])) for row in rows] == expected
    clocks = [[f"00:01:{time - 60:06.3f}".replace(".", ",") for time in span] for span in expected]
    cues = [f"{i + 1}\n{start} --> {end}\nspeech\n\n" for i, (start, end) in enumerate(clocks)]
    assert printed["srt"] == "".join(cues)
    for name, text in printed.items():
        vad(path, "--list-out", tmp_path / f"list.{name}")
        assert (tmp_path / f"list.{name}").read_text() == text
    assert json.loads(vad(path, "--labels", tmp_path / "list.csv", "--json").stdout)["f1"] > 0.98


def test_names_in_csv_stay_text_and_stay_paths(vad, speech, tmp_path):
    names = ["=1+1.wav", "+a.wav", "-a.wav", "@a.wav", "\t=a.wav", "007", "1.5", 'a,"b";\n.wav']
    reference.write(tmp_path / "01.wav", speech[:24000])
    for name in names:
        (tmp_path / name).symlink_to("01.wav")

    def files(*operands):
        flags = ["--format", "csv", "--min-silence", "9", "--", *operands]
        done = subprocess.run([*command, *flags], cwd=tmp_path, capture_output=True, text=True)
        return [row["file"] for row in csv.DictReader(io.StringIO(done.stdout))]

    command = vad("01.wav", cwd=tmp_path).args
    assert files(*names) == ["01.wav", *(f"./{name}" for name in names[:-1]), names[-1]]


@pytest.mark.parametrize(("form", "lines"), [("csv", 2), ("srt", 4), ("jsonl", 2)])
def test_a_segment_and_its_file_come_as_it_ends(wavenn, data, speech, tmp_path, form, lines):
    command = [wavenn.path, "vad", "-", "-m", data(SILERO), "--format", form, "--max-speech", "1"]
    command += ["--encoding", "f32le", "--segments-out", tmp_path]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    with subprocess.Popen(command, **pipes) as live:
        live.stdin.write(speech[:28000].tobytes())
        for _ in range(lines):
            assert select.select([live.stdout], [], [], 60)[0] and live.stdout.readline()
        assert 0.25 < soundfile.info(tmp_path / "stdin-0001.wav").duration <= 1
        live.communicate()
    assert live.returncode == 0

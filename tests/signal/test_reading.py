"""Recordings as people save, join, pipe and cut them."""

import io
import select
import struct
import subprocess

import numpy as np
import pytest
import soundfile

RATE = 48000

# The name, FFmpeg's flags, and those that make it fit for a pipe.
FRAGMENTS = ["-movflags", "empty_moov+delay_moov", "-frag_duration", 500000]
PICTURE = ["-f", "lavfi", "-i", "color=s=64x64:r=5:d=6", "-c:v", "mpeg4"]
FORMATS = {
    "aac.m4a": ([], ["-f", "ipod", *FRAGMENTS]),
    "alac.m4a": (["-c:a", "alac"], ["-f", "ipod", *FRAGMENTS]),
    "video.mp4": (PICTURE, ["-f", "mp4", *FRAGMENTS]),
    "video.mov": (PICTURE, ["-f", "mov", *FRAGMENTS]),
    "opus.webm": ([], ["-f", "webm"]),
    "vorbis.mka": ([], ["-f", "matroska"]),
    "adts.aac": ([], ["-f", "adts"]),
    "wmav2.wma": ([], ["-f", "asf"]),
    "pcm.caf": ([], ["-f", "caf"]),
    "alac.caf": (["-c:a", "alac"], None),
    "ima.wav": (["-c:a", "adpcm_ima_wav"], ["-f", "wav"]),
    "ms.wav": (["-c:a", "adpcm_ms"], ["-f", "wav"]),
    "mp3.wav": (["-c:a", "libmp3lame"], ["-f", "wav"]),
    "pcm.wav": ([], ["-f", "wav"]),
    "rf64.wav": (["-rf64", "always"], ["-f", "wav"]),
    "pcm.aiff": ([], ["-f", "aiff"]),
    "pcm.au": ([], ["-f", "au"]),
    "pcm.w64": ([], ["-f", "w64"]),
    "lossless.flac": ([], ["-f", "flac"]),
    "vorbis.ogg": ([], ["-f", "ogg"]),
    "opus.opus": ([], ["-f", "opus"]),
    "tagged.mp3": ([], ["-f", "mp3"]),
    "bare.mp3": (["-q:a", 4, "-id3v2_version", 0, "-write_xing", 0], ["-f", "mp3"]),
    "dolby.ac3": ([], ["-f", "ac3"]),
    "broadcast.ts": ([], ["-f", "mpegts"]),
}


def spans(heard):
    return [(segment["start"], segment["end"]) for segment in heard.segments]


def wav(samples, subtype="PCM_16", container="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format=container)
    return file.getvalue()


@pytest.fixture
def both_ways(hear, tmp_path):
    """Hears bytes from a file and from a pipe."""

    def call(content, name="recording", **options):
        (tmp_path / name).write_bytes(content)
        return [hear(tmp_path / name, **options), hear(content, **options)]

    return call


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_speech(hear, both_ways, ffmpeg, talk, tmp_path, name):
    flags, streaming = FORMATS[name]
    expected = hear(wav(talk))
    assert len(expected.segments) > 1
    results = [hear(ffmpeg.save(tmp_path / name, talk, RATE, *flags))]
    if streaming:
        results += both_ways(ffmpeg.save("-", talk, RATE, *flags, *streaming))
    for heard in results:
        assert heard.stderr == ""
        assert heard.seconds == pytest.approx(6, abs=0.06)
        # A codec's delay moves the model's frames, and an edge by a few of them.
        np.testing.assert_allclose(spans(heard), spans(expected), atol=0.15)


@pytest.mark.parametrize("container", ["CAF", "AIFF", "AU", "W64"])
@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_a_finished_file_can_come_through_a_pipe(hear, both_ways, talk, container, subtype):
    expected = hear(wav(talk, subtype))
    for heard in both_ways(wav(talk, subtype, container)):
        assert (heard.seconds, spans(heard), heard.stderr) == (6, spans(expected), "")


@pytest.mark.parametrize("name", FORMATS)
def test_a_truncated_file_says_how_much_was_read(hear, ffmpeg, talk, tmp_path, name):
    front = ["-movflags", "faststart"] if name.endswith(("m4a", "mp4", "mov")) else []
    path = ffmpeg.save(tmp_path / name, talk, RATE, *FORMATS[name][0], *front)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 5])
    if name == "alac.caf":  # Its index comes last.
        assert "truncated" in hear(path, code=1).error["message"]
        return
    heard = hear(path)
    assert 1 < heard.seconds < 4
    if name not in ("bare.mp3", "dolby.ac3", "broadcast.ts"):  # These may end anywhere.
        assert "truncated" in heard.stderr and f"{heard.seconds:.3f} s" in heard.stderr


@pytest.mark.parametrize(
    "parts",
    [
        [["-f", "ogg"]] * 3,
        [["-f", "opus"], ["-f", "opus", "-ac", 2]],
        [["-f", "ogg"], ["-f", "opus"], ["-f", "ogg", "-ar", 16000]],
        [["-f", "oga"]] * 2,
        [["-f", "flac"]] * 2,
        [["-f", "wav"]] * 2,
        [["-f", "mp3"], ["-f", "mp3", "-ar", 22050]],
        [["-f", "adts"]] * 2,
    ],
    ids=str,
)
def test_joined_files_are_read_to_the_last(both_ways, ffmpeg, talk, tmp_path, parts):
    joined = b"".join(ffmpeg.save(tmp_path / "a", talk, RATE, *f).read_bytes() for f in parts)
    for heard in both_ways(joined):
        assert heard.seconds == pytest.approx(6 * len(parts), abs=0.15)
        assert spans(heard)[-1][1] > heard.seconds - 1


def test_joined_files_of_unlike_rates_are_refused(both_ways, ffmpeg, talk):
    for heard in both_ways(wav(talk) + ffmpeg.save("-", talk, 8000, "-f", "wav"), code=1):
        assert "at 6.000 s it goes from 48000 to 8000 Hz" in heard.error["message"]


@pytest.mark.parametrize("size", [0, 2000, 96001, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_wav_is_read_to_its_end_whatever_size_it_states(both_ways, talk, size):
    content = bytearray(wav(talk))
    struct.pack_into("<I", content, 4, min(size + 36, 0xFFFFFFFF))
    struct.pack_into("<I", content, 40, size)
    for heard in both_ways(bytes(content)):
        assert (heard.seconds, heard.stderr) == (6, "")


def test_an_adpcm_wav_with_a_stale_size_is_read_to_its_end(both_ways, talk):
    content = bytearray(wav(talk, "IMA_ADPCM"))
    struct.pack_into("<I", content, 4, 4000)
    struct.pack_into("<I", content, content.index(b"data") + 4, 2048)
    for heard in both_ways(bytes(content)):
        assert heard.seconds == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(
    "trailer", [b"LIST\4\0\0\0INFO", b"note\2\0\0\0hi", b"TAG" + b"x" * 125, bytes(300)], ids=len
)
@pytest.mark.parametrize("length", [48000, 48001])
def test_what_follows_the_samples_is_no_sound(both_ways, talk, trailer, length):
    content = bytearray(wav(talk[:length], "PCM_U8") + trailer)
    if trailer.startswith(b"note"):
        struct.pack_into("<I", content, 4, len(content) - 8)
    for heard in both_ways(bytes(content)):
        assert round(heard.seconds * RATE) == length


def test_a_radio_stream_may_start_inside_a_frame(hear, ffmpeg, talk, tmp_path):
    (tmp_path / "radio.raw").write_bytes(ffmpeg.save("-", talk, RATE, "-f", "mp3")[1000:])
    assert hear(tmp_path / "radio.raw").sample_rate == RATE


@pytest.mark.parametrize(
    "start", [b"\xff\xfb\x90\x00", b"\xff\xf1\x50\x80", b"\x0b\x77", b"G@\0\x10"]
)
def test_bare_samples_that_start_like_a_frame_are_bare_samples(hear, talk, start):
    samples = start + (talk * 32767).astype("<i2").tobytes()[len(start) :]
    assert hear(samples, "--rate", RATE).seconds == 6


def test_what_cannot_be_read_is_named(hear, ffmpeg, talk, tmp_path):
    def message(source):
        return hear(source, code=1).error["message"]

    index_last = ffmpeg.save(tmp_path / "a.m4a", np.tile(talk, 4), RATE).read_bytes()
    assert "cannot be streamed" in message(index_last)
    ffmpeg(*PICTURE, tmp_path / "mute.mp4")
    assert "no sound track" in message(tmp_path / "mute.mp4")
    (tmp_path / "list.m4a").write_text("ffconcat version 1.0\nfile a.m4a\n")
    assert "not one recording" in message(tmp_path / "list.m4a")
    damaged = bytearray(wav(talk, container="FLAC"))
    damaged[50000:50100] = bytes(100)
    assert "is damaged at" in message(bytes(damaged))


def test_further_sound_tracks_are_mentioned(hear, ffmpeg, talk, tmp_path):
    path = ffmpeg.save(tmp_path / "a.mka", talk, RATE, "-map", 0, "-map", 0)
    assert "2 sound tracks" in hear(path).stderr


def test_a_file_may_be_standard_input_and_have_any_name(hear, ffmpeg, talk, tmp_path):
    path = ffmpeg.save(tmp_path / "a.m4a", talk, RATE)
    with path.open("rb") as file:
        redirected = hear("-", stdin=file)
    path.rename(tmp_path / "concat:-i %d.m4a")
    assert hear("concat:-i %d.m4a", cwd=tmp_path).segments == redirected.segments != []


def test_wav_flac_and_bare_samples_need_no_ffmpeg(both_ways, hear, ffmpeg, talk):
    bare = {"env": {"PATH": "/nowhere"}}
    for content in wav(talk), wav(talk, container="FLAC"):
        assert [heard.seconds for heard in both_ways(content, **bare)] == [6, 6]
    assert hear(bytes(32000), **bare).seconds == 1
    for heard in both_ways(ffmpeg.save("-", talk, RATE, "-f", "mp3"), code=1, **bare):
        assert "install the package ffmpeg" in heard.error["message"]


@pytest.mark.parametrize("container", ["flac", "mp3", "ogg", "webm"])
def test_a_compressed_pipe_answers_before_it_ends(wavenn, data, ffmpeg, talk, container):
    model = data("models/silero_vad.onnx")
    command = [wavenn.path, "vad", "-", "-m", model, "--format", "jsonl"]
    content = ffmpeg.save("-", talk, RATE, "-f", container)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:
        live.stdin.write(content[: len(content) // 2])
        live.stdin.flush()
        assert select.select([live.stdout], [], [], 60)[0]
        live.communicate(content[len(content) // 2 :])
    assert live.returncode == 0

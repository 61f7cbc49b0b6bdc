"""Written recordings are whole, and keep what their inputs had."""

import resource
import struct
import subprocess

import numpy as np
import pytest
import soundfile

RATE = 48000
EXACT = ["wav", "flac", "aiff", "aif", "au", "caf", "w64", "mka", "mkv"]
GAPLESS = ["ogg", "oga", "opus", "mp3", "webm"]
# These end with a whole frame of their codec, and bare AAC starts with one too.
PADDED = {"m4a": 1024, "m4b": 1024, "mp4": 1024, "mov": 1024, "aac": 2048, "wma": 4096}
TAGS = {"title": "Tëst; = $(one)", "artist": "Someone", "comment": "Take 2"}
TAG_FLAGS = [word for name in TAGS for word in ("-metadata", f"{name}={TAGS[name]}")]


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


@pytest.fixture
def plain(talk, tmp_path):
    """It ends in the middle of a word."""
    soundfile.write(tmp_path / "in.wav", talk[:100003], RATE, "PCM_16")
    return tmp_path / "in.wav"


@pytest.mark.parametrize("ending", [*EXACT, *GAPLESS, *PADDED, "raw", "pcm"])
def test_every_format_is_written_whole(copy, ffmpeg, plain, tmp_path, ending):
    original, out = soundfile.read(plain, dtype="float32")[0], tmp_path / f"out.{ending}"
    copy(plain, out)
    if ending in ("raw", "pcm"):
        back = np.frombuffer(ffmpeg("-f", "s16le", "-i", out, "-f", "f32le", "-"), "<f4")
    else:
        back = ffmpeg.read(out)[:, 0]
    assert 0 <= len(back) - len(original) <= PADDED.get(ending, 0)
    back = back[1024 if ending == "aac" else 0 :][: len(original)]
    if ending not in [*GAPLESS, *PADDED]:
        np.testing.assert_array_equal(back, original)
    for part in slice(None), slice(-2000, None):
        assert np.corrcoef(back[part], original[part])[0, 1] > 0.95
    first = out.read_bytes()
    copy(plain, out)
    assert out.read_bytes() == first


@pytest.mark.parametrize("ending", [*EXACT, *GAPLESS, *PADDED, "raw"])
def test_a_full_disk_publishes_nothing(copy, ffmpeg, talk, tmp_path, ending):
    source = ffmpeg.save(tmp_path / "in.wav", talk[:RATE], RATE, *TAG_FLAGS)
    out = tmp_path / f"out.{ending}"
    copy(source, out)
    size = out.stat().st_size
    out.write_text("older")
    for room in 10, size // 2, size - 1:

        def limit(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        assert "File too large" in copy(source, out, preexec_fn=limit, code=1).stderr
        assert out.read_text() == "older"
        assert sorted(tmp_path.iterdir()) == [source, out]


@pytest.mark.parametrize("ending", ["wav", "flac", "aiff", "ogg", "opus", "mp3", "m4a", "webm"])
def test_silence_gives_a_file_with_no_speech(hear, tmp_path, ending):
    out = tmp_path / f"out.{ending}"
    hear(bytes(32000), "--speech-out", out)
    assert out.stat().st_size > 0
    assert hear(out, code=1).error["audio_class"] == "audio-contract"


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "IMA_ADPCM"])
def test_loud_telephone_audio_saturates(copy, tmp_path, subtype):
    square = np.sign(np.sin(np.arange(8000) * 0.1)) * 0.999
    soundfile.write(tmp_path / "in.wav", square, 8000, subtype)
    copy(tmp_path / "in.wav", tmp_path / "out.wav")
    before, after = (soundfile.read(tmp_path / name)[0][:8000] for name in ("in.wav", "out.wav"))
    assert soundfile.info(tmp_path / "out.wav").subtype == subtype
    assert (before * after)[np.abs(before) > 0.9].min() > 0.3


@pytest.mark.parametrize("source", ["wav", "flac", "aiff", "mp3", "ogg", "m4a"])
@pytest.mark.parametrize("target", ["wav", "flac", "mp3", "opus", "m4a"])
def test_tags_pass_between_formats(copy, ffmpeg, talk, tmp_path, source, target):
    author = ["-metadata", "author=Someone"] if source == "aiff" else []
    path = ffmpeg.save(tmp_path / f"in.{source}", talk[:9600], RATE, *TAG_FLAGS, *author)
    copy(path, tmp_path / f"out.{target}")
    assert ffmpeg.facts(tmp_path / f"out.{target}")["tags"].items() >= TAGS.items()


@pytest.mark.parametrize("ending", ["mp3", "ogg", "m4a", "mka"])
def test_a_tag_of_any_length_and_with_any_signs_is_kept(copy, ffmpeg, talk, tmp_path, ending):
    tags = {"title": "C:\\takes\\", "artist": "#1\n[CHAPTER]\n;a=b", "comment": "la" * 100_000}
    with soundfile.SoundFile(tmp_path / "in.flac", "w", RATE, 1) as file:
        file.title, file.artist, file.comment = tags.values()
        file.write(talk[:9600])
    copy(tmp_path / "in.flac", tmp_path / f"out.{ending}")
    assert ffmpeg.facts(tmp_path / f"out.{ending}")["tags"].items() >= tags.items()


@pytest.mark.parametrize(
    ("source", "rate", "flags", "target"),
    [("ogg", 96000, ["-q:a", 3], "ogg"), ("mp3", 8000, ["-b:a", "8k"], "wma")],
)
def test_a_bit_rate_that_cannot_be_kept_stops_nothing(
    copy, ffmpeg, talk, tmp_path, source, rate, flags, target
):
    path = ffmpeg.save(tmp_path / f"in.{source}", talk[:RATE], RATE, "-ar", rate, *flags)
    copy(path, tmp_path / f"out.{target}")
    assert len(ffmpeg.read(tmp_path / f"out.{target}")) == pytest.approx(rate, rel=0.15)


def test_a_broadcast_wav_keeps_its_time_and_its_chunks(copy, ffmpeg, talk, tmp_path):
    time = "5184000123"
    flags = ["-write_bext", 1, "-metadata", f"time_reference={time}"]
    path = ffmpeg.save(tmp_path / "in.wav", talk[:9600], RATE, *flags)
    scene = chunk(b"iXML", b"<SCENE>12</SCENE>")
    path.write_bytes(chunk(b"RIFF", path.read_bytes()[8:] + scene))
    for source, target in [("in.wav", "a.wav"), ("in.wav", "b.flac"), ("b.flac", "c.wav")]:
        copy(tmp_path / source, tmp_path / target)
        assert ffmpeg.facts(tmp_path / target)["tags"]["time_reference"] == time
        np.testing.assert_array_equal(ffmpeg.read(tmp_path / target), ffmpeg.read(path))
    assert scene in (tmp_path / "a.wav").read_bytes()


@pytest.mark.parametrize(
    ("source", "target", "layout"),
    [
        ("wav", "wav", "5.1(side)"),
        ("wav", "flac", "4.0"),
        ("flac", "wav", "2.1"),
        ("caf", "caf", "4.0"),
        ("wav", "aiff", "5.1(side)"),
        ("wav", "m4a", "5.1"),
        ("ogg", "opus", "5.1"),
    ],
)
def test_the_speakers_are_kept(copy, ffmpeg, tmp_path, source, target, layout):
    count = sum(map(int, layout[:3].split(".")))
    tones = "|".join(f"{0.1 * (channel + 1)}*sin(400*t)" for channel in range(count))
    path, out = tmp_path / f"in.{source}", tmp_path / f"out.{target}"
    ffmpeg("-f", "lavfi", "-i", f"aevalsrc={tones}:c={layout}:s={RATE}:d=0.5", path)
    copy(path, out)
    assert ffmpeg.facts(out)["channel_layout"] == layout
    np.testing.assert_allclose(ffmpeg.read(out).std(0), ffmpeg.read(path).std(0), rtol=0.15)


@pytest.mark.parametrize(
    ("ending", "flags"),
    [
        ("mp3", ["-b:a", "32k"]),
        ("mp3", ["-b:a", "256k"]),
        ("mp3", ["-q:a", 0]),
        ("ogg", ["-q:a", 0]),
        ("ogg", ["-q:a", 10]),
        ("ogg", ["-c:a", "libopus", "-b:a", "16k", "-ar", 16000]),
        ("opus", ["-b:a", "128k"]),
        ("webm", ["-c:a", "libvorbis"]),
        ("m4a", ["-b:a", "32k"]),
        ("m4a", ["-c:a", "alac", "-sample_fmt", "s16p"]),
        ("m4a", ["-c:a", "alac", "-sample_fmt", "s32p"]),
        ("caf", ["-c:a", "alac"]),
        ("mov", ["-c:a", "pcm_s24le"]),
        ("wav", ["-c:a", "adpcm_ms"]),
        ("wma", ["-b:a", "64k"]),
    ],
    ids=str,
)
def test_the_codec_and_about_the_bit_rate_are_kept(copy, ffmpeg, talk, tmp_path, ending, flags):
    path, out = ffmpeg.save(tmp_path / f"in.{ending}", talk, RATE, *flags), tmp_path / f"o.{ending}"
    copy(path, out)
    for fact in "codec_name", "sample_rate", "bits_per_raw_sample":
        assert ffmpeg.facts(out).get(fact) == ffmpeg.facts(path).get(fact)
    assert 0.7 < out.stat().st_size / path.stat().st_size < 1.4


@pytest.mark.parametrize("ending", ["mp4", "mkv", "mp3", "flac"])
def test_the_picture_is_kept(copy, ffmpeg, talk, tmp_path, ending):
    path, out = tmp_path / f"in.{ending}", tmp_path / f"out.{ending}"
    cover = ["-c:v", "png", "-disposition:v", "attached_pic"]
    picture = ["-f", "lavfi", "-i", f"testsrc=s=64x64:r=1:d={2 if ending[:2] == 'mk' else 1}"]
    codec = ["-c:v", "mpeg4"] if ending in ("mp4", "mkv") else cover
    ffmpeg.save(path, talk[:RATE], RATE, *picture, "-map", 0, "-map", 1, *codec)
    copy(path, out)
    before, after = (ffmpeg("-i", file, "-map", "0:v", "-f", "md5", "-") for file in (path, out))
    assert before == after


def test_what_a_codec_cannot_hold_is_refused_and_not_converted(copy, tmp_path):
    for rate, channels in (96000, 1), (48000, 3):
        soundfile.write(tmp_path / "in.wav", np.zeros((rate, channels)), rate)
        done = copy(tmp_path / "in.wav", tmp_path / "out.mp3", code=1)
        assert f"{channels} channel" in done.stderr and f"{rate} Hz" in done.stderr
        assert not (tmp_path / "out.mp3").exists()


def test_a_name_that_tells_no_format_is_refused(copy, plain, tmp_path):
    assert "end it with .wav" in copy(plain, tmp_path / "out.sound", code=2).stderr
    assert list(tmp_path.iterdir()) == [plain]


@pytest.mark.slow
def test_a_wav_past_4_gib_is_rf64(wavenn, data, ffmpeg, tmp_path):
    second, seconds, out = np.full(768000 * 64, 0.25, "<f4").tobytes(), 22, tmp_path / "out.wav"
    form = ["--rate", "768000", "--channels", "64", "--encoding", "f32le", "--channel", "1"]
    everything = ["--onset", "0", "--pad", "0.1", "--speech-out", out]
    command = [wavenn.path, "vad", "-", "-m", data("models/silero_vad.onnx"), *form, *everything]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        for _ in range(seconds):
            process.stdin.write(second)
    assert process.returncode == 0 and out.stat().st_size > 2**32
    assert ffmpeg.facts(out)["duration_ts"] == 768000 * seconds
    assert (soundfile.read(out, start=-3)[0] == 0.25).all()
    assert soundfile.info(out).format == "RF64"
    assert wavenn.json("vad", out, "-m", data("models/silero_vad.onnx"))["seconds"] == seconds
    out.unlink()

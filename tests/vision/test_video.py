"""Videos, pipes and cameras, through FFmpeg."""

import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from support.signals import ENDING, as_timeout_does, started
from vision.colours import assert_boxes, scene

FRAMES, RATE = 6, 10
LOSSLESS = ["-c:v", "png"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ffmpeg(*words, **options):
    command = ["ffmpeg", "-v", "error", *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def box_at(frame):
    return {0: (20 + 10 * frame, 40, 60 + 10 * frame, 90)}


def film(name, *flags, size=(192, 120), change=lambda picture: picture):
    """A red box that moves to the right."""
    pictures = [change(scene(box_at(frame), size)) for frame in range(FRAMES)]
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*pictures[0].size)]
    pixels = b"".join(picture.tobytes() for picture in pictures)
    ffmpeg(*raw, "-r", RATE, "-i", "-", *flags, f"file:{name}", input=pixels)
    return name


def frames_of(name, width=192, height=120, form="rgb24"):
    raw = ffmpeg("-i", f"file:{name}", "-f", "rawvideo", "-pix_fmt", form, "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, height, width, 1 if form == "gray" else 3)


def assert_film(entries, size=(192, 120)):
    assert [entry["frame"] for entry in entries] == list(range(FRAMES))
    for frame, entry in enumerate(entries):
        assert (entry["width"], entry["height"]) == size
        assert_boxes(entry, box_at(frame), slack=3)


@pytest.mark.parametrize("drawn", ["out.mp4", "out.webm", "out.avi"])
def test_every_frame_is_searched_and_drawn(wavenn, colour_detector, drawn):
    video = film("CLIP.MOV", *LOSSLESS, size=(191, 119))
    entries = wavenn.json("detect", video, *colour_detector, "--draw", drawn)["images"]
    assert_film(entries, (191, 119))
    assert [entry["time"] for entry in entries] == pytest.approx(np.arange(FRAMES) / RATE)
    greens = frames_of(drawn)[:, 70, :, 1]
    lefts = [box_at(frame)[0][0] for frame in range(FRAMES)]
    np.testing.assert_allclose((greens > 90).argmax(axis=1), lefts, atol=3)


def test_a_video_is_seen_as_a_player_shows_it(wavenn, colour_detector):
    film("lying.mov", *LOSSLESS, change=lambda picture: picture.rotate(-90, expand=True))
    with open("lying.mov", "r+b") as file:
        file.seek(file.read().index(b"tkhd") + 44)
        file.write(np.array([0, -1 << 16, 0, 1 << 16, 0, 0], ">i4").tobytes())
    film("narrow.mkv", "-vf", "scale=96:120,setsar=2", "-c:v", "ffv1")
    for name in ("lying.mov", "narrow.mkv"):
        assert_film(wavenn.json("detect", name, *colour_detector)["images"])


def test_a_pause_keeps_its_length(wavenn, colour_detector):
    film("a.mkv", "-vf", "setpts=PTS+gte(N\\,3)/TB", *LOSSLESS)
    entries = wavenn.json("detect", "a.mkv", *colour_detector, "--draw", "out.mkv")["images"]
    assert [entry["time"] for entry in entries] == pytest.approx([0, 0.1, 0.2, 1.3, 1.4, 1.5])
    assert len(frames_of("out.mkv")) == FRAMES + RATE


def test_a_time_lapse_gives_each_frame_once(wavenn, colour_detector):
    film("a.mov", "-vf", "setpts=50*PTS", "-r", "1/5", *LOSSLESS)
    entries = wavenn.json("detect", "a.mov", *colour_detector)["images"]
    assert [entry["time"] for entry in entries] == pytest.approx(5 * np.arange(len(entries)))
    assert len(entries) == len(frames_of("a.mov")) >= FRAMES


def test_a_stream_that_changes_its_size_keeps_the_first(wavenn, tmp_path, colour_detector):
    parts = [
        film(f"{width}.h264", "-vf", f"scale={width}:-2", "-pix_fmt", form)
        for width, form in ((192, "yuv420p"), (384, "yuv444p"))
    ]
    (tmp_path / "a.h264").write_bytes(b"".join((tmp_path / part).read_bytes() for part in parts))
    entries = wavenn.json("detect", "a.h264", *colour_detector)["images"]
    assert len(entries) == 2 * FRAMES
    for frame, entry in enumerate(entries):
        assert_boxes(entry, box_at(frame % FRAMES), slack=3)


def test_masks_of_a_video_are_exact(wavenn, colour_segmenter):
    video = film("a.mov", *LOSSLESS, size=(191, 119))
    entries = wavenn.json("segment", video, *colour_segmenter, "--masks", "masks")["images"]
    masks = frames_of("masks/a.mkv", 191, 119, "gray")
    assert [np.bincount(mask.ravel()).tolist() for mask in masks] == [
        [found["pixels"] for found in entry["classes"]] for entry in entries
    ]
    assert len(entries) == FRAMES


def test_names_are_no_options_or_protocols(wavenn, colour_detector):
    video = film("-i concat:a|b %03d 'x'.mov", *LOSSLESS)
    lines = wavenn("detect", *colour_detector, "--format=jsonl", "--draw=-o:%d", "--", video).stdout
    assert_film(list(map(json.loads, lines.splitlines())))
    assert len(frames_of(f"-o:%d/{video}")) == FRAMES


def test_a_bad_video_stops_no_other_file(wavenn, tmp_path, colour_detector):
    os.mkdir("in")
    film("in/d.mov", *LOSSLESS)
    scene(box_at(0)).save("in/e.png")
    (tmp_path / "in/a.mp4").write_text("no video")
    (tmp_path / "in/b.mp4").write_text("ffconcat version 1.0\nfile d.mov\n")
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", "in/c.mkv")
    result = wavenn.json("detect", "in", *colour_detector, "--draw", "out", code=1)
    text, playlist, sound, *frames, photo = result["images"]
    assert "a.mp4" in text["error"] and "b.mp4" in playlist["error"]
    assert "no video track" in sound["error"]
    assert_film(frames)
    assert_boxes(photo, box_at(0))
    assert sorted(os.listdir("out")) == ["d.mov", "e.png"]


def test_a_video_that_is_cut_short_gives_what_it_has(wavenn, colour_detector):
    os.truncate(film("a.mkv", "-c:v", "rawvideo", "-pix_fmt", "yuv420p"), 192 * 120 * 5)
    done = wavenn("detect", "a.mkv", *colour_detector, "--json")
    assert len(json.loads(done.stdout)["images"]) == 3 and "is damaged" in done.stderr


def test_without_ffmpeg_the_cause_is_named(wavenn, tmp_path, colour_detector):
    (tmp_path / "a.mp4").write_text("")
    done = wavenn("detect", "a.mp4", *colour_detector, code=1, env={"PATH": tmp_path})
    assert "install the package ffmpeg" in done.stderr


def test_a_pipe_is_read_to_its_end(wavenn, tmp_path, colour_detector):
    stream = (tmp_path / film("a.y4m", "-pix_fmt", "yuv444p")).read_bytes()
    done = wavenn("detect", "/dev/stdin", *colour_detector, "--json", input=stream, text=False)
    assert_film(json.loads(done.stdout)["images"])


@pytest.fixture
def camera(tmp_path):
    """An environment whose FFmpeg gives a moving picture at its own pace for any V4L2 device."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ffmpeg").write_text(f"""#!/bin/bash
words=()
while (($#)); do
    if [[ $1 == -f && $2 == v4l2 && $3 == -i ]]; then
        words+=(-re -f lavfi -i testsrc=size=192x120:rate=50) && shift 4
    else
        words+=("$1") && shift
    fi
done
exec {shutil.which("ffmpeg")} "${{words[@]}}"
""")
    (tmp_path / "bin/ffmpeg").chmod(0o755)
    return {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize("number", ENDING)
def test_a_signal_ends_a_camera_and_keeps_its_video(wavenn, colour_detector, camera, number):
    words = ["detect", "/dev/null", *colour_detector, "--format", "jsonl", "--draw", "out.mp4"]
    with started(wavenn.path, *words, env=camera, stdout=subprocess.PIPE) as process:
        for _ in range(3):
            assert json.loads(process.stdout.readline())["width"] == 192
        as_timeout_does(process, number)
        assert process.wait(20) == 0
    assert len(frames_of("out.mp4")) >= 3


def test_a_camera_does_not_fall_behind(wavenn, colour_detector, camera):
    words = ["detect", "/dev/null", *colour_detector, "--format", "jsonl"]
    with started(wavenn.path, *words, env=camera, stdout=subprocess.PIPE) as process:
        frames = [json.loads(process.stdout.readline())["frame"]]
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        process.send_signal(signal.SIGCONT)
        while frames[-1] < 40:
            frames.append(json.loads(process.stdout.readline())["frame"])
        process.terminate()
        assert process.wait(20) == 0
    assert len(frames) <= frames[-1]


def test_a_signal_leaves_nothing_of_a_files_video(wavenn, colour_detector):
    ffmpeg("-f", "lavfi", "-i", "color=red:size=32x32:duration=100", "-c:v", "mpeg4", "a.avi")
    words = ["detect", "a.avi", *colour_detector, "--format", "jsonl", "--draw", "out.mp4"]
    with started(wavenn.path, *words, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        as_timeout_does(process, signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    assert os.listdir() == ["a.avi"]

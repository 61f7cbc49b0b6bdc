"""A signal leaves no scratch folder, draft or child behind, and a live recording is kept."""

import fcntl
import os
import pty
import signal
from pathlib import Path
from subprocess import DEVNULL, PIPE

import numpy as np
import pytest
import soundfile

from device.adbd import wait_for
from session import samples
from support.signals import ENDING, as_timeout_does, started

PATIENCE = 120
SOUND = np.random.default_rng(0).normal(0, 3000, 48000).astype("<i2").tobytes()
each_signal = pytest.mark.parametrize("number", ENDING, ids=lambda number: number.name)


@pytest.fixture
def room(tmp_path):
    """For the outputs and as TMPDIR."""
    (tmp_path / "room").mkdir()
    return tmp_path / "room"


def await_draft(room):
    wait_for(lambda: list(room.glob(".wavenn-*/draft")), "the draft")


def feed(stream, data):
    stream.write(data)
    stream.flush()


@each_signal
@pytest.mark.parametrize("command", ["compile", "fetch"])
def test_a_busy_child_and_its_folder_go(wavenn, sdk, tmp_path, room, command, number):
    child, note = tmp_path / "curl", tmp_path / "pid"
    child.write_text(
        f"#!/bin/sh\ntrap '' INT TERM HUP\n[ $1 = resident ] && cd $2\nmkdir -p a/b && : >a/b/c\n"
        f"echo $$ >{note}.new && mv {note}.new {note}\nexec sleep 600\n"
    )
    child.chmod(0o755)
    env = {"TMPDIR": room, "WAVENN_WORKER": child, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    words = ["compile", samples.network(tmp_path / "m.onnx"), "-o", room / "pkg"]
    if command == "fetch":
        words, env["WAVENN_HOME"] = ["fetch", "dfn3", "--force"], room
    with started(wavenn.path, *words, env=env) as process:
        wait_for(note.exists, "the child")
        assert list(room.glob("wavenn-*/**/c"))
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
    assert os.listdir(room) == []
    assert not Path("/proc", note.read_text().strip()).exists()


@each_signal
def test_an_unfinished_file_goes_and_the_older_one_stays(wavenn, tmp_path, room, number):
    soundfile.write(tmp_path / "long.flac", np.zeros(3600 * 8000, np.int16), 8000)
    (room / "out.wav").write_text("older")
    words = ["denoise", tmp_path / "long.flac", room / "out.wav", "--engine", "mask", "--force"]
    with started(wavenn.path, *words) as process:
        await_draft(room)
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
    assert os.listdir(room) == ["out.wav"] and (room / "out.wav").read_text() == "older"


@pytest.fixture
def vad(wavenn, data, room):
    model = data("models/silero_vad.onnx")
    outputs = ["--speech-out", room, "--outputs", room]
    return [wavenn.path, "vad", "--model", model, *outputs]


@pytest.fixture
def speech(data):
    """Raw samples that end in the middle of a segment."""
    sound, _ = soundfile.read(data("audio/vad/testset-audio-01.flac"), 32000, dtype="int16")
    return sound.tobytes()


def test_a_closed_pipe_leaves_nothing(wavenn, vad, data, room):
    reading, writing = os.pipe()
    os.close(reading)
    options = {"stdout": writing, "stderr": PIPE, "env": {"TMPDIR": room}}
    with started(*vad, data("audio/vad/testset-audio-01.flac"), **options) as process:
        os.close(writing)
        assert process.communicate(timeout=PATIENCE)[1] == b""
        assert process.returncode == -signal.SIGPIPE
    assert os.listdir(room) == []


@each_signal
@pytest.mark.parametrize("recorder", ["stays", "ends", "writes a named pipe"])
def test_a_live_recording_is_kept_whole(wavenn, tmp_path, room, recorder, number):
    source = tmp_path / "pipe.raw" if "named" in recorder else "-"
    os.mkfifo(tmp_path / "pipe.raw")
    words = ["denoise", source, room / "out.wav", "--engine", "mask"]
    with started(wavenn.path, *words, stdin=PIPE) as process:
        with process.stdin if source == "-" else open(source, "wb") as stream:
            feed(stream, SOUND)
            await_draft(room)
            feed(stream, SOUND)
            as_timeout_does(process, number)
            if recorder == "ends":
                stream.close()
            assert process.wait(PATIENCE) == 0
    assert os.listdir(room) == ["out.wav"]
    assert soundfile.info(room / "out.wav").frames == len(SOUND)


def test_a_recorder_that_never_pauses_is_cut_off(wavenn, room):
    words = ["denoise", "-", room / "out.wav", "--engine", "mask"]
    with (
        started("cat", "/dev/zero", stdout=PIPE) as recorder,
        started(wavenn.path, *words, stdin=recorder.stdout) as process,
    ):
        await_draft(room)
        process.terminate()
        assert process.wait(PATIENCE) == 0
    assert soundfile.info(room / "out.wav").frames > 0


@pytest.mark.parametrize("opener", [os.pipe, pty.openpty], ids=["pipe", "terminal"])
def test_a_live_recording_outlasts_the_reader_of_its_segments(vad, speech, room, opener):
    ours, theirs = opener()
    with started(*vad, "-", stdin=PIPE, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        feed(process.stdin, speech[:32000])
        await_draft(room)
        process.send_signal(signal.SIGSTOP)
        feed(process.stdin, speech[32000:])
        os.close(ours)
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGCONT)
        assert process.wait(PATIENCE) == 0
    assert sorted(os.listdir(room)) == ["stdin.npz", "stdin.wav"]
    assert np.load(room / "stdin.npz")["frame_seconds"][-1] > 1.9
    assert soundfile.info(room / "stdin.wav").frames > 0


def test_a_batch_goes_no_further_than_its_live_recording(vad, data, speech, room):
    later = data("audio/vad/testset-audio-03.flac")
    with started(*vad, "-", later, stdin=PIPE, stdout=DEVNULL) as process:
        feed(process.stdin, speech)
        await_draft(room)
        process.terminate()
        assert process.wait(PATIENCE) == -signal.SIGTERM
    assert sorted(os.listdir(room)) == ["stdin.npz", "stdin.wav"]


def test_a_signal_that_was_ignored_stays_so(wavenn, room):
    words = ["denoise", "-", room / "out.wav", "--engine", "mask"]
    with started(wavenn.path, *words, stdin=PIPE, ignoring=[signal.SIGHUP]) as process:
        feed(process.stdin, SOUND)
        await_draft(room)
        status = Path(f"/proc/{process.pid}/status").read_text()
        ignored = int(status.split("SigIgn:")[1].split()[0], 16)
        assert [number for number in ENDING if ignored >> (number - 1) & 1] == [signal.SIGHUP]


def test_a_stalled_reader_does_not_hold_up_the_end(wavenn, vad, speech, room):
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    player = [wavenn.path, "denoise", "-", "-", "--engine", "mask"]
    for words, code in (player, -signal.SIGTERM), ([*vad, "-"], 0):
        with started(*words, stdin=PIPE, stdout=writing) as process:
            feed(process.stdin, speech[:48000])
            wait_for(lambda p=process: "pipe" in Path(f"/proc/{p.pid}/wchan").read_text(), "a wait")
            process.terminate()
            assert process.wait(PATIENCE) == code
    assert sorted(os.listdir(room)) == ["stdin.npz", "stdin.wav"]
    os.close(reading)
    os.close(writing)


def test_the_evidence_of_a_live_pipe_outlasts_its_player(wavenn, room):
    words = ["denoise", "-", "-", "--engine", "mask", "--evidence", room / "evidence.json"]
    with started(wavenn.path, *words, stdin=PIPE, stdout=PIPE) as process:
        feed(process.stdin, SOUND[:9600])
        process.stdout.read(2)
        process.send_signal(signal.SIGINT)
        process.stdout.close()
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
    assert os.listdir(room) == ["evidence.json"]

"""A signal lets a board land, so that its phase stays READY."""

import os
import signal
import subprocess
import threading
from subprocess import PIPE

import numpy as np
import pytest

from device.adbd import wait_for
from device.board import synthetic_nbg, write_detector
from support.signals import ENDING, as_timeout_does, started

PATIENCE = 120
each_signal = pytest.mark.parametrize("number", ENDING, ids=lambda number: number.name)


@pytest.fixture
def room(tmp_path):
    (tmp_path / "room").mkdir()
    return tmp_path / "room"


def start(rig, room, *words, **options):
    env = {**rig.env, "TMPDIR": room}
    return started(rig.wavenn.path, *words, "--device", rig.device, env=env, **options)


@pytest.fixture
def launched(wave, tmp_path, room):
    """A probe whose launch waits for the event."""
    (tmp_path / "stock.nb").write_bytes(synthetic_nbg())
    go_on = threading.Event()
    wave.at_launch(go_on.wait)
    words = ["probe", tmp_path / "stock.nb", "--via", "nnsdk", "-o", room / "out.npz"]
    with start(wave, room, *words, "--watchdog", 600, stderr=PIPE) as process:
        wait_for(wave.launches, "the launch")
        yield process, go_on
        go_on.set()


@each_signal
def test_a_launch_is_seen_through(wave, launched, room, number):
    process, go_on = launched
    as_timeout_does(process, number)
    assert any(b"waiting for the board" in line for line in process.stderr)
    go_on.set()
    assert process.wait(PATIENCE) == -number
    assert (wave.state(), wave.board.staged(), os.listdir(room)) == ("READY", [], [])


def test_insisting_ends_it_at_once_and_halts(wave, launched, room):
    process, _ = launched
    wait_for(lambda: process.send_signal(signal.SIGINT) or process.poll(), "the end")
    assert process.returncode == -signal.SIGINT
    assert (wave.state(), os.listdir(room)) == ("HALTED", [])


def await_flight(rig):
    wait_for(lambda: list(rig.board.home.glob("phases/*/flight-*")), "the flight")


@pytest.fixture
def local_detector(local_board, tmp_path):
    """A small voice detector, qualified on the local board."""
    write_detector(tmp_path / "m.onnx")
    local_board.start_phase()
    local_board("compile", tmp_path / "m.onnx", "-o", tmp_path / "pkg", "--task", "vad")
    local_board("qualify", tmp_path / "pkg")
    return ["vad", "--model", tmp_path / "pkg", "--mode", "strict", "--watchdog", 600]


def test_a_local_session_is_closed_in_good_order(local_board, local_detector, tmp_path, room):
    with (tmp_path / "long.raw").open("wb") as file:
        file.truncate(2 << 30)
    for number in ENDING:
        words = [*local_detector, tmp_path / "long.raw", "--speech-out", room]
        with start(local_board, room, *words) as process:
            wait_for(lambda: list(room.glob(".wavenn-*")), "the draft")
            await_flight(local_board)
            as_timeout_does(process, number)
            assert process.wait(PATIENCE) == -number
        assert (local_board.state(), os.listdir(room)) == ("READY", [])

    reading, writing = os.pipe()
    os.close(reading)
    with start(local_board, room, *words, stdout=writing) as process:
        os.close(writing)
        assert process.wait(PATIENCE) == -signal.SIGPIPE
    assert (local_board.state(), os.listdir(room)) == ("READY", [])


def test_a_live_recording_is_kept_and_the_board_is_ready(local_board, local_detector, room):
    for number in ENDING:
        words = [*local_detector, "-", "--outputs", room / "out.npz", "--force"]
        with start(local_board, room, *words, stdin=PIPE, stdout=subprocess.DEVNULL) as process:
            process.stdin.write(bytes(128000))
            process.stdin.flush()
            await_flight(local_board)
            as_timeout_does(process, number)
            assert process.wait(PATIENCE) == 0
        assert (local_board.state(), os.listdir(room)) == ("READY", ["out.npz"])
        assert np.load(room / "out.npz")["frame_seconds"][-1] > 3.9

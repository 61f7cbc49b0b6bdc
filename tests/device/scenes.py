"""Programs that share a board's NPU. `python -m device.scenes NAME ARGUMENTS` plays one on it."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import wavenn

SOUND = np.random.default_rng(3).normal(0, 0.1, 9600).astype("f4")


def open_stream(task):
    if task == "vad":
        return wavenn.VadStream("vad", mode="strict")
    return wavenn.DenoiseStream("mask", engine="mask", mode="strict")


def hear(stream):
    stream.reset()
    results = np.concatenate([stream.push(SOUND), stream.flush()])
    assert results.std() > 0 and stream.evidence()["provider"] == "npu"
    return results


def alone(task):
    with open_stream(task) as stream:
        return hear(stream)


def listen(task):
    """The other process. It hears once for each line, and prints how that went."""
    with open_stream(task) as stream:
        for _ in sys.stdin:
            try:
                print(hear(stream).tobytes().hex(), flush=True)
            except wavenn.WavennError as error:
                print(error, flush=True)


class Neighbour:
    def __init__(self, task):
        words = [sys.executable, "-m", "device.scenes", "listen", task]
        self.process = subprocess.Popen(words, stdin=-1, stdout=-1, text=True)

    def start(self):
        print(file=self.process.stdin, flush=True)

    def answer(self):
        self.start()
        return self.process.stdout.readline().strip()


def two_tasks(profile):
    expected = [alone("vad"), alone("denoise")]
    with open_stream("vad") as vad, open_stream("denoise") as denoise, ThreadPoolExecutor() as pool:
        for got, wanted in zip(pool.map(hear, [vad, denoise]), expected, strict=True):
            np.testing.assert_array_equal(got, wanted)
        assert wavenn.board_state() == wavenn.BoardState(False, "", 1, 2, profile)

    other = Neighbour("denoise")
    assert other.answer() == expected[1].tobytes().hex()
    with open_stream("vad") as vad:
        other.start()
        np.testing.assert_array_equal(hear(vad), expected[0])
        other.start()
        other.process.kill()
        assert other.process.wait() == -signal.SIGKILL
        state = wavenn.board_state()
        assert (state.sessions, state.halted) == (1, profile == "wave")
        np.testing.assert_array_equal(hear(vad), expected[0])
    if state.halted:
        assert "no cleanup was verified" in state.reason
        wavenn.clear_halt("it was killed")
    np.testing.assert_array_equal(alone("denoise"), expected[1])


def add(line):
    with Path("kernel.log").open("a") as file:
        print(f"[{time.monotonic():f}] {line}", file=file)


def a_fault():
    expected, other = alone("vad"), Neighbour("vad")
    assert other.answer() == expected.tobytes().hex()
    with open_stream("vad") as busy, open_stream("vad") as idle:
        add("usb 1-1: new high-speed USB device")
        time.sleep(1.1)
        np.testing.assert_array_equal(hear(busy), expected)
        add("MMU exception is detected.")
        with pytest.raises(wavenn.WavennError, match="MMU exception"):
            for _ in range(10000):
                hear(busy)
        state = wavenn.board_state()
        assert state.halted and "MMU exception" in state.reason
        with pytest.raises(wavenn.WavennError, match="HALTED"):
            open_stream("vad")
        with pytest.raises(wavenn.WavennError, match="needs a reason"):
            wavenn.clear_halt(" ")

        # Those that have not yet heard of it stop too, and leave the new phase alone.
        wavenn.clear_halt("the log was read")
        assert "HALTED: " in other.answer()
        with pytest.raises(wavenn.WavennError, match="MMU exception"):
            hear(idle)
    wavenn.clear_halt("nothing is halted")
    assert wavenn.board_state() == wavenn.BoardState(False, "", state.phase + 1, 0, state.profile)

    with open_stream("vad") as seldom:
        np.testing.assert_array_equal(hear(seldom), expected)
        add("AXI BUS ERROR")
        time.sleep(1.1)
        with pytest.raises(wavenn.WavennError, match="AXI BUS ERROR"):
            hear(seldom)
    wavenn.clear_halt("the log was read")

    # On a Wave the kill halts first, and clearing that must not hide the fault.
    other = Neighbour("vad")
    other.answer()
    with open_stream("vad") as survivor:
        other.process.kill(), other.process.wait()
        wavenn.board_state()
        add("DMA appears to be stuck")
        wavenn.clear_halt("it was killed")
        with pytest.raises(wavenn.WavennError, match="DMA appears"):
            hear(survivor)


def provider_session(model, **settings):
    import onnxruntime as ort

    ort.register_execution_provider_library("wavenn", wavenn.provider_library())
    devices = [device for device in ort.get_ep_devices() if device.ep_name == "wavenn"]
    options = ort.SessionOptions()
    options.add_provider_for_devices(devices, {"mode": "strict", **settings})
    return ort.InferenceSession(model, options, enable_fallback=False), ort.InferenceSession(model)


def two_subgraphs(model):
    ours, theirs = provider_session(model)
    feed = {"x": np.random.default_rng(2).normal(size=(1, 4, 24)).astype("f4")}
    np.testing.assert_allclose(ours.run(None, feed), theirs.run(None, feed), atol=0.02)
    assert wavenn.board_state().sessions == 2


def little_time(model):
    with pytest.raises(wavenn.WavennError, match="watchdog expired"):
        wavenn.compile(model, "hasty", watchdog=1.5)
    with pytest.raises(Exception, match="watchdog expired"):
        provider_session(model, watchdog="1.5")
    assert not wavenn.board_state().halted
    wavenn.compile(model, "patient")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

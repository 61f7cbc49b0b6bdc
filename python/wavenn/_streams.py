"""Audio as a stream: voice activity, and denoising."""

import ctypes as c
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._handle import Handle
from ._native import Mode, Options, PathLike, SessionOptions, call, encoded

ENGINES = ("dfn", "mask", "selector")
PULL_SIZE = 4096

BOTH = 2  # WAVENN_VAD_BOTH
ZERO = 1e-300  # WAVENN_VAD_ZERO
RULES = ("onset", "offset", "pad_before", "pad_after", "min_speech", "min_silence", "max_speech")


class VadOptions(Options):
    _fields_ = [
        ("sample_rate", c.c_int),
        ("session", c.POINTER(SessionOptions)),
        ("results", c.c_int),
        ("model_rate", c.c_int),
        *((rule, c.c_double) for rule in RULES),
    ]


class CEvent(c.Structure):
    _fields_ = [
        ("kind", c.c_int),
        ("start", c.c_double),
        ("end", c.c_double),
        ("start_sample", c.c_int64),
        ("end_sample", c.c_int64),
    ]


class SpeechEvent(NamedTuple):
    """Times are in seconds, and again in samples. In a start, the end equals the start."""

    kind: Literal["start", "end"]
    start: float
    end: float
    start_sample: int
    end_sample: int


class DenoiseOptions(Options):
    _fields_ = [
        ("engine", c.c_int),
        ("attenuation_limit_db", c.c_double),
        ("session", c.POINTER(SessionOptions)),
        ("no_level_control", c.c_bool),
        ("sample_rate", c.c_int64),
    ]


def whole_rate(rate: float) -> int:
    """The library judges the rate, but ctypes would first wrap a huge one round."""
    if not abs(rate) < 2**31 or rate != int(rate):
        raise ValueError(f"a sample rate is a whole number of hertz up to 768000, not {rate!r}")
    return int(rate)


class Stream(Handle):
    """The results do not depend on how the samples are divided among the pushes."""

    sample_rate: int
    hop: int
    """Result i is about samples i * hop up to (i + 1) * hop. It is rounded, as at 44.1 kHz."""
    hop_seconds: float
    delay: int
    """The most samples that must follow a result's own before it comes."""

    def _open(self, task: str, model: PathLike | None, options: Options) -> None:
        self._call(f"{task}_open", encoded(model), c.byref(options), c.byref(self._pointer))
        self.sample_rate = call("stream_sample_rate", c.c_int, self._pointer)
        self.hop = call("stream_hop", c.c_size_t, self._pointer)
        self.hop_seconds = call("stream_hop_seconds", c.c_double, self._pointer)
        self.delay = call("stream_delay", c.c_size_t, self._pointer)

    def _pull(self) -> NDArray[np.float32]:
        parts: list[NDArray[np.float32]] = []
        while not parts or len(parts[-1]):
            part = np.empty(PULL_SIZE, np.float32)
            count = call(
                "stream_pull", c.c_size_t, self._pointer, part.ctypes, c.c_size_t(PULL_SIZE)
            )
            parts.append(part[:count])
        return np.concatenate(parts)

    def _feed(self, samples: ArrayLike | None) -> Iterator[NDArray[np.float32]]:
        """Yields what is ready whenever the stream has taken some samples. None is their end."""
        if samples is None:
            self._call("stream_flush", self._pointer)
            yield self._pull()
            return
        given, taken = np.asarray(samples), c.c_size_t()
        if given.ndim != 1 or not (given.dtype.kind == "f" or given.dtype.name == "int16"):
            raise ValueError(
                f"samples are a row of floats or int16, not {given.dtype} {given.shape}"
            )
        left = np.ascontiguousarray(given if given.dtype.kind == "f" else given / 32768, np.float32)
        while True:
            count = c.c_size_t(len(left))
            self._call("stream_push", self._pointer, left.ctypes, count, c.byref(taken))
            yield self._pull()
            if not len(left := left[taken.value :]):
                return

    def reset(self) -> None:
        with self._held() as stream:
            call("stream_reset", None, stream)


class ArrayStream(Stream):
    def push(self, samples: ArrayLike) -> NDArray[np.float32]:
        """Takes mono samples, as int16 or as floats with full scale at 1. Returns what is ready."""
        with self._held():
            return np.concatenate([*self._feed(np.asarray(samples))])

    def flush(self) -> NDArray[np.float32]:
        """Ends the audio and returns the last results. Reset before pushing again."""
        with self._held():
            return np.concatenate([*self._feed(None)])


class VadStream(ArrayStream):
    """Gives a speech probability for each hop. With no model it is Silero, as fetched."""

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        sample_rate: int = 16000,
        model_rate: int = 0,
        mode: Mode = "hybrid",
        device: str | None = None,
    ) -> None:
        super().__init__("stream")
        options = VadOptions(
            sample_rate=whole_rate(sample_rate),
            model_rate=whole_rate(model_rate),
            session=c.pointer(self._call.session_options(mode, device)),
        )
        self._open("vad", model, options)


class SpeechStream(Stream):
    """Gives the starts and ends of speech as they become certain.

    The rules are the flags of `wavenn vad`, in seconds, and None is each one's default.
    """

    probabilities: NDArray[np.float32]
    """What a VadStream would have returned from the last push or flush."""

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        sample_rate: int = 16000,
        onset: float | None = None,
        offset: float | None = None,
        pad: float | None = None,
        pad_before: float | None = None,
        pad_after: float | None = None,
        min_speech: float | None = None,
        min_silence: float | None = None,
        max_speech: float | None = None,
        model_rate: int = 0,
        mode: Mode = "hybrid",
        device: str | None = None,
    ) -> None:
        super().__init__("stream")
        pads = (pad if side is None else side for side in (pad_before, pad_after))
        rules = zip(RULES, (onset, offset, *pads, min_speech, min_silence, max_speech), strict=True)
        options = VadOptions(
            sample_rate=whole_rate(sample_rate),
            model_rate=whole_rate(model_rate),
            session=c.pointer(self._call.session_options(mode, device)),
            results=BOTH,
            **{name: value or ZERO for name, value in rules if value is not None},
        )
        self._open("vad", model, options)
        self.probabilities = np.empty(0, np.float32)

    def _events(self, samples: ArrayLike | None) -> list[SpeechEvent]:
        events, parts, event = [], [], CEvent()
        with self._held() as stream:
            for part in self._feed(samples):
                parts.append(part)
                while call("vad_pull_event", c.c_bool, stream, c.byref(event)):
                    times = event.start, event.end, event.start_sample, event.end_sample
                    events.append(SpeechEvent("end" if event.kind else "start", *times))
            self.probabilities = np.concatenate(parts)
        return events

    def push(self, samples: ArrayLike) -> list[SpeechEvent]:
        """Takes mono samples, as int16 or as floats with full scale at 1."""
        return self._events(np.asarray(samples))

    def flush(self) -> list[SpeechEvent]:
        """Ends the audio, and with it the speech that is open. Reset before pushing again."""
        return self._events(None)


class DenoiseStream(ArrayStream):
    """Gives the samples without their noise, in line with those that were pushed.

    They have `sample_rate`, or else the model's: 48 kHz for DeepFilterNet3.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        sample_rate: int = 0,
        engine: Literal["dfn", "mask", "selector"] = "dfn",
        attenuation_limit_db: float = 0,
        level_control: bool = True,
        mode: Mode = "hybrid",
        device: str | None = None,
    ) -> None:
        super().__init__("stream")
        if engine not in ENGINES:
            raise ValueError(f"the engine is one of {', '.join(ENGINES)}, not {engine!r}")
        options = DenoiseOptions(
            engine=ENGINES.index(engine),
            attenuation_limit_db=attenuation_limit_db,
            session=c.pointer(self._call.session_options(mode, device)),
            no_level_control=not level_control,
            sample_rate=whole_rate(sample_rate),
        )
        self._open("denoise", model, options)

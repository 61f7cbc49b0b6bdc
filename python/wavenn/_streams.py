"""Audio as a stream: voice activity, and denoising."""

import ctypes as c
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._handle import Handle
from ._native import Mode, Options, PathLike, SessionOptions, call, encoded

ENGINES = ("dfn", "mask", "selector")
PULL_SIZE = 4096


class VadOptions(Options):
    _fields_ = [("sample_rate", c.c_int), ("session", c.POINTER(SessionOptions))]


class DenoiseOptions(Options):
    _fields_ = [
        ("engine", c.c_int),
        ("attenuation_limit_db", c.c_double),
        ("session", c.POINTER(SessionOptions)),
        ("no_level_control", c.c_bool),
        ("sample_rate", c.c_int64),
    ]


class Stream(Handle):
    """The results do not depend on how the samples are divided among the pushes."""

    sample_rate: int
    hop: int
    """Result i is about samples i * hop up to (i + 1) * hop."""
    delay: int
    """The most samples that must follow a result's own before it comes."""

    def _open(self, task: str, model: PathLike | None, options: Options) -> None:
        self._call(f"{task}_open", encoded(model), c.byref(options), c.byref(self._pointer))
        self.sample_rate = call("stream_sample_rate", c.c_int, self._pointer)
        self.hop = call("stream_hop", c.c_size_t, self._pointer)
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

    def push(self, samples: ArrayLike) -> NDArray[np.float32]:
        """Takes mono samples, as int16 or as floats with full scale at 1. Returns what is ready."""
        given = np.asarray(samples)
        if given.ndim != 1 or not (given.dtype.kind == "f" or given.dtype.name == "int16"):
            raise ValueError(
                f"samples are a row of floats or int16, not {given.dtype} {given.shape}"
            )
        left = np.ascontiguousarray(given if given.dtype.kind == "f" else given / 32768, np.float32)
        results = [np.empty(0, np.float32)]
        taken = c.c_size_t()
        with self._held() as stream:
            while len(left):
                self._call(
                    "stream_push", stream, left.ctypes, c.c_size_t(len(left)), c.byref(taken)
                )
                left = left[taken.value :]
                results.append(self._pull())
        return np.concatenate(results)

    def flush(self) -> NDArray[np.float32]:
        """Ends the audio and returns the last results. Reset before pushing again."""
        with self._held() as stream:
            self._call("stream_flush", stream)
            return self._pull()

    def reset(self) -> None:
        with self._held() as stream:
            call("stream_reset", None, stream)


class VadStream(Stream):
    """Gives a speech probability for each hop. With no model it is Silero, as fetched."""

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        sample_rate: int = 16000,
        mode: Mode = "hybrid",
        device: str | None = None,
    ) -> None:
        super().__init__("stream")
        session = c.pointer(self._call.session_options(mode, device))
        self._open("vad", model, VadOptions(sample_rate=sample_rate, session=session))


class DenoiseStream(Stream):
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
            sample_rate=sample_rate,
        )
        self._open("denoise", model, options)

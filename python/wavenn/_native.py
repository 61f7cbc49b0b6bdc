"""The C library: where it is, its structs, and its errors as exceptions."""

import ctypes as c
import functools
import importlib.util
import os
import warnings
from pathlib import Path
from typing import Any, ClassVar, Literal

Mode = Literal["hybrid", "strict", "cpu", "oracle"]
PathLike = str | os.PathLike[str]

MODES = ("hybrid", "strict", "cpu", "oracle")
MAX_RANK = 8


class WavennError(RuntimeError):
    """A failure, with its `wavenn_code` as `code`."""

    def __init__(self, message: str, code: int = 1) -> None:
        super().__init__(message)
        self.code = code


class WavennWarning(UserWarning):
    """Something that a person should see, such as a fallback with its reason and cure."""


class Shape(c.Structure):
    _fields_ = [("rank", c.c_int), ("dims", c.c_int64 * MAX_RANK)]


class Tensor(c.Structure):
    _fields_ = [("name", c.c_char_p), ("type", c.c_int), ("shape", Shape), ("data", c.c_void_p)]


Notice = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)
CProgress = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p, c.c_double)


class CReporter(c.Structure):
    _fields_ = [("notice", Notice), ("progress", CProgress), ("context", c.c_void_p)]


class Options(c.Structure):
    """An option struct, which starts with its own size."""

    _fields_: ClassVar[list[Any]] = [("size", c.c_size_t)]

    def __init__(self, **fields: Any) -> None:
        super().__init__(size=c.sizeof(self), **fields)


class SessionOptions(Options):
    _fields_ = [
        ("mode", c.c_int),
        ("device", c.c_char_p),
        ("run_id", c.c_char_p),
        ("threads", c.c_int),
        ("verify", c.c_bool),
        ("watchdog_seconds", c.c_double),
        ("deadline_seconds", c.c_double),
        ("reporter", c.POINTER(CReporter)),
    ]


def installed(name: str) -> Path:
    """A file of the wheel, or of the build folder that WAVENN_BUILD names."""
    build = os.environ.get("WAVENN_BUILD")
    return Path(build, Path(name).name).resolve() if build else Path(__file__).parent / name


def provider_library() -> str:
    """The path to give to `onnxruntime.register_execution_provider_library`."""
    return str(installed("lib/libwavenn_ort.so"))


def point_at_onnxruntime() -> None:
    """Lets the library use this environment's ONNX Runtime, unless the user chose another."""
    spec = importlib.util.find_spec("onnxruntime")
    if spec and spec.origin:
        for path in Path(spec.origin).parent.glob("capi/libonnxruntime.so*"):
            os.environ.setdefault("WAVENN_ONNXRUNTIME", str(path))


@functools.cache
def library() -> c.CDLL:
    point_at_onnxruntime()
    return c.CDLL(str(installed("lib/libwavenn.so.0")))


def call(name: str, result: Any, *arguments: Any) -> Any:
    """Calls `wavenn_<name>`. Each argument must be a ctypes value, bytes or None."""
    function = getattr(library(), f"wavenn_{name}")
    function.restype = result
    return function(*arguments)


def encoded(text: PathLike | None) -> bytes | None:
    return None if text is None else os.fsencode(text)


class Caller:
    """Makes calls that can fail. Notices wait until the call is over, as a warning can raise."""

    def __init__(self, progress: Any = None) -> None:
        notices: list[str] = []
        self._notices = notices
        notice = Notice(lambda _, text: notices.append(text.decode(errors="replace")))
        self.reporter = c.pointer(CReporter(notice, progress or CProgress()))

    def __call__(self, name: str, *arguments: Any) -> None:
        error = c.c_void_p(call(name, c.c_void_p, *arguments))
        code = call("error_code", c.c_int, error)
        message = call("error_message", c.c_char_p, error).decode(errors="replace")
        call("error_free", None, error)
        while self._notices:
            warnings.warn(self._notices.pop(0), WavennWarning, stacklevel=3)
        if code:
            raise WavennError(message, code)

    def session_options(self, mode: Mode, device: str | None, **fields: Any) -> SessionOptions:
        if mode not in MODES:
            raise ValueError(f"the mode is one of {', '.join(MODES)}, not {mode!r}")
        return SessionOptions(
            mode=MODES.index(mode), device=encoded(device), reporter=self.reporter, **fields
        )

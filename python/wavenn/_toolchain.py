"""Making a package, and proving it right."""

import ctypes as c
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._native import CReporter, Options, PathLike, Tensor, encoded
from ._progress import Progress, reporting_to
from ._tensors import shaped, to_tensor

# A file or a folder of them, or one run's arrays by name.
Sample = PathLike | Mapping[str, ArrayLike]


# What an option of the command takes: on or off, a word, a number, or several of those.
FlagValue = bool | PathLike | float | Iterable[PathLike | float] | None


class Flag(c.Structure):
    _fields_ = [("name", c.c_char_p), ("value", c.c_char_p)]


class CompileOptions(Options):
    _fields_ = [
        ("device", c.c_char_p),
        ("target", c.c_char_p),
        ("shapes", c.POINTER(Tensor)),
        ("shape_count", c.c_size_t),
        ("precision", c.c_char_p),
        ("calibration", c.POINTER(c.c_char_p)),
        ("calibration_count", c.c_size_t),
        ("force", c.c_bool),
        ("reporter", c.POINTER(CReporter)),
        ("task", c.c_char_p),
        ("tune", c.c_bool),
        ("no_optimize", c.c_bool),
        ("min_agreement", c.c_double),
        ("min_task_snr_db", c.c_double),
        ("flags", c.POINTER(Flag)),
        ("flag_count", c.c_size_t),
        ("watchdog_seconds", c.c_double),
    ]


class QualifyOptions(Options):
    _fields_ = [
        ("device", c.c_char_p),
        ("inputs", c.POINTER(c.c_char_p)),
        ("input_count", c.c_size_t),
        ("min_snr_db", c.c_double),
        ("reporter", c.POINTER(CReporter)),
        ("min_agreement", c.c_double),
        ("min_task_snr_db", c.c_double),
        ("watchdog_seconds", c.c_double),
    ]


def words_of(value: FlagValue) -> list[bytes | None]:
    """A flag's value for each time that it is given. Numbers go together, with commas between."""
    if value is None or isinstance(value, bool | np.bool_):
        return [None] if value else []
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    words = [encoded(item) for item in items if isinstance(item, str | os.PathLike)]
    if len(words) == len(items):
        return words
    return [",".join(map(str, items)).encode()]


def as_flags(options: Mapping[str, FlagValue]) -> list[Flag]:
    return [
        Flag(name.replace("_", "-").encode(), word)
        for name, value in options.items()
        for word in words_of(value)
    ]


def as_files(samples: Iterable[Sample], folder: str, stem: str = "sample") -> c.Array[c.c_char_p]:
    if isinstance(samples, str | Mapping):
        raise TypeError("give the samples as a list")
    paths = []
    for index, sample in enumerate(samples):
        if isinstance(sample, Mapping):
            arrays: dict[str, Any] = dict(sample)
            sample = Path(folder, f"{stem}-{index}.npz")
            np.savez(sample, **arrays)
        paths.append(encoded(sample))
    return (c.c_char_p * len(paths))(*paths)


def compile(
    model: PathLike | None,
    package: PathLike,
    *,
    target: str | None = None,
    device: str | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    values: Mapping[str, ArrayLike] | None = None,
    precision: Literal["fp16", "u8", "i8", "i16", "mixed"] | None = None,
    calibration: Iterable[Sample] = (),
    task: str | None = None,
    tune: bool = False,
    optimize: bool = True,
    force: bool = False,
    min_agreement: float = 0,
    min_task_snr: float = 0,
    qualify: Iterable[Sample] = (),
    watchdog: float = 0,
    progress: Progress | None = None,
    **options: FlagValue,
) -> None:
    """Imports a model into a new package folder and compiles it for the device.

    With no model the package exists, and gains a build for this device. `shapes` fixes the inputs
    that the model leaves open, and `values` those whose elements decide a shape or a branch.
    A package for a stream needs its `task`. A quantisation that loses the task raises, unless
    `min_agreement` or `min_task_snr`, which are as for `qualify`, lower that gate. With samples
    in `qualify`, the package is then qualified on those. `progress` is told each stage, and the
    fraction of it that is done or None. `watchdog` replaces the seconds that the driver gets for
    each partition, which grow with the model.

    Every other option of `wavenn compile` is a keyword too: `letterbox=True`, `scale=1 / 255`,
    `mean=(104, 117, 123)`, `cut=["boxes", "scores"]`, `tune_seconds=60`.
    """
    fixed = [shaped(name, sizes) for name, sizes in (shapes or {}).items()]
    fixed += [to_tensor(name, np.asarray(array)) for name, array in (values or {}).items()]
    with tempfile.TemporaryDirectory() as folder, reporting_to(progress) as caller:
        files = as_files(calibration, folder)
        flags = as_flags(options)
        flags += [Flag(b"qualify", path) for path in as_files(qualify, folder, "input")]
        given = CompileOptions(
            device=encoded(device),
            target=encoded(target),
            shapes=(Tensor * len(fixed))(*fixed),
            shape_count=len(fixed),
            precision=encoded(precision),
            calibration=files,
            calibration_count=len(files),
            force=force,
            task=encoded(task),
            tune=tune,
            no_optimize=not optimize,
            min_agreement=min_agreement,
            min_task_snr_db=min_task_snr,
            reporter=caller.reporter,
            flags=(Flag * len(flags))(*flags),
            flag_count=len(flags),
            watchdog_seconds=watchdog or 0,
        )
        caller("compile", encoded(model), encoded(package), c.byref(given))


def qualify(
    package: PathLike,
    inputs: Iterable[Sample] = (),
    *,
    device: str | None = None,
    min_snr: float = 0,
    min_agreement: float = 0,
    min_task_snr: float = 0,
    watchdog: float = 0,
    progress: Progress | None = None,
) -> None:
    """Compares the package on the device with the oracle, and stores the receipt or raises.

    With no inputs, seeded ones are made up. `min_snr`, in dB, replaces the NPU's usual gate.
    A quantised package must also keep `min_agreement` of its task's answers, or else reach
    `min_task_snr` against the float model. Zero leaves each at its default. `watchdog` is the
    seconds that one run may take, and `progress` is as for `compile`.
    """
    with tempfile.TemporaryDirectory() as folder, reporting_to(progress) as caller:
        files = as_files(inputs, folder)
        options = QualifyOptions(
            device=encoded(device),
            inputs=files,
            input_count=len(files),
            min_snr_db=min_snr,
            min_agreement=min_agreement,
            min_task_snr_db=min_task_snr,
            reporter=caller.reporter,
            watchdog_seconds=watchdog,
        )
        caller("qualify", encoded(package), c.byref(options))

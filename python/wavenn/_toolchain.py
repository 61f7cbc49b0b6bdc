"""Making a package, and proving it right."""

import ctypes as c
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._native import Caller, CReporter, Options, PathLike, Tensor, encoded
from ._tensors import shaped, to_tensor

# A file or a folder of them, or one run's arrays by name.
Sample = PathLike | Mapping[str, ArrayLike]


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
    ]


def as_files(samples: Iterable[Sample], folder: str) -> c.Array[c.c_char_p]:
    if isinstance(samples, str | Mapping):
        raise TypeError("give the samples as a list")
    paths = []
    for index, sample in enumerate(samples):
        if isinstance(sample, Mapping):
            arrays: dict[str, Any] = dict(sample)
            sample = Path(folder, f"sample-{index}.npz")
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
) -> None:
    """Imports a model into a new package folder and compiles it for the device.

    With no model the package exists, and gains a build for this device. `shapes` fixes the inputs
    that the model leaves open, and `values` those whose elements decide a shape or a branch.
    A package for a stream needs its `task`. A quantisation that loses the task raises, unless
    `min_agreement` or `min_task_snr`, which are as for `qualify`, lower that gate.
    """
    fixed = [shaped(name, sizes) for name, sizes in (shapes or {}).items()]
    fixed += [to_tensor(name, np.asarray(array)) for name, array in (values or {}).items()]
    caller = Caller()
    with tempfile.TemporaryDirectory() as folder:
        files = as_files(calibration, folder)
        options = CompileOptions(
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
        )
        caller("compile", encoded(model), encoded(package), c.byref(options))


def qualify(
    package: PathLike,
    inputs: Iterable[Sample] = (),
    *,
    device: str | None = None,
    min_snr: float = 0,
    min_agreement: float = 0,
    min_task_snr: float = 0,
) -> None:
    """Compares the package on the device with the oracle, and stores the receipt or raises.

    With no inputs, seeded ones are made up. `min_snr`, in dB, replaces the NPU's usual gate.
    A quantised package must also keep `min_agreement` of its task's answers, or else reach
    `min_task_snr` against the float model. Zero leaves each at its default.
    """
    caller = Caller()
    with tempfile.TemporaryDirectory() as folder:
        files = as_files(inputs, folder)
        options = QualifyOptions(
            device=encoded(device),
            inputs=files,
            input_count=len(files),
            min_snr_db=min_snr,
            min_agreement=min_agreement,
            min_task_snr_db=min_task_snr,
            reporter=caller.reporter,
        )
        caller("qualify", encoded(package), c.byref(options))

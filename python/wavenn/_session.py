"""Running a package or a model."""

import ctypes as c
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._handle import Handle
from ._native import Mode, PathLike, Tensor, call, encoded
from ._tensors import DTYPES, to_array, to_tensor

ONNX_NAMES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A size, or the whole shape, is None where the model leaves it open."""

    name: str
    type: str
    shape: list[int | None] | None


def describe(port: Tensor) -> NodeArg:
    dtype = DTYPES.get(port.type, "undefined")
    sizes = [size if size >= 0 else None for size in port.shape.dims[: port.shape.rank]]
    shape = sizes if port.shape.rank >= 0 else None
    return NodeArg(port.name.decode(), f"tensor({ONNX_NAMES.get(dtype, dtype)})", shape)


class InferenceSession(Handle):
    """A package, a model file or its bytes, used as ONNX Runtime's class of this name is."""

    def __init__(
        self,
        model: PathLike | bytes,
        *,
        providers: Sequence[str] = (),
        mode: Mode = "hybrid",
        device: str | None = None,
        threads: int = 1,
        verify: bool = False,
        run_id: str | None = None,
        watchdog: float = 0,
    ) -> None:
        super().__init__("session")
        if set(providers) - {"CPUExecutionProvider"}:
            raise ValueError("choose where a model runs with `mode`: hybrid, strict or cpu")
        if providers and mode == "hybrid":
            mode = "cpu"
        if isinstance(model, bytes):
            self._file = tempfile.NamedTemporaryFile(prefix="model-")
            self._file.write(model)
            self._file.flush()
            model = self._file.name
        options = self._call.session_options(
            mode,
            device,
            threads=threads,
            verify=verify,
            run_id=encoded(run_id),
            watchdog_seconds=watchdog,
        )
        self._call("session_open", encoded(model), c.byref(options), c.byref(self._pointer))

    def _ports(self, side: str) -> list[NodeArg]:
        count = c.c_size_t()
        with self._held() as session:
            ports = call(f"session_{side}", c.POINTER(Tensor), session, c.byref(count))
            return [describe(port) for port in ports[: count.value]]

    def get_inputs(self) -> list[NodeArg]:
        return self._ports("inputs")

    def get_outputs(self) -> list[NodeArg]:
        return self._ports("outputs")

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, ArrayLike]
    ) -> list[NDArray[Any]]:
        """Returns copies of the named outputs; with no names, of all in the model's order."""
        tensors = [to_tensor(name, np.asarray(array)) for name, array in input_feed.items()]
        inputs = (Tensor * len(tensors))(*tensors)
        outputs, count = c.POINTER(Tensor)(), c.c_size_t()
        with self._held() as session:
            given = c.c_size_t(len(tensors))
            self._call("session_run", session, inputs, given, c.byref(outputs), c.byref(count))
            by_name = {tensor.name.decode(): tensor for tensor in outputs[: count.value]}
            for name in output_names or ():
                if name not in by_name:
                    raise ValueError(f"{name!r} is none of the outputs {list(by_name)}")
            return [to_array(by_name[name]) for name in output_names or by_name]

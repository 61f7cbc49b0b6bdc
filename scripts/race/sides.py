"""The runtimes, each set up as its manual says for latency, and called through its Python API.

Each is handed numpy arrays at every run, and gives back arrays that the next run leaves alone.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench_tools import BUILD

Arrays = dict[str, NDArray[Any]]


@dataclass
class Runner:
    """A model that is loaded, with its inputs. The outputs are in the order of their names."""

    run: Callable[[], list[NDArray[Any]]]
    names: list[set[str]]


@dataclass(frozen=True)
class Side:
    name: str
    package: str
    suffixes: tuple[str, ...]
    load: Callable[[], Any]  # imports the runtime, and gives what `open` takes first
    open: Callable[[Any, Path, Arrays, int], Runner]


def load_wavenn() -> Any:
    ctypes.CDLL(str(BUILD / "libwavenn.so.0"))  # as importing a peer loads its library
    return import_module("wavenn")


def open_wavenn(wavenn: Any, file: Path, inputs: Arrays, threads: int) -> Runner:
    session = wavenn.InferenceSession(file, mode="cpu", threads=threads)
    return Runner(lambda: session.run(None, inputs), [{y.name} for y in session.get_outputs()])


def wavenn_ports(file: Path) -> list[tuple[str, np.dtype[Any], tuple[int, ...] | None]]:
    """Each input's name and type, and its shape if that is fixed."""
    ports = []
    with load_wavenn().InferenceSession(file, mode="cpu") as session:
        for port in session.get_inputs():
            kind = port.type.removeprefix("tensor(").removesuffix(")")
            shape = None if port.shape is None or None in port.shape else tuple(port.shape)
            ports.append((port.name, np.dtype("float32" if kind == "float" else kind), shape))
    return ports


def load_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module("onnxruntime")


def open_onnxruntime(ort: Any, file: Path, inputs: Arrays, threads: int) -> Runner:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    session = ort.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return Runner(lambda: session.run(None, inputs), [{y.name} for y in session.get_outputs()])


def load_openvino() -> Any:
    # Importing OpenVINO reports usage through this module, and does without it if it cannot be had.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    core = import_module("openvino").Core()
    core.get_versions("CPU")  # loads the CPU's library
    return core


def open_openvino(core: Any, file: Path, inputs: Arrays, threads: int) -> Runner:
    model = core.read_model(file)
    model.reshape({name: list(array.shape) for name, array in inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # else it takes bfloat16 where the processor has that
        "ENABLE_CPU_PINNING": False,  # else it would move the thread that all sides share
    }
    compiled = core.compile_model(model, "CPU", settings)
    request = compiled.create_infer_request()
    return Runner(
        lambda: list(request.infer(inputs, share_inputs=True).to_tuple()),
        [y.get_names() for y in compiled.outputs],
    )


def load_litert() -> Any:
    return import_module("ai_edge_litert.interpreter")


def open_litert(litert: Any, file: Path, inputs: Arrays, threads: int) -> Runner:
    """The interpreter applies XNNPACK by default."""
    interpreter = litert.Interpreter(str(file), num_threads=threads)
    given = [(x["index"], inputs[x["name"]]) for x in interpreter.get_input_details()]
    for index, array in given:
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    outputs = interpreter.get_output_details()

    def run() -> list[NDArray[Any]]:
        for index, array in given:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(y["index"]) for y in outputs]

    return Runner(run, [{y["name"]} for y in outputs])


OURS = Side("wavenn", "wavenn", (), load_wavenn, open_wavenn)
PEERS = [
    Side("ONNX Runtime", "onnxruntime", (".onnx",), load_onnxruntime, open_onnxruntime),
    Side("OpenVINO", "openvino", (".onnx", ".tflite"), load_openvino, open_openvino),
    Side("LiteRT", "ai-edge-litert", (".tflite",), load_litert, open_litert),
]

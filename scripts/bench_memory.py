#!/usr/bin/env python3
"""Prints the memory table of docs/performance.md: the peak resident size with which generated
models are run and imported, beside ONNX Runtime's.
"""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WAVENN_BUILD", ROOT / "build")).resolve()
os.environ["WAVENN_BUILD"] = str(BUILD)

# These load the model, and run it on each batch size. With none, they only start.
PYTHON = """
import sys, numpy as np, {runtime}
if sys.argv[1:]:
    session = {runtime}.InferenceSession(sys.argv[1], {options})
    for file in sys.argv[2:]:
        session.run(None, dict(np.load(file)))
"""
CLIENTS = {
    "wavenn": PYTHON.format(runtime="wavenn", options="mode='cpu'"),
    "onnxruntime": PYTHON.format(runtime="onnxruntime", options=""),
}


@dataclass(frozen=True)
class Stack:
    """Square layers of one operator, with a Relu after each."""

    op: str
    layers: int
    kernel: int = 1
    storage: str = "raw_data"  # or "float_data", or "external"
    open_batch: bool = False
    normalised: bool = False  # by a BatchNormalization before each Relu
    side: int = 16  # of a convolution's image

    def __str__(self) -> str:
        words = [f"{self.layers} {self.op}" + f" {self.kernel}x{self.kernel}" * (self.op == "Conv")]
        words += [self.storage] * (self.storage != "raw_data") + ["open batch"] * self.open_batch
        return ", ".join(words + ["batch norm"] * self.normalised)

    def shape(self, megabytes: float, batch: int | str) -> list[int | str]:
        width = round(math.sqrt(megabytes * 1e6 / 4 / self.layers) / self.kernel)
        return [batch, width] + [self.side, self.side] * (self.op == "Conv")

    def save(self, megabytes: float, folder: Path) -> int:
        """Writes model.onnx, 1.npz and 2.npz, and returns the bytes of the weights."""
        shape = self.shape(megabytes, "N" if self.open_batch else 1)
        width, random = int(shape[1]), np.random.default_rng(0)
        dims = [width, width] + [self.kernel, self.kernel] * (self.op == "Conv")
        graph = helper.make_graph(
            [],
            "stack",
            [helper.make_tensor_value_info("x0", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(f"x{self.layers}", TensorProto.FLOAT, shape)],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        for i in range(self.layers):
            weights = (random.random(dims, np.float32) - 0.5) * math.sqrt(24 / math.prod(dims[1:]))
            model.graph.initializer.append(self.tensor(f"w{i}", weights))
            model.graph.node.append(self.node([f"x{i}", f"w{i}"], f"y{i}"))
            result = f"y{i}"
            if self.normalised:
                inputs = [result, "ones", "zeros", "zeros", "ones"]
                model.graph.node.append(
                    helper.make_node("BatchNormalization", inputs, [result := f"z{i}"])
                )
            model.graph.node.append(helper.make_node("Relu", [result], [f"x{i + 1}"]))
        for name, number in [("zeros", 0), ("ones", 1)] * self.normalised:
            model.graph.initializer.append(self.tensor(name, np.full(width, number, np.float32)))
        external = self.storage == "external"
        onnx.save(model, folder / "model.onnx", save_as_external_data=external, location="weights")
        for batch in (1, 2):
            given = random.random([batch, *map(int, shape[1:])], np.float32)
            np.savez(folder / f"{batch}.npz", x0=given)
        return 4 * self.layers * math.prod(dims)

    def tensor(self, name: str, weights: np.ndarray) -> TensorProto:
        tensor = numpy_helper.from_array(weights, name)
        if self.storage != "float_data":
            return tensor
        # A list of floats differs from raw data in its tag alone, and is quicker made so.
        listed = b"\x22" + TensorProto(raw_data=tensor.raw_data).SerializeToString()[1:]
        tensor.ClearField("raw_data")
        tensor.MergeFromString(listed)
        return tensor

    def node(self, inputs: list[str], output: str) -> onnx.NodeProto:
        if self.op == "Conv":
            return helper.make_node("Conv", inputs, [output], pads=[self.kernel // 2] * 4)
        if self.op == "Gemm":
            return helper.make_node("Gemm", inputs, [output], transB=1)
        return helper.make_node("MatMul", inputs, [output])


STACKS = [
    Stack("MatMul", 100),
    Stack("MatMul", 100, open_batch=True),
    Stack("Gemm", 100, storage="external"),
    Stack("MatMul", 4, storage="float_data"),
    Stack("MatMul", 1),
    Stack("Gemm", 1, storage="external", open_batch=True),
    Stack("Conv", 25),
    Stack("Conv", 25, normalised=True, open_batch=True),
    Stack("Conv", 42, kernel=3),
    Stack("Conv", 42, kernel=3, open_batch=True),
]


def peak(*command: object) -> int:
    """In bytes. GNU time starts the command, as a child of this process would inherit its peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        subprocess.run(
            ["time", "-f", "%M", "-o", report.name, *map(str, command)],
            env={**os.environ, "PYTHONPATH": str(ROOT / "python")},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return int(report.read()) * 1024


def run(folder: Path, model: str) -> int:
    files = ["--inputs", folder / "1.npz", "--outputs", folder / f"{model}.npz", "--force"]
    return peak(BUILD / "wavenn", "run", folder / model, "--mode", "cpu", *files)


def make_package(folder: Path) -> int:
    shape = "x".join(map(str, np.load(folder / "1.npz")["x0"].shape))
    flags = ["-o", folder / "package", "--shape", f"x0={shape}", "--force"]
    return peak(BUILD / "wavenn", "import", folder / "model.onnx", *flags)


def run_from_python(folder: Path, runtime: str, open_batch: bool) -> int:
    """How far the peak rises above that of Python with the runtime imported."""
    python = [sys.executable, "-c", CLIENTS[runtime]]
    inputs = [folder / "1.npz"] + [folder / "2.npz"] * open_batch
    return peak(*python, folder / "model.onnx", *inputs) - peak(*python)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the models whose names hold these words")
    parser.add_argument("--megabytes", type=float, default=400, help="of weights in each model")
    options = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time is not installed")
    print("| Layers | Weights | `run` | `import` | `run` of the package | Python | ONNX Runtime |")
    print("|---|" + "---:|" * 6)
    for stack in STACKS:
        if not any(word in str(stack) for word in options.names or [""]):
            continue
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            sizes = [stack.save(options.megabytes, folder), run(folder, "model.onnx")]
            sizes += [make_package(folder), run(folder, "package")]
            sizes += [run_from_python(folder, runtime, stack.open_batch) for runtime in CLIENTS]
        print(
            f"| {stack} | " + " | ".join(f"{size / 1e6:,.0f}" for size in sizes) + " |", flush=True
        )


if __name__ == "__main__":
    main()

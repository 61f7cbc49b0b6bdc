#!/usr/bin/env python3
"""Prints how the time to place and to import a graph grows from 2,000 nodes to 20,000.

A ratio of 10 is linear. The times are medians of the whole command's CPU time. The two sizes take
turns, and the ratio is the median of each turn's.
"""

import argparse
import os
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WAVENN_BUILD", ROOT / "build"))
SIZES = (2_000, 20_000)
CHANNELS = 8
SHAPE = [1, CHANNELS, 32, 32]


class Network:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.outputs: list[str] = []
        self.random = np.random.default_rng(0)

    def constant(self, values: Any, dtype: str = "f4") -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], f"{op}_{name}", **attributes))
        return name

    def factors(self, *shape: int) -> str:
        return self.constant(self.random.uniform(0.1, 0.5, shape))

    def conv(self, x: str, side: int = 1) -> str:
        weights = self.factors(CHANNELS, CHANNELS, side, side)
        return self.node("Conv", x, weights, pads=[side // 2] * 4)


def layers(net: Network, x: str) -> str:
    statistics = [net.factors(CHANNELS) for _ in range(4)]
    return net.node("Relu", net.node("BatchNormalization", net.conv(x), *statistics))


def movement(net: Network, x: str) -> str:
    x = net.node("Reshape", net.node("Identity", x), net.constant([1, 8, 16, 64], "i8"))
    x = net.node("Transpose", x, perm=[0, 1, 3, 2])
    x = net.node("Pad", x, net.constant([0, 0, 1, 0, 0, 0, -1, 0], "i8"))
    return net.node("Reshape", x, net.constant(SHAPE, "i8"))


def shuffles(net: Network, x: str) -> str:
    x = net.node("Reshape", x, net.constant([1, 8, 16, 64], "i8"))
    x = net.node("Transpose", x, perm=[0, 1, 3, 2])
    return net.node("Relu", net.node("Reshape", x, net.constant(SHAPE, "i8")))


def residuals(net: Network, x: str) -> str:
    return net.node("Relu", net.node("Add", net.conv(x, 3), x))


def projections(net: Network, x: str) -> str:
    inner = net.node("Relu", net.conv(x, 3))
    return net.node("Relu", net.node("Add", net.conv(inner), net.conv(x)))


def elementwise(net: Network, x: str) -> str:
    x = net.node("Mul", x, net.constant(0.9))
    return net.node("Tanh", net.node("Add", x, net.constant(0.1)))


def affine(net: Network, x: str) -> str:
    x = net.node("Mul", x, net.constant(np.roll([1, -1] * 4, len(net.nodes)).reshape(8, 1, 1)))
    return net.node("Add", x, net.factors(CHANNELS, 1, 1))


def outputs(net: Network, x: str) -> str:
    x = net.conv(x)
    net.outputs.append(net.node("Identity", net.node("Add", net.conv(x), net.constant(1))))
    return x


def partitions(net: Network, x: str) -> str:
    return net.node("Softmax", net.conv(x, 3), axis=1)


def qdq(net: Network, x: str) -> str:
    def rounded(value: str) -> str:
        grid = net.constant(0.05), net.constant(128, "u1")
        return net.node("DequantizeLinear", net.node("QuantizeLinear", value, *grid), *grid)

    stored = net.constant(net.random.integers(0, 255, (CHANNELS, CHANNELS, 1, 1)), "u1")
    weights = net.node("DequantizeLinear", stored, net.constant(0.01), net.constant(128, "u1"))
    return rounded(net.node("Conv", rounded(x) if x == "x" else x, weights))


Block = Callable[[Network, str], str]
KINDS: dict[str, Block] = {
    block.__name__: block
    for block in (
        layers,
        movement,
        shuffles,
        residuals,
        projections,
        elementwise,
        affine,
        outputs,
        partitions,
        qdq,
    )
}


def write_model(block: Block, size: int, path: Path) -> None:
    net, x = Network(), "x"
    while len(net.nodes) < size:
        x = block(net, x)
    ports = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, SHAPE)
        for name in ["x", *net.outputs, net.conv(x)]
    ]
    graph = helper.make_graph(net.nodes, "scale", ports[:1], ports[1:], net.constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(program: Path, command: str, model: Path) -> float:
    package = model.with_suffix(".pkg")
    flags = ["-o", str(package)] if command == "import" else []
    seconds = cpu_seconds(program, command, model, *flags)
    shutil.rmtree(package, ignore_errors=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), help=f"of {', '.join(KINDS)}")
    parser.add_argument("--program", type=Path, default=BUILD / "wavenn")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"there is no kind {', '.join(sorted(unknown))}")
    print("| Graph | `inspect`, ms | Ratio | `import`, ms | Ratio |\n|---|---|---|---|---|")
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            models = [Path(scratch, f"{size}.onnx") for size in SIZES]
            for size, model in zip(SIZES, models, strict=True):
                write_model(KINDS[kind], size, model)
            cells = [kind]
            for command in ("inspect", "import"):
                runs = [
                    [measure(options.program, command, model) for model in models]
                    for _ in range(options.runs)
                ]
                small, large = np.median(runs, axis=0)
                ratio = np.median([second / first for first, second in runs])
                cells += [f"{1000 * small:.0f}, {1000 * large:.0f}", f"{ratio:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

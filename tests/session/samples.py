"""Small models, and ways to damage a package, for the tests of its life cycle."""

import hashlib
import json
import resource
import shutil

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPE = (1, 8, 1, 32)


def save(path, nodes, inputs, outputs, constants=None):
    """`inputs` and `outputs` map names to float32 shapes, or to (type, shape) pairs."""

    def ports(table):
        for name, port in table.items():
            typed = port is not None and len(port) == 2 and isinstance(port[1], list)
            yield helper.make_tensor_value_info(
                name, *(port if typed else (TensorProto.FLOAT, port))
            )

    weights = [numpy_helper.from_array(data, name) for name, data in (constants or {}).items()]
    graph = helper.make_graph(nodes, "sample", list(ports(inputs)), list(ports(outputs)), weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


def weights(seed, gain=0.3):
    return (gain * np.random.default_rng(seed).standard_normal((8, 8, 1, 3))).astype(np.float32)


def conv(source, result, name=None):
    return helper.make_node("Conv", [source, "w"], [result], name or result, pads=[0, 1, 0, 1])


def network(path, seed=0, tail=None, width=SHAPE[3], gain=0.3, names=("first", "relu", "second")):
    """Conv, Relu, Conv from x to y, and then the operator `tail`, if any."""
    nodes = [
        conv("x", "a", names[0]),
        helper.make_node("Relu", ["a"], ["b"], names[1]),
        conv("b", "c" if tail else "y", names[2]),
    ]
    if tail:
        nodes.append(helper.make_node(tail, ["c"], ["y"], "tail"))
    shape = (*SHAPE[:3], width)
    return save(path, nodes, {"x": shape}, {"y": shape}, {"w": weights(seed, gain)})


def byte_product(path, matrix):
    """QLinearMatMul from 16 bytes to 4, with scales of 1 and zero points of 0."""
    names = ["x", "one", "zero", "w", "one", "zero", "one", "zero"]
    constants = {"one": np.array(1, np.float32), "zero": np.array(0, np.uint8), "w": matrix}
    ports = {"x": (TensorProto.UINT8, [1, 16])}, {"y": (TensorProto.UINT8, [1, 4])}
    return save(path, [helper.make_node("QLinearMatMul", names, ["y"])], *ports, constants)


def expected(x, seed=0):
    """What `network` without a tail computes."""

    def convolve(data):
        padded = np.pad(data[0, :, 0].astype(np.float64), ((0, 0), (1, 1)))
        taps = [weights(seed)[:, :, 0, k] @ padded[:, k : k + data.shape[3]] for k in range(3)]
        return sum(taps)[None, :, None]

    return convolve(np.maximum(convolve(x), 0))


def sample(seed=1, shape=SHAPE):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def npz(path, **arrays):
    np.savez(path, **arrays)
    return path


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def only(package, name):
    (path,) = package.glob(f"runtimes/*/{name}")
    return path


def reseal(path, **changes):
    """Edits a sealed document as someone would who has read docs/packages.md. Returns the seal."""

    class Real(float):
        """Keeps the digits as they were written."""

        def __init__(self, text):
            self.text = text

    def mark(value):
        if isinstance(value, dict):
            return {key: mark(item) for key, item in value.items()}
        if isinstance(value, list):
            return [mark(item) for item in value]
        return f"@real{value.text}real@" if isinstance(value, Real) else value

    def dump(value):
        text = json.dumps(mark(value), indent=2, sort_keys=True, ensure_ascii=False)
        return text.replace('"@real', "").replace('real@"', "") + "\n"

    document = {**json.loads(path.read_text(), parse_float=Real), **changes}
    del document["seal"]
    document["seal"] = hashlib.sha256(dump(document).encode()).hexdigest()
    path.write_text(dump(document))
    return document["seal"]


def swap_nbg_and_reseal(package, other):
    """Gives the build's new seal."""
    shutil.copy(only(other, "*.nb"), only(package, "*.nb"))
    nbgs = json.loads(only(other, "build.json").read_text())["nbg"]
    return reseal(only(package, "build.json"), nbg=nbgs)


def disk_of(size):
    """For subprocess's preexec_fn: no file can grow past `size` bytes, as on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

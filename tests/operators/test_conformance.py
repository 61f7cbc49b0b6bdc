"""ONNX's own test cases. Each either passes or is refused by name; none may be answered wrongly."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from operators.running import Refused, run, run_peer

DEBIAN = Path("/usr/share/libonnx-testdata/data")
ENGINES = ["oracle", "cpu"]
TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13}

# ONNX's generator shifts dilated windows by the overhang of ceil_mode: it averages a tensor of ones
# to 0.64 where no window meets a pad. ONNX Runtime gives the answer here instead.
MISGENERATED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list
    outputs: list
    stored: bool = False


def has_plain_ports(model):
    ports = [*model.graph.input, *model.graph.output]
    return all(port.type.tensor_type.elem_type in TYPES for port in ports)


def stored_cases(folder):
    for path in sorted(folder.glob("*/model.onnx")):
        case = Case(path.parent.name, onnx.load(path), [], [], stored=True)
        for kind, arrays in ("input", case.inputs), ("output", case.outputs):
            files = path.parent.glob(f"test_data_set_0/{kind}_*.pb")
            if has_plain_ports(case.model):
                files = sorted(files, key=lambda file: (len(file.name), file.name))
                arrays += [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
        yield case


def generated_cases():
    def arrays(values):
        tensor = onnx.TensorProto
        return [
            numpy_helper.to_array(v) if isinstance(v, tensor) else np.asarray(v) for v in values
        ]

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        cases = collect_testcases(None)
    for case in cases:
        values = case.data_sets[0] if has_plain_ports(case.model) else ([], [])
        yield Case(case.name, case.model, *map(arrays, values))


def operators_of(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


def names_a_cause(message, model):
    words = set(re.findall(r"\w+", message))
    ports = {port.name for port in [*model.graph.input, *model.graph.output]}
    quoted = set(re.findall(r"'([^']+)'", message))
    return bool(words & {"opset", *operators_of(model.graph)} or quoted & ports)


def difference(case, actual, expected):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape} for {expected.dtype}{expected.shape}"
    if expected.dtype.kind != "f":
        same = actual == expected
    else:
        # ONNX's tolerance. Its half-precision answers are rounded at every step, and ours once.
        relative, absolute = (4e-3, 1e-3) if expected.dtype == np.float16 else (1e-3, 1e-7)
        if case.name.startswith("test_dft") and not case.stored:
            absolute = 1e-5  # Where the answer is zero, these expect their own rounding noise.
        same = np.isclose(actual, expected, relative, absolute, equal_nan=True)
    return None if same.all() else f"{actual[~same][:3]} for {expected[~same][:3]}"


def judge(wavenn, case, engine, folder):
    """One of "passed", "refused" and "wrong", and the reason."""
    graph = case.model.graph
    stored = {tensor.name for tensor in graph.initializer}
    names = [port.name for port in graph.input if port.name not in stored]
    onnx.save(case.model, folder / "model.onnx")
    try:
        inputs = dict(zip(names, case.inputs, strict=False))
        outputs = run(wavenn, folder / "model.onnx", inputs, engine, folder)
    except Refused as refusal:
        message = str(refusal).replace(str(folder), "")
        return "refused" if names_a_cause(message, case.model) else "wrong", message
    if case.name == MISGENERATED:
        case.outputs = list(run_peer(folder / "model.onnx", inputs).values())
    for port, expected in zip(graph.output, case.outputs, strict=True):
        if fault := difference(case, outputs[port.name], expected):
            return "wrong", f"{port.name}: {fault}"
    return "passed", ""


def check(wavenn, cases, engine, folder, least):
    verdicts = {case.name: judge(wavenn, case, engine, folder) for case in cases}
    for name, (verdict, reason) in verdicts.items():
        if verdict != "passed":
            print(f"{verdict} {name}: {reason}")
    passed = sum(verdict == "passed" for verdict, _ in verdicts.values())
    print(f"{engine}: {passed} of {len(verdicts)} passed")
    assert [name for name, (verdict, _) in verdicts.items() if verdict == "wrong"] == []
    assert passed >= least


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("suite", "least"), [("node", 750), ("pytorch-converted", 76), ("pytorch-operator", 31)]
)
def test_debians_cases(wavenn, lacking, tmp_path, engine, suite, least):
    if not DEBIAN.is_dir():
        lacking("libonnx-testdata")
    check(wavenn, stored_cases(DEBIAN / suite), engine, tmp_path, least)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_the_newest_cases(wavenn, tmp_path, engine):
    check(wavenn, generated_cases(), engine, tmp_path, 1000)

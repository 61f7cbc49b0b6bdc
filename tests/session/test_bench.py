"""`wavenn bench` times what a next input would run, and never an engine that was made for one."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from session import samples

SHAPE = [4, 8]
INPUTS = {"x": np.ones(SHAPE, np.float32), "sizes": np.array([8, 4]), "rate": np.array(1)}
node = helper.make_node


def branch(name, *nodes):
    result = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    return helper.make_graph(nodes, name, [], [result])


def choose(other):
    branches = {
        "then_branch": branch("then", node("Relu", ["x"], ["a"])),
        "else_branch": branch("else", other),
    }
    return node("If", ["chosen"], ["y"], **branches)


BY_DATA = [
    node("ReduceMax", ["x"], ["top"], keepdims=0),
    node("Greater", ["top", "zero"], ["chosen"]),
]
BY_RATE = [node("Cast", ["rate"], ["chosen"], to=TensorProto.BOOL)]
ALIKE, UNLIKE = node("Neg", ["x"], ["b"]), node("Transpose", ["x"], ["b"])
COUNT = [
    node("ArgMax", ["x"], ["places"], axis=1, keepdims=0),
    node("Slice", ["places", "start", "one"], ["end"]),
    node("Add", ["end", "one"], ["count"]),
    node("Slice", ["x", "start", "count"], ["y"]),
]
RESHAPE = [node("Reshape", ["x", "sizes"], ["y"])]


def save(folder, nodes):
    read = {name for each in nodes for name in each.input} | {"x"}
    arrays = {name: array for name, array in INPUTS.items() if name in read}
    ports = {
        name: (helper.np_dtype_to_tensor_dtype(array.dtype), list(array.shape))
        for name, array in arrays.items()
    }
    constants = {"zero": np.array(0, np.float32), "start": np.array([0]), "one": np.array([1])}
    constants = {name: array for name, array in constants.items() if name in read}
    model = samples.save(folder / "model.onnx", nodes, ports, {"y": None}, constants)
    return model, samples.npz(folder / "inputs.npz", **arrays)


def check(wavenn, arguments, specialised_on, settings):
    result = wavenn.json("bench", *arguments, "--pairs", 32)
    assert (result["specialised_on"], result["settings"]) == (specialised_on, settings)
    assert result["engines_made"] == (result["evidence"]["runs"] if specialised_on else 1)
    text = wavenn("bench", *arguments, "--pairs", 32).stdout
    assert ("makes it again" in text) == bool(specialised_on)
    assert ("Held fixed" in text) == bool(settings)
    assert all(f"'{name}'" in text for name in specialised_on + settings)


@pytest.mark.parametrize("seeded", [True, False])
@pytest.mark.parametrize(
    ("nodes", "specialised_on", "settings"),
    [
        pytest.param([*BY_DATA, choose(ALIKE)], [], [], id="branches side by side"),
        pytest.param([*BY_DATA, choose(UNLIKE)], ["x"], [], id="branches of two shapes"),
        pytest.param(COUNT, ["x"], [], id="a shape from the data"),
        pytest.param([*BY_RATE, choose(UNLIKE)], [], ["rate"], id="a setting"),
    ],
)
def test_each_run_is_a_next_inputs(wavenn, tmp_path, nodes, specialised_on, settings, seeded):
    model, inputs = save(tmp_path, nodes)
    check(wavenn, [model] if seeded else [model, "--inputs", inputs], specialised_on, settings)


def test_an_input_stays_only_if_it_is_fixed(wavenn, tmp_path):
    model, inputs = save(tmp_path, RESHAPE)
    check(wavenn, [model, "--inputs", inputs], ["sizes"], [])
    check(wavenn, [model, "--fix", "sizes=8,4"], [], ["sizes"])


def test_the_profile_of_a_specialised_engine(wavenn, tmp_path):
    model, _ = save(tmp_path, COUNT)
    result = wavenn.json("bench", model, "--profile", "--pairs", 32)
    assert not {"ArgMax", "Add"} & {step["op"] for step in result["profile"]}

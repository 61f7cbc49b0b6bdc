"""Each operator of TensorFlow Lite gives what LiteRT's reference kernels give."""

import re
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType

from lite import files
from lite.networks import NETWORKS

CASES = [(name, kind) for name, (_, kinds) in NETWORKS.items() for kind in kinds]


def most_steps_off(name, kind):
    """LiteRT's int16 functions come from small tables, and its resizing has weights of ten bits."""
    if kind != "i16":
        return 1
    return 256 if re.match("EXP|LOG|GELU|TANH|RESIZE_BILINEAR", name) else 2


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_operator(answers, name, kind):
    file, feed = files.convert(NETWORKS[name][0], kind)
    # The reference LRN leaves out the last channel of its window, as TensorFlow does not.
    kernels = OpResolverType.BUILTIN if name.startswith("LRN") else OpResolverType.BUILTIN_REF
    expected = files.peer_answers(file, feed, kernels)
    actual = answers(file, feed)
    assert list(actual) == list(expected)
    for got, right in zip(actual.values(), expected.values(), strict=True):
        assert (got.dtype, got.shape) == (right.dtype, right.shape)
        if right.dtype == np.float32:
            np.testing.assert_allclose(
                got, right, rtol=1e-4, atol=1e-5 if kind == "float" else 0.03
            )
        else:
            steps = most_steps_off(name, kind) if right.dtype == files.KINDS[kind] else 0
            np.testing.assert_allclose(got.astype(int), right.astype(int), rtol=0, atol=steps)


def test_every_operator_of_the_table_is_tried_and_is_in_the_manual():
    root = Path(__file__).parents[2]
    table = (root / "src/import/tflite/operators.def").read_text()
    rows = {name: int(code) for code, name in re.findall(r"^WN_LITE\((\d+), (\w+)", table, re.M)}
    assert rows == {name: getattr(schema.BuiltinOperator, name) for name in rows}
    tried = set()
    for network, kinds in NETWORKS.values():
        model = schema.ModelT.InitFromPackedBuf(files.convert(network, kinds[-1])[0])
        tried |= {code.builtinCode for code in model.operatorCodes}
    assert {name for name, code in rows.items() if code not in tried} == {"DENSIFY"}  # test_files
    assert set(rows) <= set(re.findall(r"\w+", (root / "docs/tflite.md").read_text()))

"""The NPU holds a single row otherwise than a matrix, so no view may pass between them."""

import numpy as np
import pytest

from operators.running import run
from quantisation import models
from quantisation.models import Sketch


@pytest.mark.parametrize("op", ["Concat", "Pad", "Slice"])
def test_between_a_row_and_a_matrix(wavenn, sdk, tmp_path, op):
    net = Sketch((3 if op == "Slice" else 1, 16))
    y = net.node("MatMul", "x", net.weights(16, 16, 1)[..., 0, 0])
    operands = {
        "Concat": [net.node("Relu", y)],
        "Pad": [net.constant([1, 0, 1, 0], np.int64)],
        "Slice": [net.constant([1], np.int64), net.constant([2], np.int64)],
    }
    y = net.node(op, y, *operands[op], **({"axis": 0} if op == "Concat" else {}))
    net.node("Relu", y)
    model, x = net.save(tmp_path / "m.onnx"), models.sample(net.shape, 1)
    wavenn("compile", model, "-o", tmp_path / "p")
    wavenn("qualify", tmp_path / "p")
    ours = run(wavenn, tmp_path / "p", {"x": x}, "hybrid", tmp_path)["y"]
    assert models.snr(ours, models.peer_answer(model, x)) > 50

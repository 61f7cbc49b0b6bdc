"""A small model and real speech, for the tests of wavenn's clients."""

from pathlib import Path

import numpy as np
import onnx
import pytest

SPEECH = Path("/usr/share/pocketsphinx/test/data/goforward.raw")


@pytest.fixture(scope="session")
def write_model():
    """Writes Conv and Relu, then `middle`, then another Conv, on x [1,4,T]."""

    def write(path, middle="Identity(b)", nudge=0.0):
        model = onnx.parser.parse_model(
            f"""<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
            small (float[1,4,T] x) => (float[1,4,T] y) {{
                a = Conv<pads=[1,1]>(x, first)
                b = Relu(a)
                c = {middle}
                y = Conv<pads=[1,1]>(c, second)
            }}"""
        )
        weights = np.random.default_rng(1).normal(0, 0.4, (2, 4, 4, 3)).astype(np.float32)
        weights[1, 0, 0, 0] += nudge
        for name, array in zip(("first", "second"), weights, strict=True):
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        onnx.save(model, path)
        return path

    return write


@pytest.fixture(scope="session")
def feed():
    return {"x": np.random.default_rng(2).normal(size=(1, 4, 24)).astype(np.float32)}


@pytest.fixture(scope="session")
def speech(lacking):
    """ "Go forward ten meters", as 16 kHz, 16-bit samples with silence before and after."""
    if not SPEECH.exists():
        lacking("pocketsphinx-testdata")
    return np.fromfile(SPEECH, "<i2")

import itertools

import pytest

from operators.running import run
from quantisation import models


@pytest.fixture
def answer(wavenn, tmp_path):
    """What the oracle makes of a package's quantised graph, or of a model."""
    return lambda path, x: run(wavenn, path, {"x": x}, "oracle", tmp_path)["y"]


@pytest.fixture
def quantise(wavenn, tmp_path):
    """Imports a model, calibrated on eight seeded inputs. Gives the package."""
    numbers = itertools.count()

    def call(model, shape, *flags, precision="u8", command="import"):
        number = next(numbers)
        seen = models.samples(tmp_path / f"seen{number}", shape, range(100, 108))
        package = tmp_path / f"package{number}"
        flags = [*flags, "--precision", precision] if precision else flags
        wavenn(command, model, "-o", package, "--calibrate", seen, *flags)
        return package

    return call


@pytest.fixture
def ratio(answer):
    """A package's signal-to-noise ratio against ONNX Runtime, on an input that it has not seen."""

    def measure(package, model, shape=(1, 8, 12, 12)):
        x = models.sample(shape, 1)
        return models.snr(answer(package, x), models.peer_answer(model, x))

    return measure

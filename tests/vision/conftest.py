import pytest

from vision import colours
from wavenn import Vision


@pytest.fixture(scope="session")
def colour_detector(tmp_path_factory):
    """The flags that name it."""
    model = colours.detector(tmp_path_factory.mktemp("colours") / "detector.onnx")
    return ["--model", model, "--head", "rows", "--letterbox", *colours.UNIT]


@pytest.fixture(scope="session")
def colour_segmenter(tmp_path_factory):
    model = colours.segmenter(tmp_path_factory.mktemp("colours") / "segmenter.onnx")
    return ["--model", model, *colours.UNIT]


@pytest.fixture
def opened(wavenn, tmp_path):
    """Imports a model with its task and flags, and opens the package on the CPU."""

    def call(model, task, *flags, **limits):
        wavenn("import", model, "-o", tmp_path / "opened", "--force", "--task", task, *flags)
        return Vision(tmp_path / "opened", mode="cpu", **limits)

    return call

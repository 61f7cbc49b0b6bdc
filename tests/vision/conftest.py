import pytest

from vision import colours


@pytest.fixture(scope="session")
def colour_detector(tmp_path_factory):
    """The flags that name it."""
    model = colours.detector(tmp_path_factory.mktemp("colours") / "detector.onnx")
    return ["--model", model, "--head", "rows", "--letterbox", *colours.UNIT]


@pytest.fixture(scope="session")
def colour_segmenter(tmp_path_factory):
    model = colours.segmenter(tmp_path_factory.mktemp("colours") / "segmenter.onnx")
    return ["--model", model, *colours.UNIT]

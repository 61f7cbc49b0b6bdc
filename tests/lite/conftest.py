import pytest

from wavenn import InferenceSession


@pytest.fixture
def answers(tmp_path):
    """Gives wavenn's outputs for a file's bytes, by name."""

    def run(file, feed, mode="cpu"):
        (path := tmp_path / "m.tflite").write_bytes(file)
        with InferenceSession(path, mode=mode) as session:
            names = [port.name for port in session.get_outputs()]
            return dict(zip(names, session.run(None, feed), strict=True))

    return run

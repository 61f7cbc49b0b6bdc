import pytest
import soundfile


@pytest.fixture(scope="module")
def archive(data):
    return data("models/DeepFilterNet3_onnx.tar.gz")


@pytest.fixture(scope="module")
def noisy(data):
    return soundfile.read(data("audio/pairs/noisy/p232_001.flac"), dtype="float32")[0]


@pytest.fixture
def denoise(wavenn, tmp_path):
    """Takes samples through files of floats, and returns them with the command's result."""

    def run(samples, *flags, rate=48000):
        soundfile.write(tmp_path / "in.wav", samples, rate, "FLOAT")
        result = wavenn.json(
            "denoise", tmp_path / "in.wav", tmp_path / "out.wav", "--force", *flags
        )
        return soundfile.read(tmp_path / "out.wav", dtype="float32")[0], result

    return run

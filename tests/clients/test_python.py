"""The Python module, on the built library."""

import numpy as np
import onnxruntime
import pytest

import wavenn


@pytest.fixture(scope="module")
def model(write_model, tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("python") / "small.onnx")


def reference(model, feed):
    return onnxruntime.InferenceSession(model).run(None, feed)[0]


def test_a_session_behaves_as_onnx_runtimes_does(model, feed):
    session = wavenn.InferenceSession(model.read_bytes(), providers=["CPUExecutionProvider"])
    assert session.get_inputs() == [wavenn.NodeArg("x", "tensor(float)", [1, 4, None])]
    (first,) = session.run(["y"], feed)
    strided = {"x": feed["x"].astype(">f4")[:, :, ::-2]}
    (second,) = session.run(None, strided)
    np.testing.assert_allclose(first, reference(model, feed), atol=1e-5)
    np.testing.assert_allclose(second, reference(model, {"x": feed["x"][:, :, ::-2]}), atol=1e-5)


def test_mistakes_raise(model, feed):
    with wavenn.InferenceSession(model, mode="cpu") as session:
        with pytest.raises(wavenn.WavennError, match="float64"):
            session.run(None, {"x": feed["x"].astype(float)})
        with pytest.raises(ValueError, match="none of the outputs"):
            session.run(["z"], feed)
    with pytest.raises(ValueError, match="closed"):
        session.run(None, feed)


def test_from_model_to_strict_run(model, feed, tmp_path):
    package = tmp_path / "package"
    wavenn.compile(model, package, shapes={"x": feed["x"].shape})
    with pytest.raises(wavenn.WavennError, match="qualif"):
        wavenn.InferenceSession(package, mode="strict")
    with pytest.warns(wavenn.WavennWarning, match="qualif"):
        wavenn.InferenceSession(package).close()

    wavenn.qualify(package, [feed])
    with wavenn.InferenceSession(package, mode="strict") as session:
        np.testing.assert_allclose(session.run(None, feed)[0], reference(model, feed), atol=0.02)
        assert session.evidence()["provider"] == "npu"


def test_calibration_takes_arrays(model, feed, tmp_path):
    package = tmp_path / "package"
    wavenn.compile(model, package, shapes={"x": (1, 4, 24)}, precision="u8", calibration=[feed])
    error = wavenn.InferenceSession(package, mode="cpu").run(None, feed)[0] - reference(model, feed)
    assert np.abs(error).max() < 0.2


def test_a_vad_stream_finds_speech_however_it_is_fed(speech, data):
    with wavenn.VadStream(data("models/silero_vad.onnx"), mode="cpu") as stream:
        whole = np.concatenate([stream.push(speech), stream.flush()])
        stream.reset()
        parts = [stream.push(part / 32768) for part in np.array_split(speech, 37)]
        np.testing.assert_array_equal(np.concatenate([*parts, stream.flush()]), whole)
        assert (stream.sample_rate, stream.hop) == (16000, 512)
    assert whole[:8].max() < 0.5 < whole[25:55].mean()


def test_a_denoise_stream_turns_noise_down():
    noise = np.random.default_rng(3).normal(0, 0.05, 96000)
    with wavenn.DenoiseStream(engine="mask", mode="cpu") as stream:
        quiet = np.concatenate([stream.push(noise), stream.flush()])
    assert quiet.shape == noise.shape
    assert 0 < quiet.std() < noise.std() / 2


def test_a_denoise_stream_keeps_faint_speech_unless_told_not_to(speech, data):
    faint = np.repeat(speech, 3) / 32768 / 300
    model, kept = data("models/DeepFilterNet3_onnx.tar.gz"), {}
    for control in True, False:
        with wavenn.DenoiseStream(model, mode="cpu", level_control=control) as stream:
            kept[control] = np.concatenate([stream.push(faint), stream.flush()]).std() / faint.std()
    assert kept[False] < 0.3 and kept[True] > 0.7

"""NonMaxSuppression, NonZero, Compress and the tails that they begin, beside ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper

from operators import detectors
from operators.detectors import FLOAT, INT64, Builder
from operators.running import Refused, assert_within_range, run, run_peer, seeds


def ports_of(inputs):
    return {k: (helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in inputs.items()}


@pytest.mark.parametrize("seed", seeds(40, 1000))
def test_suppression_picks_what_onnx_runtime_does(wavenn, tmp_path, seed):
    """Coarse numbers give equal scores, flat and flipped boxes, and overlaps at the threshold."""
    random = np.random.default_rng(seed)
    batch, classes, count = random.integers(1, 3), random.integers(1, 4), random.integers(1, 300)
    steps = random.choice([4, 8, 1 << 20])
    inputs = {
        "boxes": np.float32(random.integers(-1, steps, (batch, count, 4)) / steps),
        "scores": np.float32(random.integers(-1, steps, (batch, classes, count)) / steps),
    }
    settings = [random.choice([0, 3, 50, 2**63 - 1])], [random.choice([0, 0.25, 0.5, 1.0])], [0.5]
    net = Builder()
    given = settings[: random.choice([0, 1, 2, 2, 3, 3, 3])]
    net.NonMaxSuppression("boxes", "scores", *given, center_point_box=seed % 2, to_be="y")
    model = net.save(tmp_path / "m.onnx", ports_of(inputs), {"y": (INT64, [None, 3])})
    assert_within_range(run(wavenn, model, inputs, "cpu", tmp_path), run_peer(model, inputs), 0)


@pytest.mark.parametrize("seed", seeds(12, 200))
def test_non_zero_and_compress(wavenn, tmp_path, seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 5, random.integers(1, 5))
    x = random.integers(0, 2, shape).astype(random.choice(["float32", "int64", "uint8", "bool"]))
    inputs = {"x": x, "keep": random.random(random.integers(1, 6)) < 0.6}
    net = Builder()
    net.NonZero("x", to_be="where")
    net.Compress("x", "keep", to_be="flat")
    net.Compress("x", "keep", axis=random.integers(-x.ndim, x.ndim), to_be="along")
    kind = ports_of(inputs)["x"][0], None
    outputs = {"where": (INT64, None), "flat": kind, "along": kind}
    model = net.save(tmp_path / "m.onnx", ports_of(inputs), outputs)
    assert_within_range(run(wavenn, model, inputs, "cpu", tmp_path), run_peer(model, inputs), 0)


@pytest.mark.parametrize("ending", detectors.ENDINGS)
@pytest.mark.parametrize(("mode", "side"), [("oracle", 16), ("cpu", 16), ("cpu", 72)])
def test_exporters_endings(wavenn, tmp_path, ending, mode, side):
    """The larger one has nodes that the CPU engine runs."""
    model = detectors.detector(tmp_path / "m.onnx", ending, side)
    found = []
    for seed in None, 1:
        inputs = detectors.photo(seed, side)
        found.append(run(wavenn, model, inputs, mode, tmp_path))
        assert_within_range(found[-1], run_peer(model, inputs), 1e-5)
    nothing, something = (np.count_nonzero(next(iter(outputs.values()))) for outputs in found)
    assert nothing == 0 and something > 20


def test_a_selection_among_constants_is_folded(wavenn, tmp_path):
    """Old exporters spell arange so."""
    net = Builder()
    ones = net.Expand([1], net.Shape("x", start=3))
    ramp = net.Cast(net.NonZero(ones), to=FLOAT)
    net.Conv(net.Add("x", ramp), np.ones((2, 3, 1, 1)), to_be="y")
    model = net.save(tmp_path / "m.onnx", {"x": (FLOAT, [1, 3, "h", "w"])}, {"y": (FLOAT, None)})
    inputs = detectors.photo(1)
    assert_within_range(run(wavenn, model, inputs, "cpu", tmp_path), run_peer(model, inputs), 1e-6)


def test_layers_after_a_selection_are_left_to_onnx_runtime(wavenn, tmp_path):
    net = Builder()
    net.Conv(net.Compress("x", "keep", axis=3), np.ones((2, 3, 1, 1)), to_be="y")
    inputs = detectors.photo(1) | {"keep": np.array([True, False, True])}
    model = net.save(tmp_path / "m.onnx", ports_of(inputs), {"y": (FLOAT, None)})
    with pytest.raises(Refused, match=r"\(Conv\): it is a layer that follows"):
        run(wavenn, model, inputs, "cpu", tmp_path)
    outputs = run(wavenn, model, inputs, "hybrid", tmp_path)
    assert_within_range(outputs, run_peer(model, inputs), 1e-6)


def test_so_is_a_tail_that_proves_unsupported_as_it_runs(wavenn, tmp_path):
    net = Builder()
    kept = net.Compress("x", "keep", axis=3)
    form = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    net.Resize(kept, "", [1, 1, 1, 1.5], to_be="y", **form)
    inputs = detectors.photo(1) | {"keep": np.array([True, False, True, True])}
    model = net.save(tmp_path / "m.onnx", ports_of(inputs), {"y": (FLOAT, None)})
    with pytest.raises(Refused, match="Resize"):
        run(wavenn, model, inputs, "cpu", tmp_path)
    assert_within_range(run(wavenn, model, inputs, "hybrid", tmp_path), run_peer(model, inputs), 0)


@pytest.mark.parametrize(
    ("boxes", "settings", "words"),
    [
        ((1, 5, 3), [], r"must be \[B,N,4\] and \[B,C,N\]"),
        ((1, 4, 4), [], r"must be \[B,N,4\] and \[B,C,N\]"),
        ((1, 5, 4), [[3], [1.5]], "iou_threshold is 1.5"),
        ((1, 5, 4), [[3, 4]], "must be one number"),
        ((1, 5, 4), [[3.0]], "cannot be float32"),
    ],
)
def test_an_unsound_suppression_is_refused(wavenn, tmp_path, boxes, settings, words):
    inputs = {"boxes": np.ones(boxes, np.float32), "scores": np.ones((1, 2, 5), np.float32)}
    net = Builder()
    net.NonMaxSuppression("boxes", "scores", *settings, to_be="y")
    model = net.save(tmp_path / "m.onnx", ports_of(inputs), {"y": (INT64, None)})
    with pytest.raises(Refused, match=f"NonMaxSuppression.*{words}"):
        run(wavenn, model, inputs, "cpu", tmp_path)

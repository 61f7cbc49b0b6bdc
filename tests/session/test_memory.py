"""Large weights are in memory once, and a session does not depend on its model's file."""

import resource
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime
import pytest

import bench_memory as memory
import wavenn as library
from bench_memory import Stack

MEGABYTES = 100
WINOGRAD_ALLOWANCE = 48 << 20


@pytest.fixture(scope="module")
def footprint(tmp_path_factory):
    """The program's own peak, on a model of next to nothing."""
    folder = tmp_path_factory.mktemp("nothing")
    Stack("MatMul", 1).save(0.001, folder)
    return memory.run(folder, "model.onnx")


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    for path in tmp_path.rglob("*"):
        if path.is_file():
            path.unlink()


@pytest.mark.parametrize(
    "stack",
    [
        Stack("MatMul", 25),
        Stack("MatMul", 1, storage="float_data"),
        Stack("Gemm", 1, storage="external", open_batch=True),
        Stack("Conv", 42, kernel=3, open_batch=True, normalised=True),
    ],
    ids=str,
)
def test_the_peak_is_little_above_the_weights(stack, folder, footprint):
    weights = stack.save(MEGABYTES, folder)
    most = 1.25 * weights + WINOGRAD_ALLOWANCE * (stack.kernel == 3)
    assert weights < memory.run(folder, "model.onnx") - footprint <= most
    assert memory.make_package(folder) - footprint <= 2.25 * weights
    assert memory.run(folder, "package") - footprint <= most
    if stack.open_batch:
        assert memory.run_from_python(folder, "wavenn", True) - footprint <= most

    peer = onnxruntime.InferenceSession(folder / "model.onnx")
    (expected,) = peer.run(None, dict(np.load(folder / "1.npz")))
    for name in ("model.onnx", "package"):
        (got,) = np.load(folder / f"{name}.npz").values()
        np.testing.assert_allclose(got, expected, rtol=0, atol=expected.max() / 1000)


@pytest.mark.parametrize("storage", ["raw_data", "external"])
@pytest.mark.parametrize("open_batch", [False, True])
def test_overwriting_the_files_changes_no_answer(storage, open_batch, folder):
    """The second batch size takes other packed weights than the first: Winograd's."""
    stack = Stack("Conv", 16, kernel=3, storage=storage, open_batch=open_batch, side=8)
    stack.save(40, folder)
    feeds = [dict(np.load(folder / "1.npz"))]
    feeds += [{"x0": feeds[0]["x0"].repeat(3, 0)}] * open_batch

    def session():
        return library.InferenceSession(folder / "model.onnx", mode="cpu")

    expected, held = [session().run(None, feed) for feed in feeds], session()
    for feed, answer, size in zip(feeds, expected, [50 << 20, 0], strict=False):
        for name in ("model.onnx", "weights"):
            (folder / name).write_bytes(b"\x7f" * size)
        assert np.std(answer) > 0
        np.testing.assert_array_equal(held.run(None, feed), answer)


def test_weights_that_no_disk_takes_stay_in_memory(wavenn, folder):
    Stack("MatMul", 10, open_batch=True).save(40, folder)
    command = ["run", folder / "model.onnx", "--inputs", folder / "1.npz", "--outputs"]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    wavenn(*command, folder / "aside.npz", env={"TMPDIR": folder / "missing"})
    wavenn(*command, folder / "kept.npz", preexec_fn=limit_files)
    assert (folder / "kept.npz").read_bytes() == (folder / "aside.npz").read_bytes()


def test_a_limited_address_space_takes_three_times_the_weights(wavenn, folder):
    weights = Stack("MatMul", 25).save(2 * MEGABYTES, folder)
    most = 3 * weights + (100 << 20)  # the second is for the program's libraries

    def limit_addresses():
        resource.setrlimit(resource.RLIMIT_AS, (most, most))

    command = ["run", folder / "model.onnx", "--inputs", folder / "1.npz", "--outputs"]
    wavenn(*command, folder / "limited.npz", preexec_fn=limit_addresses)
    wavenn(*command, folder / "free.npz")
    assert (folder / "limited.npz").read_bytes() == (folder / "free.npz").read_bytes()


def test_a_factor_that_follows_the_shape_fills_no_memory(folder):
    """The factor goes into the packed weights, so each shape has its own."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        scaled (float[n, 1000] x) => (float[n, 1000] y) {
            product = MatMul(x, w)
            rows = Shape<end = 1>(x)
            factor = Cast<to = 1>(rows)
            y = Mul(product, factor)
        }""")
    weights = np.random.default_rng(0).random((1000, 1000), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, folder / "model.onnx")
    session = library.InferenceSession(folder / "model.onnx", mode="cpu")

    def resident_after(sizes):
        for rows in sizes:
            (found,) = session.run(None, {"x": np.ones((rows, 1000), np.float32)})
            np.testing.assert_allclose(found[-1], rows * weights.sum(0), rtol=1e-4)
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    settled = resident_after(range(1, 11))
    assert resident_after([*range(11, 31), 2]) - settled < 5 * weights.nbytes

"""The model of the Wave's arithmetic gives the simulator's bits, for each kind of call."""

import numpy as np
import pytest

from arithmetic import plans
from arithmetic.plans import INPUT, OUTPUT, VIRTUAL, Plan, Worker

HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
FINITE = np.where(np.isfinite(HALVES), HALVES, 0).reshape(1, 16, 64, 64)
PLAIN = [1, 1, 0, 0, 0, 0, 1, 1]  # a convolution's strides, padding and dilations


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def agree(build, sdk, tmp_path):
    """Runs a plan on both. Zeros of either sign count as the same, since nothing divides."""

    def check(plan, *inputs, in_order=True):
        with Worker(build / "wavenn-worker", sdk, tmp_path) as simulator:
            nbg = simulator.compile(plan)
            expected = simulator.run(simulator.load(nbg), *inputs)
        (tmp_path / "only.nb").write_bytes(nbg)
        (tmp_path / "only.plan").write_bytes(bytes(plan))
        with Worker(build / "tests/model_worker", sdk, tmp_path, STAND_IN_PLANS=tmp_path) as model:
            found = model.run(model.load(nbg), *inputs)
        if in_order:
            np.testing.assert_array_equal(found, expected)
        else:  # the terms are the same, but the driver groups them in a way of its own
            np.testing.assert_allclose(found, expected, rtol=2**-10, atol=2**-12)
            assert np.mean(found == expected) > 0.95
        assert len(np.unique(expected)) > 8
        return expected

    return check


def single(kind, x, shape, constants=(), integers=(), floats=()):
    """A plan of one call. Constants of one dimension are FP32."""
    plan = Plan()
    inputs = [plan.tensor(INPUT, x.shape)]
    inputs += [plan.constant(c, "float16" if c.ndim > 1 else "float32") for c in constants]
    plan.call(kind, inputs, plan.tensor(OUTPUT, shape), integers, floats)
    return plan


def cancelling(random, shape):
    """Large terms that cancel and small ones that do not, so that the order of a sum shows."""
    large = random.choice([-128, 128], shape)
    return np.where(random.random(shape) < 0.4, large, random.normal(0, 0.01, shape))


@pytest.mark.parametrize(
    ("channels", "kernel", "stride", "rate", "multiplier"),
    [
        (300, (1, 1), 1, 1, 0),
        (6, (3, 3), 1, 1, 0),
        (6, (2, 3), 1, 1, 0),
        (6, (1, 5), 1, 1, 0),
        (7, (1, 2), 1, 1, 0),
        (6, (3, 3), 3, 1, 0),
        (6, (3, 3), 1, 2, 0),
        (6, (3, 3), 2, 1, 0),
        (6, (1, 3), 2, 1, 0),
        (8, (3, 3), 1, 1, 1),
        (8, (3, 3), 2, 1, 1),
        (4, (3, 3), 1, 1, 2),
    ],
)
def test_convolutions(agree, random, channels, kernel, stride, rate, multiplier):
    x = cancelling(random, (1, channels, 8, 10))
    weights = cancelling(random, (*((1, 8) if multiplier else (8, channels)), *kernel)) / 16
    pads = [(side - 1) // 2 for side in kernel]
    sides = (np.add(x.shape[2:], pads) + pads - np.subtract(kernel, 1) * rate - 1) // stride + 1
    integers = [stride, stride, *pads, *pads, rate, rate, multiplier]
    constants = weights, random.normal(0, 1, 8)
    plan = single(plans.CONV, x, (1, 8, *sides), constants, integers)
    agree(plan, x, in_order=rate == 1 and (stride == 1 or kernel == (3, 3)))


@pytest.mark.parametrize(("side", "stride"), [(3, 1), (2, 2), (4, 2)])
def test_deconvolutions(agree, random, side, stride):
    x = cancelling(random, (1, 6, 5, 5))
    constants = cancelling(random, (4, 6, side, side)) / 16, random.normal(0, 1, 4)
    shape, pad = (1, 4, 5 * stride, 5 * stride), (side - stride) // 2
    plan = single(plans.DECONV, x, shape, constants, [stride, stride, *[pad] * 4])
    agree(plan, x, in_order=stride == 1)


def test_sums_at_the_ends_of_the_range(agree, random):
    x = np.stack([HALVES[::8], random.permutation(HALVES)[::8]]).reshape(1, 2, 64, -1)
    weights = np.array([[1, 2**-12], [1, -1], [0, 1], [0.3, 0], [3, 2**-15]]).reshape(5, 2, 1, 1)
    found = agree(single(plans.CONV, x, (1, 5, 64, 128), [weights, np.zeros(5)], PLAIN), x)
    assert np.isinf(found).any() and not ((found != 0) & (abs(found) < 2**-14)).any()


def table_points():
    """As src/compiler/graph/lookup.c has them."""
    index = np.arange(512)
    index = np.where(index < 492, index, np.maximum(492, index - 16))
    magnitudes = np.where(index < 16, 0, HALVES[index << 6]).astype(np.float64)
    return np.concatenate([0 - magnitudes[::-1], magnitudes])


FUNCTIONS = {
    "tanh": np.tanh,
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "square": np.square,
    "root": lambda x: np.sqrt(abs(x)),
    "logarithm": lambda x: np.log(np.maximum(x, np.exp(-40))),
    "jagged": lambda x: np.sin(x * 1e5),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_tables(agree, function):
    """On every half but subnormals and those past the last point, where the model is only near."""
    outside = (abs(HALVES) < 2**-14) | (abs(HALVES) > 63488) & np.isfinite(HALVES)
    x, points = np.where(outside, 0, HALVES).reshape(FINITE.shape), table_points()
    agree(single(plans.TABLE, x, x.shape, [points, np.minimum(function(points), 65504)]), x)


@pytest.mark.parametrize(("kind", "a"), [(0, 0), (1, 6), (2, 0.1)], ids=["relu", "relu6", "leaky"])
def test_activations(agree, kind, a):
    agree(single(plans.ACTIVATION, FINITE, FINITE.shape, [], [kind], [a]), FINITE)


def test_moves_and_pools(agree, random):
    x = random.choice(FINITE.ravel(), (1, 4, 6, 10))
    agree(single(plans.PERMUTE, x, (1, 10, 4, 6), [], [0, 3, 1, 2]), x)
    agree(single(plans.PAD, x, (1, 4, 9, 13), [], [0, 0, 0, 0, 1, 2, 3, 0], [0.5]), x)
    agree(single(plans.POOL, x, (1, 4, 3, 5), [], [2, 2, 1, 1, 0, 0, 3, 3]), x)


def test_sums_of_tensors(agree, random):
    plan, terms = Plan(), random.choice(FINITE.ravel(), (2, 1, 8, 16, 16))
    shape, identity = terms[0].shape, plan.constant(np.eye(8).reshape(8, 8, 1, 1))
    copies = [plan.tensor(VIRTUAL, shape) for _ in terms]  # the NN engine adds no port
    for copy in copies:
        plan.call(plans.CONV, [plan.tensor(INPUT, shape), identity], copy, PLAIN)
    plan.call(plans.ADD, copies, plan.tensor(OUTPUT, shape))
    agree(plan, *terms)

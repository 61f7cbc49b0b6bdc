"""Small networks that use each operator in its forms, by name: the function and its kinds."""

import numpy as np

from lite.files import RELU, RELU6, RELU_N1_TO_1, SAME, VALID, option

FLOAT, SIGNED, BYTES, ALL = "float", "float i8 i16", "float u8 i8", "float u8 i8 i16"
NETWORKS = {}


def case(name, kinds, network):
    NETWORKS[name] = network, kinds.split()


def network(kinds):
    return lambda function: case(function.__name__, kinds, function) or function


def picture(n):
    """[1,6,8,4], from a layer, so that the importer holds it with its channels first."""
    return n.conv(n.input(1, 6, 8, 3), (3, 4), 1)


def both_ways(name, kinds, operator):
    """For an operator that may work on either order of axes."""
    case(name, kinds, lambda n: operator(n, n.input(1, 6, 8, 4)))
    case(f"{name} after a layer", FLOAT, lambda n: operator(n, picture(n)))


def moving(name, kinds, op, *lists, **more):
    both_ways(name, kinds, lambda n, x: n(op, x, *lists, like=x, **more))


for name, form in {
    "padded at the end": {"kernel": 3, "stride": 2, "activation": RELU6},
    "uneven": {"kernel": (2, 5), "stride": (1, 3), "activation": RELU},
    "unpadded": {"kernel": 3, "padding": VALID, "activation": RELU_N1_TO_1},
    "dilated": {"kernel": 3, "rate": (2, 3)},
}.items():
    case(f"conv, {name}", ALL, lambda n, f=form: n.conv(n.input(2, 8, 9, 3), (3, 5), **f))
    case(
        f"depthwise, {name}",
        ALL,
        lambda n, f=form: n.conv(n.input(1, 8, 9, 3), (3, 6), depthwise=True, **f),
    )
case("conv in groups", "float i8", lambda n: n.conv(n.input(1, 5, 5, 6), (2, 9), 3))


def deconv(n, kernel, stride, padding, sides):
    x, weights = n.input(1, 4, 5, 3), n.weights(6, kernel, kernel, 3)
    form = option("TransposeConv", padding=padding, strideH=stride, strideW=stride)
    return n("TRANSPOSE_CONV", [1, *sides, 6], weights, x, n.bias(6, x, weights), options=form)


for form in [
    (3, 2, SAME, (8, 10)),
    (4, 2, SAME, (8, 10)),
    (3, 2, SAME, (7, 9)),
    (3, 2, VALID, (9, 11)),
    (3, 2, VALID, (10, 12)),
    (2, 3, VALID, (12, 15)),
    (1, 2, SAME, (8, 10)),
]:
    case(f"deconv {form}", ALL, lambda n, f=form: deconv(n, *f))


def dense(n, shape, axis, **form):
    x, weights = n.input(*shape), n.weights(7, 12, axis=axis)
    form = option("FullyConnected", **form)
    return n("FULLY_CONNECTED", x, weights, n.bias(7, x, weights), options=form)


case("dense", ALL, lambda n: dense(n, (2, 2, 2, 3), None, fusedActivationFunction=RELU))
case("dense by channel", SIGNED, lambda n: dense(n, (1, 12), 0))
case("dense on a sequence", ALL, lambda n: dense(n, (1, 5, 12), None, keepNumDims=True))
for x, y in np.ndindex(2, 2):
    form = option("BatchMatMul", adjX=x, adjY=y)
    case(
        f"matrix product {x}{y}",
        SIGNED,
        lambda n, f=form: n("BATCH_MATMUL", n.input(2, 3, 4, 4), n.input(3, 4, 4), options=f),
    )

for op in "AVERAGE_POOL_2D", "MAX_POOL_2D":
    for padding in SAME, VALID:
        form = option(
            "Pool2D", padding=padding, strideH=2, strideW=3, filterHeight=3, filterWidth=4
        )
        moving(f"{op} {padding}", ALL, op, options=form)
for op, name in (
    ("RESIZE_BILINEAR", "ResizeBilinear"),
    ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
):
    for corners, centres in (0, 0), (1, 0), (0, 1):
        form = option(name, alignCorners=corners, halfPixelCenters=centres)
        moving(f"{op} {corners}{centres}", ALL, op, [12, 5], options=form)

for ops, kinds in {
    "LOGISTIC TANH RELU RELU6": ALL,
    "HARD_SWISH RELU_N1_TO_1 RELU_0_TO_1": BYTES,
    "ABS EXP": SIGNED,
    "ELU": "float i8",
    "NEG FLOOR CEIL ROUND SIN COS SQUARE SIGN ZEROS_LIKE": FLOAT,
}.items():
    for op in ops.split():
        both_ways(op, kinds, lambda n, x, op=op: n(op, x))
for op, kinds in {"SQRT": FLOAT, "LOG": SIGNED, "RSQRT": "float i8"}.items():
    case(op, kinds, lambda n, op=op: n(op, n.input(3, 5, low=0.5)))
for name, kinds, op, form in [
    ("LEAKY_RELU", ALL, "LEAKY_RELU", option("LeakyRelu", alpha=0.2)),
    ("GELU", SIGNED, "GELU", option("Gelu")),
    ("GELU by tanh", "float i8", "GELU", option("Gelu", approximate=True)),
    ("SOFTMAX", BYTES, "SOFTMAX", option("Softmax", beta=0.7)),
    ("LOG_SOFTMAX", FLOAT, "LOG_SOFTMAX", None),
    ("L2_NORMALIZATION", BYTES, "L2_NORMALIZATION", option("L2Norm")),
    (
        "LRN",
        FLOAT,
        "LOCAL_RESPONSE_NORMALIZATION",
        option("LocalResponseNormalization", radius=1, bias=2, alpha=0.3, beta=0.75),
    ),
]:
    both_ways(name, kinds, lambda n, x, op=op, f=form: n(op, x, options=f))

for op, name in {"ADD": "Add", "SUB": "Sub", "MUL": "Mul"}.items():
    form = option(name, fusedActivationFunction=RELU)
    for shape in (1, 6, 8, 4), (4,), (8, 1):
        both_ways(
            f"{op} {shape}",
            ALL,
            lambda n, x, op=op, s=shape, f=form: n(op, x, n.input(*s), options=f),
        )
    both_ways(
        f"{op} of a constant",
        ALL,
        lambda n, x, op=op, f=form: n(op, n.constant([1, -2, 0.5, 3]), x, options=f),
    )
for op, kinds in {"DIV": "float u8", "FLOOR_DIV": FLOAT, "FLOOR_MOD": FLOAT}.items():
    form = option("Div") if op == "DIV" else None
    both_ways(op, kinds, lambda n, x, op=op, f=form: n(op, x, n.input(8, 4, low=1), options=f))
for op in "FLOOR_DIV", "FLOOR_MOD":
    case(
        f"{op} of integers",
        FLOAT,
        lambda n, op=op: n(op, n.given(np.int32([7, -7, 7, -7])), [2, 2, -2, -2], gives=[np.int32]),
    )
for op in "MAXIMUM", "MINIMUM":
    both_ways(op, ALL, lambda n, x, op=op: n(op, x, n.constant([0, 1, -1, 2], x), like=x))
for op in "LESS LESS_EQUAL GREATER GREATER_EQUAL EQUAL NOT_EQUAL".split():
    case(op, BYTES, lambda n, op=op: n(op, n.input(40, 4), n.input(4), gives=[bool]))
case("POW", FLOAT, lambda n: n("POW", n.input(3, 4, low=0.1), n.input(4)))
both_ways("PRELU", BYTES, lambda n, x: n("PRELU", x, n.constant([[[0.1, -0.3, 0.5, 1.2]]])))
both_ways("SQUARED_DIFFERENCE", "float i8", lambda n, x: n("SQUARED_DIFFERENCE", x, n.input(4)))
both_ways("ADD_N", FLOAT, lambda n, x: n("ADD_N", x, x, n.input(1, 6, 8, 4)))


@network(FLOAT)
def logic(n):
    x, y = n.input(5, 4), n.input(5, 4)
    a, b = (n("LESS", z, n.constant(0.5), gives=[bool]) for z in (x, y))
    either = n("LOGICAL_OR", a, n("LOGICAL_NOT", b, gives=[bool]), gives=[bool])
    rows = n("REDUCE_ALL", either, [1], options=option("Reducer"), gives=[bool])
    both = n("LOGICAL_AND", a, b, gives=[bool])
    columns = n("REDUCE_ANY", both, [0], options=option("Reducer"), gives=[bool])
    return n("SELECT", rows, x, y), n("SELECT_V2", columns, x, y), n("CAST", both)


for op, kinds in {"MEAN": ALL, "SUM": SIGNED, "REDUCE_MAX": ALL, "REDUCE_MIN": FLOAT}.items():
    for axes, keeps in ([1, 2], False), ([2, 1, 1], True), ([-1], False), ([1], False):
        both_ways(
            f"{op} {axes} {keeps}",
            kinds,
            lambda n, x, op=op, a=axes, k=keeps: n(
                op, x, a, options=option("Reducer", keepDims=k), like=x if "_" in op else None
            ),
        )
moving("REDUCE_PROD", FLOAT, "REDUCE_PROD", [3], options=option("Reducer"))
for op, name in {"ARG_MAX": "ArgMax", "ARG_MIN": "ArgMin"}.items():
    for axis in 1, -1:
        form = option(name, outputType=2)
        moving(f"{op} {axis}", BYTES, op, [axis], options=form, gives=[np.int32])
moving("TOPK_V2", BYTES, "TOPK_V2", 2, gives=[None, np.int32])
moving("CUMSUM", FLOAT, "CUMSUM", 2, options=option("Cumsum", exclusive=True, reverse=True))

PADS = [[0, 0], [1, 2], [3, 0], [0, 1]]
moving("PAD", ALL, "PAD", PADS)
both_ways("PADV2", BYTES, lambda n, x: n("PADV2", x, PADS, n.constant([1.5], x), like=x))
for mode in 0, 1:
    moving(f"MIRROR_PAD {mode}", ALL, "MIRROR_PAD", PADS, options=option("MirrorPad", mode=mode))
moving("RESHAPE", ALL, "RESHAPE", [1, -1, 8])
moving("RESHAPE, the old way", FLOAT, "RESHAPE", options=option("Reshape", newShape=[24, 8]))
moving("SQUEEZE", BYTES, "SQUEEZE", options=option("Squeeze"))
moving("EXPAND_DIMS", BYTES, "EXPAND_DIMS", -2)
moving("TRANSPOSE", ALL, "TRANSPOSE", [0, 3, 2, 1])
moving("TILE", BYTES, "TILE", [1, 2, 1, 3])
moving("BROADCAST_TO", BYTES, "BROADCAST_TO", [3, 6, 8, 4])
moving("REVERSE_V2", BYTES, "REVERSE_V2", [2, 3])
moving("SLICE", ALL, "SLICE", [0, 1, 2, 1], [1, -1, 3, 2])
moving("SPACE_TO_DEPTH", BYTES, "SPACE_TO_DEPTH", options=option("SpaceToDepth", blockSize=2))
moving("DEPTH_TO_SPACE", BYTES, "DEPTH_TO_SPACE", options=option("DepthToSpace", blockSize=2))
moving("GATHER", ALL, "GATHER", [[3, 0], [1, 1]], options=option("Gather", axis=-1))
moving("GATHER, batched", FLOAT, "GATHER", [[5, 0]], options=option("Gather", axis=1, batchDims=1))
moving("GATHER_ND", BYTES, "GATHER_ND", [[0, 5], [0, 2]])
moving(
    "SPLIT_V",
    ALL,
    "SPLIT_V",
    [2, -1, 1],
    2,
    options=option("SplitV", numSplits=3),
    gives=[None] * 3,
)
moving("UNPACK", ALL, "UNPACK", options=option("Unpack", num=4, axis=-1), gives=[None] * 4)
for name, (starts, ends, steps, masks) in {
    "steps": ([0, 1, -1, 0], [1, 9, 0, 4], [1, 2, -3, 1], {}),
    "open ends": ([0, 2, 2, 2], [0, 3, 3, 3], [1, 1, -1, 1], {"beginMask": 5, "endMask": 7}),
    "indices": ([0, -1, 1, 2], [1, 0, 5, 3], [1, 1, 1, 1], {"shrinkAxisMask": 10}),
    "an ellipsis": ([0, 0, 1], [0, 0, 3], [1, 1, 1], {"ellipsisMask": 1, "newAxisMask": 2}),
}.items():
    form = option("StridedSlice", **masks)
    moving(f"STRIDED_SLICE, {name}", BYTES, "STRIDED_SLICE", starts, ends, steps, options=form)
both_ways(
    "SPLIT",
    ALL,
    lambda n, x: n("SPLIT", -1, x, options=option("Split", numSplits=2), like=x, gives=[None] * 2),
)
both_ways(
    "PACK", ALL, lambda n, x: n("PACK", x, x, options=option("Pack", valuesCount=2, axis=3), like=x)
)
for axis in 1, -1:
    both_ways(
        f"CONCATENATION {axis}",
        ALL,
        lambda n, x, a=axis: n(
            "CONCATENATION",
            x,
            n("RELU", x, like=x),
            options=option("Concatenation", axis=a),
            like=x,
        ),
    )
case(
    "CONCATENATION of other grids",
    "u8",
    lambda n: n(
        "CONCATENATION", n.input(2, 9), n.input(3, 9, high=9), options=option("Concatenation")
    ),
)


@network(BYTES)
def a_dilation_through_the_batch(n):
    x = n.input(1, 7, 8, 3)
    x = n("SPACE_TO_BATCH_ND", x, [2, 2], [[2, 3], [2, 2]], like=x)
    x = n.conv(x, (3, 3), 3, depthwise=True, padding=VALID)
    return n("BATCH_TO_SPACE_ND", x, [2, 2], [[0, 1], [0, 0]], like=x)


@network(BYTES)
def phases_as_a_batch(n):
    x, row = n.input(1, 7, 8, 3), n.input(1, 7, 3)
    x = n("RELU", n("SPACE_TO_BATCH_ND", x, [2, 3], [[2, 3], [1, 0]], like=x), like=x)
    row = n("SPACE_TO_BATCH_ND", row, [4], [[1, 4]], like=row)
    x = n("BATCH_TO_SPACE_ND", x, [3, 2], [[1, 2], [0, 1]], like=x)
    return x, row, n("BATCH_TO_SPACE_ND", row, [2], [[1, 0]], like=row)


@network(FLOAT)
def shapes_that_are_computed(n):
    x, whole = picture(n), {"gives": [np.int32]}
    sizes = n("SHAPE", x, options=option("Shape", outType=2), **whole)
    form = option("StridedSlice", shrinkAxisMask=1)
    width = n("STRIDED_SLICE", sizes, [2], [3], [1], options=form, **whole)
    flat = n("PACK", -1, width, options=option("Pack", valuesCount=2), **whole)
    places = n("RANGE", 0, width, 2, **whole)
    hot = n("ONE_HOT", places, 5, n.constant(1), n.constant(-1), options=option("OneHot", axis=-1))
    return n("RESHAPE", x, flat), n("FILL", n("ADD", flat, [3, 0], **whole), n.constant(2)), hot


@network(FLOAT)
def an_embedding(n):
    return n("EMBEDDING_LOOKUP", n.given(np.int32([4, 0, 4])), n.weights(5, 3))


@network(FLOAT)
def a_spectrum(n):
    waves = {"gives": [np.complex64]}
    spectrum = n("RESHAPE", n("RFFT2D", n.input(3, 1, 12), [1, 16], **waves), [3, 9], **waves)
    return [n(op, spectrum) for op in ("COMPLEX_ABS", "REAL", "IMAG")]


@network(FLOAT)
def weights_in_fp16_and_int8(n):
    halves = n("DEQUANTIZE", n.raw(n.random.normal(size=(4, 3, 3, 3)), np.float16))
    steps = n.tensor(np.int8, [4], 0.02, 3, np.int8([-100, 5, 60, 127]))
    form = option("Conv2D", strideH=1, strideW=1)
    return n("CONV_2D", n.input(1, 5, 5, 3), halves, n("DEQUANTIZE", steps), options=form)


@network(ALL)
def float_ports(n):
    x = n.given(np.float32(n.random.normal(size=(1, 5, 5, 3))))
    if n.kind == "float":
        return n("RELU", n.conv(n("RELU_N1_TO_1", x), (3, 4), 3))
    return n("DEQUANTIZE", n.conv(n("QUANTIZE", x), (3, 4), 3), gives=[np.float32])


def lstm(n, time_first):
    x, width = n.input(*((5, 2, 3) if time_first else (2, 5, 3))), 4
    weights = [n.weights(width, depth) for depth in (3, width) for _ in range(4)]
    biases = [n.constant(n.random.normal(1, 1, width)) for _ in range(4)]
    states = [n.tensor(np.float32, [2, width]) for _ in range(2)]
    for state in states:
        n.graph.tensors[state.index].isVariable = True
    form = option(
        "UnidirectionalSequenceLSTM", fusedActivationFunction=4, cellClip=1.2, timeMajor=time_first
    )
    inputs = [x, *weights, *[None] * 3, *biases, None, None, *states, *[None] * 4]
    return n("UNIDIRECTIONAL_SEQUENCE_LSTM", *inputs, options=form)


case("LSTM", FLOAT, lambda n: lstm(n, False))
case("LSTM, time first", FLOAT, lambda n: lstm(n, True))


def suppression(n, op, least_score, *softness, gives):
    corners = n.random.random((40, 2), np.float32)
    boxes = n.given(np.hstack([corners, corners + 0.4]))
    limits = [12, n.constant(0.3), n.constant(least_score), *map(n.constant, softness)]
    return n(op, boxes, n.input(40, low=0, high=1), *limits, gives=gives)


for least in 0.1, 0.9, 2:
    case(
        f"suppression from {least}",
        FLOAT,
        lambda n, s=least: suppression(n, "NON_MAX_SUPPRESSION_V4", s, gives=[np.int32] * 2),
    )
case(
    "suppression with scores",
    FLOAT,
    lambda n: suppression(n, "NON_MAX_SUPPRESSION_V5", 0.8, 0, gives=[np.int32, None, np.int32]),
)


@network(FLOAT)
def places_that_are_true(n):
    x = n.input(4, 5)
    places = n("WHERE", n("GREATER", x, n.constant(1), gives=[bool]), gives=[np.int64])
    return places, n("GATHER_ND", x, places)

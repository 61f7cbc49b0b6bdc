"""Small models for released packages. Between them they need every rewrite.

Each is in ONNX's text form. Inputs whose names start with `w` become seeded weights.
"""

import numpy as np
import onnx

SEQUENCE = """(float[1,8,T] x, float[8,8,1] w1, float[8] w2, float[8,1,19] w3, float[8,3] w4)
    => (float[1,T,3] y) {
    a = Conv(x, w1, w2)
    b = Relu(a)
    c = Conv<group=8, dilations=[2], pads=[18,18]>(b, w3)
    d = Add(b, c)
    e = Transpose<perm=[0,2,1]>(d)
    f = MatMul(e, w4)
    y = Softmax<axis=2>(f)
}"""

STRIDES = """(float[1,1,512] x, float[8,1,32] w1, float[8,8,5] w2, float[8,1,3] w3)
    => (float[1,8,T] y) {
    a = Conv<strides=[16]>(x, w1)
    b = Relu(a)
    c = Conv<strides=[2], pads=[2,2]>(b, w2)
    y = Conv<group=8, strides=[3], pads=[1,1]>(c, w3)
}"""

VISION = """(float[1,3,16,16] x, float[8,3,3,3] w1, float[8] w2, float[8,1,1] w3, float[8,4,3,3] w4,
        float[8,8,1,1] w5, float[8,8,1,1] w6, float[8,8,1,1] w7) => (float[1,8,H,W] y)
    <int64[8] margin = {0,0,1,1,0,0,1,1}, float[4] twice = {1,1,2,2},
     int64[8] order = {0,4,1,5,2,6,3,7}> {
    padded = Pad(x, margin)
    a = Conv<strides=[2,2]>(padded, w1, w2)
    b = Mul(a, w3)
    c = Relu(b)
    d = Conv<group=2, pads=[1,1,1,1]>(c, w4)
    e = Gather<axis=1>(d, order)
    f = MaxPool<kernel_shape=[3,3], strides=[3,3]>(e)
    g = Resize<mode="nearest">(f, , twice)
    h = Conv(g, w5)
    i = AveragePool<kernel_shape=[2,2], strides=[2,2]>(c)
    j = Sub(h, i)
    k = Conv(j, w6)
    l = Conv(i, w7)
    m = Add(k, l)
    y = Concat<axis=3>(m, j)
}"""

# Its weights are too small for FP16.
FAINT_WEIGHTS = """(float[1,4,8,8] x, float[4,4,3,3] w1) => (float[1,4,6,6] y)
    <float tiny = {0.0002}, float large = {4000}> {
    faint = Mul(w1, tiny)
    loud = Mul(x, large)
    ready = Abs(loud)
    y = Conv(ready, faint)
}"""

QDQ = """(float[1,4,8,8] x, int8[4,4,3,3] w1, float[4,1,1] w2) => (float[1,4,8,8] y)
    <float step = {0.04}, int8 zero = {0}, float[4] steps = {0.002,0.003,0.0015,0.0025},
     int8[4] zeros = {0,0,0,0}> {
    a = QuantizeLinear(x, step, zero)
    b = DequantizeLinear(a, step, zero)
    filters = DequantizeLinear<axis=0>(w1, steps, zeros)
    c = Conv<pads=[1,1,1,1]>(b, filters)
    d = Add(c, w2)
    e = QuantizeLinear(d, step, zero)
    y = DequantizeLinear(e, step, zero)
}"""

QLINEAR = """(uint8[1,4,8,8] x, uint8[4,4,3,3] w1) => (uint8[1,4,6,6] y)
    <float step = {0.04}, float fine = {0.002}, float coarse = {0.07}, uint8 zero = {128}> {
    y = QLinearConv(x, step, zero, w1, fine, zero, coarse, zero)
}"""

# Products of activations part it, and `z` is an output of the first part.
PARTS = """(float[1,16,16,16] x, float[16,16,3,3] w1, float[16,16,3,3] w2, float[16,16,3,3] w3)
    => (float[1,16,H,W] y, float[1,16,1,1] z) {
    a = Conv<pads=[1,1,1,1]>(x, w1)
    z = GlobalAveragePool(a)
    b = Mul(a, x)
    c = Conv<pads=[1,1,1,1]>(b, w2)
    d = Mul(c, x)
    y = Conv<strides=[2,2]>(d, w3)
}"""

TUNABLE = """(float[1,4,40,40] x, float[8,4,3,3] w1, float[8,8,1,1] w2, float[4,8,1,1] w3,
        float[4,8,1,1] w4, float[8,8,3,3] w5) => (float[1,8,H,W] y) {
    a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w1)
    b = Conv(a, w2)
    c = Relu(b)
    d = Conv(c, w3)
    e = Conv(c, w4)
    f = Concat<axis=1>(d, e)
    g = MaxPool<kernel_shape=[2,2], strides=[2,2]>(f)
    y = Conv<strides=[3,3]>(g, w5)
}"""

FRAME_DETECTOR = """(float[1,80,T] x, float[4,80,3] w1, float[2,4,3] w2) => (float[1,U,2] y)
    <float scale = {0.1}> {
    small = Mul(w1, scale)
    a = Conv<pads=[1,1], strides=[2]>(x, small)
    b = Relu(a)
    c = Conv<pads=[2,2], dilations=[2]>(b, w2)
    y = Transpose<perm=[0,2,1]>(c)
}"""

# Silero's ports.
CHUNK_DETECTOR = """(float[1,576] x, float[2,1,128] state, float[576,2] w1, float[2,1] w2)
    => (float[1,1] y, float[2,1,128] next) <int64[3] column = {2,1,1}, float fading = {0.5}> {
    a = MatMul(x, w1)
    b = Reshape(a, column)
    c = Mul(state, fading)
    next = Add(b, c)
    d = ReduceMean<axes=[2], keepdims=0>(next)
    e = Transpose(d)
    f = MatMul(e, w2)
    y = Sigmoid(f)
}"""

CLASSIFIER = """(float[1,3,16,16] x, float[8,3,3,3] w1, float[8,3] w2) => (float[1,3] y) {
    a = Conv<strides=[2,2]>(x, w1)
    b = Relu(a)
    c = GlobalAveragePool(b)
    d = Flatten(c)
    e = Gemm(d, w2)
    y = Softmax<axis=1>(e)
}"""

# DeepFilterNet's ports.
DENOISER = """(float[1,1,S,32] feat_erb, float[1,2,S,96] feat_spec, float[1,1,3,3] w1,
        float[10,2,2,3] w2) => (float[1,1,S,32] m, float[1,S,96,10] coefs) {
    a = Conv<pads=[2,1,0,1]>(feat_erb, w1)
    m = Sigmoid(a)
    b = Conv<pads=[1,1,0,1]>(feat_spec, w2)
    c = Tanh(b)
    coefs = Transpose<perm=[0,2,3,1]>(c)
}"""


def seeded(port, seed, sizes=None):
    """Values for a port. `sizes` gives its open dimensions."""
    kind = port.type.tensor_type
    shape = [dim.dim_value or sizes[dim.dim_param] for dim in kind.shape.dim]
    dtype, random = (
        onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type),
        np.random.default_rng(seed),
    )
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, shape, dtype)
    return (np.round(16 * random.standard_normal(shape)) / 16).astype(dtype)


def build(text):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> sample {text}')
    graph = model.graph
    for seed, port in enumerate([port for port in graph.input if port.name.startswith("w")]):
        weights = seeded(port, seed)
        if weights.dtype.kind == "f":
            weights /= np.sqrt(max(weights.size / len(weights), 2))
        graph.initializer.append(onnx.numpy_helper.from_array(weights, port.name))
        graph.input.remove(port)
    return model

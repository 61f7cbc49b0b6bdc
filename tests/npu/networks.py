"""Small float networks that multiply activations, for the Wave to take whole."""

import numpy as np

from quantisation.models import Sketch


class Net(Sketch):
    def ints(self, *numbers):
        return self.constant(numbers, np.int64)

    def normal(self, *shape, gain=1.0):
        return gain * self.random.standard_normal(shape)

    def dense(self, x, inputs, outputs):
        product = self.node("MatMul", x, self.normal(inputs, outputs, gain=inputs**-0.5))
        return self.node("Add", product, self.normal(outputs, gain=0.1))

    def part(self, x, axis, start, end, step=1):
        return self.node("Slice", x, *map(self.ints, (start, end, axis, step)))

    def reshape(self, x, *shape):
        return self.node("Reshape", x, self.ints(*shape))

    def layer_norm(self, x, width, spelled=False):
        gain, bias = 1 + self.normal(width, gain=0.1), self.normal(width, gain=0.1)
        if not spelled:
            return self.node("LayerNormalization", x, gain, bias)
        centred = self.node("Sub", x, self.node("ReduceMean", x, axes=[-1]))
        variance = self.node("ReduceMean", self.node("Pow", centred, 2), axes=[-1])
        unit = self.node("Div", centred, self.node("Sqrt", self.node("Add", variance, 1e-5)))
        return self.node("Add", self.node("Mul", unit, gain), bias)

    def attention(self, x, tokens, width, heads, mask=None):
        def split(order):
            each = self.reshape(self.dense(x, width, width), 1, tokens, heads, width // heads)
            return self.node("Transpose", each, perm=order)

        scores = self.node("MatMul", split([0, 2, 1, 3]), split([0, 2, 3, 1]))
        scores = self.node("Div", scores, np.sqrt(width / heads))
        future = np.triu(np.ones((tokens, tokens), bool), 1)
        if mask in ("added", "guarded"):
            scores = self.node("Add", scores, np.where(future, -np.inf, 0))
        elif mask == "chosen":
            scores = self.node("Where", self.constant(future, bool), -np.inf, scores)
        shares = self.node("Softmax", scores)
        if mask == "guarded":
            shares = self.node("Where", self.node("IsNaN", shares), 0, shares)
        mixed = self.node("MatMul", shares, split([0, 2, 1, 3]))
        joined = self.reshape(self.node("Transpose", mixed, perm=[0, 2, 1, 3]), 1, tokens, width)
        return self.dense(joined, width, width)

    def gelu(self, x):
        erf = self.node("Erf", self.node("Div", x, np.sqrt(2)))
        return self.node("Mul", self.node("Mul", x, self.node("Add", erf, 1)), 0.5)


def encoder(tokens, width, heads, layers, spelled=False, mask=None):
    net, x = Net((1, tokens, width)), "x"
    for _ in range(layers):
        x = net.node("Add", x, net.attention(x, tokens, width, heads, mask))
        x = net.layer_norm(x, width, spelled)
        wide = net.gelu(net.dense(x, width, 4 * width))
        x = net.layer_norm(net.node("Add", x, net.dense(wide, 4 * width, width)), width, spelled)
    return net


def squeeze_excite(channels, side, gate):
    net = Net((1, channels, side, side))
    x = net.conv("x", net.weights(channels, channels, 1))
    mean = net.node("GlobalAveragePool", x)
    narrow = net.node("Relu", net.conv(mean, net.weights(4, channels, 1)))
    net.node("Mul", x, net.node(gate, net.conv(narrow, net.weights(channels, 4, 1))))
    return net


def spatial_gate():
    net = Net((2, 6, 7, 17))
    x = net.conv("x", net.weights(6, 6, 3))
    net.node("Mul", net.node("Sigmoid", net.node("ReduceMax", x, axes=[1])), x)
    return net


def glu():
    net = Net((1, 80, 30))
    net.node("Mul", net.part("x", 1, 0, 40), net.node("Sigmoid", net.part("x", 1, 40, 80)))
    return net


def pair(op, left, right):
    """Two operands of those shapes, from different elements of the input."""
    first, second = int(np.prod(left)), int(np.prod(right))
    net = Net((first + second,))
    a = net.reshape(net.part("x", 0, 0, first), *left)
    b = net.reshape(net.part("x", 0, first, first + second), *right)
    if op == "Pow":
        a, b = net.node("Add", net.node("Abs", a), 0.5), net.node("Tanh", b)
    net.node(op, a, b)
    return net


def quotient():
    net = Net((1, 8, 20))
    sizes = net.node("Add", net.node("Abs", net.part("x", 1, 4, 8)), 0.25)
    signed = net.node("Mul", sizes, np.array([1, -1, 1, -1])[:, None])
    net.node("Div", net.part("x", 1, 0, 4), signed)
    return net


def recurrent(op, steps, batch, units, initial=True, peepholes=False, **attributes):
    net = Net((steps + 2, batch, units))
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * units
    weights = [net.normal(ways, rows, units, gain=units**-0.5) for _ in range(2)]
    state = net.node("Tanh", net.part("x", 0, steps, steps + ways)) if initial else ""
    more = [state] if op == "LSTM" else []
    more += [net.normal(ways, 3 * units, gain=0.3)] if peepholes else []
    operands = [*weights, net.normal(ways, 2 * rows, gain=0.2), "", state, *more]
    net.node(op, net.part("x", 0, 0, steps), *operands, hidden_size=units, **attributes)
    return net


def grouped_recurrences():
    net = Net((4, 1, 6))
    weights = [[net.normal(2, 9, 3, gain=0.6) for _ in range(2)] for _ in range(2)]
    options = {"hidden_size": 3, "direction": "bidirectional", "linear_before_reset": 1}
    halves = [
        net.node("GRU", net.part("x", 2, 3 * i, 3 * i + 3), *weights[i], **options) for i in (0, 1)
    ]
    net.dense(net.node("Concat", *halves, axis=3), 6, 5)
    return net


def softmax(shape, axis, op="Softmax"):
    net = Net(shape)
    weighted = net.node(op, net.node("Mul", "x", 4), axis=axis)
    net.node("Mul", weighted, net.normal(shape[-1]))
    return net


def extreme(op, length):
    net = Net((3, length))
    net.node("Tanh", net.node("Mul", net.node(op, "x", axes=[1]), 0.2))
    return net


def spelled_softmax():
    net = Net((6, 10))
    powers = net.node("Exp", "x")
    net.node("Div", powers, net.node("ReduceSum", powers, net.ints(1)))
    return net


def reciprocals():
    net = Net((3, 10))
    away = net.node("Add", net.node("Softsign", "x"), np.tile([1.5, -1.5], 5))
    net.node("Add", net.node("Div", -3, away), net.node("Reciprocal", net.node("Softplus", "x")))
    return net


def norm(op, shape, *parameter_shape, **attributes):
    net = Net(shape)
    parameters = [net.normal(*parameter_shape) for _ in range(2)] if parameter_shape else []
    net.node(op, "x", *parameters, **attributes)
    return net


def magnitude():
    net = Net((1, 2, 65))
    squares = [net.node("Pow", net.part("x", 1, i, i + 1), 2) for i in (0, 1)]
    net.node("Sqrt", net.node("Add", *squares))
    return net


def energy():
    net = Net((1, 4, 600))
    mean = net.node("ReduceMean", net.node("Pow", net.node("Mul", "x", 150), 2), axes=[2])
    net.node("Mul", net.node("Tanh", net.node("Div", mean, 50000)), "x")
    return net


def einsum(equation, shape, weights):
    net = Net(shape)
    net.node("Einsum", "x", net.normal(*weights) if weights else "x", equation=equation)
    return net


def moved(move):
    """That move between two pieces of arithmetic."""
    net = Net((1, 4, 5, 6))
    net.node("Tanh", move(net, net.conv("x", net.weights(4, 4, 1))))
    return net


def scatter(net, x):
    places = np.stack(np.meshgrid([0], range(4), [1, 2], indexing="ij"), -1)
    rows = net.node("Sigmoid", net.part(x, 2, 3, 5))
    return net.node("ScatterND", x, net.constant(places, np.int64), rows)


def stack_of_five_axes(net, x):
    parts = [net.node("Unsqueeze", item, net.ints(2)) for item in (x, net.node("Sigmoid", x))]
    return net.part(net.node("Concat", *parts, axis=2), 3, 1, 4)


def dilated_deconvolution(net, x):
    return net.node("ConvTranspose", x, net.normal(4, 3, 3, 2, gain=0.3), dilations=[2, 3])


NETWORKS = {
    "squeeze-excite": lambda: squeeze_excite(16, 14, "HardSigmoid"),
    "wide squeeze-excite": lambda: squeeze_excite(48, 17, "Sigmoid"),
    "spatial gate": spatial_gate,
    "GLU": glu,
    "outer product": lambda: pair("Mul", (3, 1, 5), (4, 1)),
    "product with one number": lambda: pair("Mul", (1,), (3, 7)),
    "product of two numbers": lambda: pair("Mul", (1,), (1,)),
    "broadcast difference": lambda: pair("Sub", (1, 5, 1, 4), (2, 1, 3, 1)),
    "quotient": quotient,
    "reciprocals": reciprocals,
    "power": lambda: pair("Pow", (4, 9), (9,)),
    "matrix product": lambda: pair("MatMul", (2, 1, 5, 7), (3, 7, 4)),
    "matrix times vector": lambda: pair("MatMul", (5, 7), (7,)),
    "RNN": lambda: recurrent("RNN", 3, 2, 5, direction="reverse", clip=2.0),
    "GRU step": lambda: recurrent("GRU", 1, 1, 64, linear_before_reset=1),
    "GRU": lambda: recurrent("GRU", 4, 3, 6, initial=False, direction="bidirectional"),
    "GRUs side by side": grouped_recurrences,
    "LSTM step": lambda: recurrent("LSTM", 1, 1, 48),
    "LSTM": lambda: recurrent("LSTM", 3, 2, 4, peepholes=True, direction="bidirectional"),
    "softmax of rows": lambda: softmax((6, 50), 1),
    "softmax of channels": lambda: softmax((1, 17, 3, 4), 1),
    "softmax of a vector": lambda: softmax((1, 300), 1, "LogSoftmax"),
    "spelled softmax": spelled_softmax,
    "maximum of long rows": lambda: extreme("ReduceMax", 256),
    "minimum of prime rows": lambda: extreme("ReduceMin", 197),
    "layer norm": lambda: norm("LayerNormalization", (2, 5, 48), 48),
    "layer norm of all": lambda: norm("LayerNormalization", (1, 11, 6), 11, 6, axis=1),
    "instance norm": lambda: norm("InstanceNormalization", (2, 3, 9, 16), 3),
    "large instance norm": lambda: norm("InstanceNormalization", (1, 2, 128, 256), 2),
    "L2 norm": lambda: norm("LpNormalization", (4, 24)),
    "mean of squares past FP16": energy,
    "magnitude": magnitude,
    "grouped linear layer": lambda: einsum("btgi,gih->btgh", (1, 3, 12, 5), (12, 5, 4)),
    "Gram matrix": lambda: einsum("bcx,bdx->bcd", (1, 6, 20), None),
    "reflected padding": lambda: moved(
        lambda net, x: net.node("Pad", x, net.ints(0, 0, 2, 1, 0, 0, 1, 4), mode="reflect")
    ),
    "reversal": lambda: moved(lambda net, x: net.part(x, 3, 5, -9, -1)),
    "tile": lambda: moved(lambda net, x: net.node("Tile", x, net.ints(1, 2, 1, 3))),
    "gather": lambda: moved(lambda net, x: net.node("Gather", x, net.ints(4, 0, -1), axis=2)),
    "scatter": lambda: moved(scatter),
    "five axes": lambda: moved(stack_of_five_axes),
    "dilated deconvolution": lambda: moved(dilated_deconvolution),
    "causal attention": lambda: encoder(8, 16, 2, 1, mask="added"),
    "attention that guards against NaN": lambda: encoder(8, 16, 2, 1, mask="guarded"),
    "attention with spelled norms": lambda: encoder(7, 12, 1, 1, spelled=True, mask="chosen"),
}

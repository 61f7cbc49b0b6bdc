"""Seeded random models: small networks that mix the layers of real ones in unusual shapes."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Builder:
    """Grows a graph of [N,C,H,W] or [N,C,T] values. Each layer takes a name and gives a name."""

    opset = 20

    def __init__(self, seed, largest):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.shapes = [], [], {}
        self.largest = largest

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def constant(self, array, dtype=np.float32):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def ints(self, *numbers):
        return self.constant(numbers, np.int64)

    def weights(self, *shape, fan_in=1):
        return self.constant(self.random.normal(0, fan_in**-0.5, shape))

    def positive(self, *shape):
        return self.constant(self.random.uniform(0.5, 1.5, shape))

    def add(self, op, inputs, shape=None, **attributes):
        name = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        self.shapes[name] = [int(size) for size in shape or self.shapes[inputs[0]]]
        return name

    def window(self, sizes, dilate):
        """Attributes that fit these sizes, and the sizes of the result."""
        kernel, strides, dilations, before, after, result = [], [], [], [], [], []
        alike = self.pick(None, (1, 1, 1), (3, 1, 1), (3, 2, 1))
        for size in sizes:
            taps, stride, rate = alike or (
                self.pick(1, 2, 3, 5, 7),
                self.pick(1, 1, 2, 3),
                self.pick(1, 1, 2) if dilate else 1,
            )
            reach = (taps - 1) * rate + 1
            pads = [self.pick(0, taps // 2, self.between(0, taps - 1)) for _ in range(2)]
            if size + sum(pads) < reach:
                taps, reach, pads = 1, 1, [0, 0]
            kernel.append(taps), strides.append(stride), dilations.append(rate)
            before.append(pads[0]), after.append(pads[1])
            result.append((size + sum(pads) - reach) // stride + 1)
        attributes = {"kernel_shape": kernel, "strides": strides, "pads": before + after}
        return attributes | ({"dilations": dilations} if dilate else {}), result

    def conv(self, x):
        batch, channels, *sizes = self.shapes[x]
        groups = self.pick(1, 1, channels, 2 - channels % 2)
        outputs = groups * self.between(
            1, self.largest // groups if groups <= 2 else self.pick(1, 2)
        )
        attributes, result = self.window(sizes, dilate=True)
        shape = [channels // groups, *attributes["kernel_shape"]]
        inputs = [x, self.weights(outputs, *shape, fan_in=np.prod(shape)), self.weights(outputs)]
        inputs = inputs[: self.between(2, 3)]
        return self.add("Conv", inputs, [batch, outputs, *result], group=groups, **attributes)

    def pointwise(self, x, outputs):
        batch, channels, *sizes = self.shapes[x]
        weights = self.weights(outputs, channels, *[1] * len(sizes), fan_in=channels)
        return self.add("Conv", [x, weights, self.weights(outputs)], [batch, outputs, *sizes])

    def conv_transpose(self, x):
        batch, channels, *sizes = self.shapes[x]
        groups, taps = self.pick(1, 1, channels), self.between(2, 4)
        stride, pad = self.pick(1, 2, 2) if max(sizes) < self.largest else 1, (taps - 1) // 2
        each = self.between(1, 6) if groups == 1 else 1
        weights = self.weights(
            channels, each, *[taps] * len(sizes), fan_in=channels / groups * taps
        )
        result = [(size - 1) * stride + taps - 2 * pad for size in sizes]
        return self.add(
            "ConvTranspose",
            [x, weights, self.weights(each * groups)],
            [batch, each * groups, *result],
            group=groups,
            strides=[stride] * len(sizes),
            pads=[pad] * 2 * len(sizes),
        )

    def pool(self, x):
        attributes, result = self.window(self.shapes[x][2:], dilate=False)
        op = self.pick("MaxPool", "AveragePool")
        if op == "AveragePool":
            attributes["count_include_pad"] = self.between(0, 1)
        return self.add(op, [x], self.shapes[x][:2] + result, **attributes)

    def activation(self, x):
        op = self.pick(
            *["Relu"] * 4, "Clip", "Sigmoid", "Tanh", "LeakyRelu", "HardSwish", "HardSigmoid",
            "Erf", "Gelu", "Elu", "Softplus", "Abs", "PRelu", "SiLU",
        )  # fmt: skip
        if op == "SiLU":
            return self.add("Mul", [x, self.add("Sigmoid", [x])])
        if op == "Clip":
            return self.add(
                op, [x, self.constant(self.pick(0, -1)), self.constant(self.pick(6, 1))]
            )
        return self.add(op, [x, self.per_channel(x)] if op == "PRelu" else [x])

    def per_channel(self, x):
        return self.positive(self.shapes[x][1], *[1] * (len(self.shapes[x]) - 2))

    def affine(self, x):
        shape = self.shapes[x]
        other = self.pick(self.per_channel(x), self.positive(), self.positive(shape[-1]))
        op = self.pick("Add", "Sub", "Mul", "Div")
        return self.add(op, [x, other] if op == "Div" else self.pick([x, other], [other, x]), shape)

    def normalise(self, x):
        shape = self.shapes[x]
        op = self.pick("Batch", "Batch", "Instance", "Layer") if shape[-1] > 3 else "Batch"
        size = shape[-1 if op == "Layer" else 1]
        inputs = [x, self.positive(size), self.weights(size)]
        inputs += [self.weights(size), self.positive(size)] if op == "Batch" else []
        return self.add(f"{op}Normalization", inputs, epsilon=0.05)

    def residual(self, x):
        alike = [name for name, shape in self.shapes.items() if shape == self.shapes[x]]
        other = self.pick(self.pick(*alike), None) or self.pointwise(x, self.shapes[x][1])
        return self.add(self.pick("Add", "Add", "Add", "Sub", "Max"), [x, other])

    def excite(self, x):
        batch, channels, *sizes = self.shapes[x]
        mean = self.add("GlobalAveragePool", [x], [batch, channels, *[1] * len(sizes)])
        return self.add("Mul", [x, self.add("Sigmoid", [self.pointwise(mean, channels)])])

    def concat(self, x):
        shape = list(self.shapes[x])
        axis = self.pick(1, 1, self.between(1, len(shape) - 1))
        other = self.pointwise(x, self.between(1, 9) if axis == 1 else shape[1])
        shape[axis] += self.shapes[other][axis]
        return self.add("Concat", self.pick([x, other], [other, x]), shape, axis=axis)

    def slice(self, x):
        shape = list(self.shapes[x])
        axis, step = self.between(1, len(shape) - 1), self.pick(1, 1, 2, -1)
        start = self.between(0, shape[axis] // 3) if step > 0 else shape[axis] - 1
        shape[axis] = len(range(shape[axis])[start::step])
        limits = [self.ints(number) for number in (start, step * 9999, axis, step)]
        return self.add("Slice", [x, *limits], shape)

    def pad(self, x):
        shape = self.shapes[x]
        pads = [[0, 0] + [self.between(0, min(2, n - 1)) for n in shape[2:]] for _ in range(2)]
        result = [size + before + after for size, before, after in zip(shape, *pads, strict=True)]
        mode = self.pick("constant", "constant", "reflect", "edge")
        return self.add("Pad", [x, self.ints(*pads[0], *pads[1])], result, mode=mode)

    def transpose(self, x):
        order = [0, *map(int, 1 + self.random.permutation(len(self.shapes[x]) - 1))]
        return self.add("Transpose", [x], [self.shapes[x][axis] for axis in order], perm=order)

    def shuffle(self, x):
        batch, channels, *sizes = shape = self.shapes[x]
        groups = 2 - channels % 2
        split = [batch, groups, channels // groups, int(np.prod(sizes))]
        x = self.add("Reshape", [x, self.ints(*split)], split)
        x = self.add("Transpose", [x], [batch, split[2], groups, split[3]], perm=[0, 2, 1, 3])
        return self.add("Reshape", [x, self.ints(*shape)], shape)

    def resize(self, x):
        shape = self.shapes[x]
        sizes = [self.pick(2 * n, 2 * n, n + 3) if n < self.largest else n // 2 for n in shape[2:]]
        mode, coordinates = self.pick(
            ("nearest", "asymmetric"), ("linear", "half_pixel"), ("linear", "align_corners")
        )
        return self.add(
            "Resize",
            [x, "", "", self.ints(*shape[:2], *sizes)],
            shape[:2] + sizes,
            mode=mode,
            nearest_mode="floor",
            coordinate_transformation_mode=coordinates,
        )

    def matmul(self, x):
        *rest, width = self.shapes[x]
        outputs = self.between(1, self.largest)
        x = self.add("MatMul", [x, self.weights(width, outputs, fan_in=width)], [*rest, outputs])
        return self.add("Add", [x, self.weights(outputs)])

    def reduce(self, x):
        shape = list(self.shapes[x])
        axis = self.between(1, len(shape) - 1)
        shape[axis] = 1
        op = self.pick("ReduceMean", "ReduceMax", "ReduceL2")
        return self.add("Add", [x, self.add(op, [x, self.ints(axis)], shape)])

    def softmax(self, x):
        return self.add("Softmax", [x], axis=self.pick(1, -1))

    def layer(self, x):
        common = [self.conv] * 8 + [self.activation] * 5 + [self.residual] * 2
        rare = [
            self.conv_transpose, self.pool, self.affine, self.normalise, self.excite, self.concat,
            self.slice, self.pad, self.transpose, self.shuffle, self.resize, self.matmul,
            self.reduce, self.softmax,
        ]  # fmt: skip
        return self.pick(*common, *rare)(x)

    def save(self, path, outputs):
        """As a model of the input "x"."""

        def port(name):
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, self.shapes[name])

        ports = [port(name) for name in dict.fromkeys(outputs)]
        graph = helper.make_graph(self.nodes, "random", [port("x")], ports, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)


def random_model(seed, path, layers, largest):
    """Saves a model whose sizes stay near or below `largest`, and returns inputs for it."""
    builder = Builder(seed, largest)
    shape = [builder.pick(1, 1, 1, 2), builder.between(1, largest)]
    shape += [builder.between(3, largest) for _ in range(builder.pick(1, 2, 2))]
    builder.shapes["x"] = shape
    chain = [builder.conv("x") if builder.between(0, 1) else builder.layer("x")]
    for _ in range(layers - 1):
        chain.append(builder.layer(chain[-1]))

    builder.save(path, [chain[-1], builder.pick(*chain)])
    return {"x": builder.random.normal(0, 1, shape).astype(np.float32)}

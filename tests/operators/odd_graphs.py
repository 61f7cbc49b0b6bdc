"""Seeded small models at the corners of the NPU's driver.

Their windows have any stride, dilation and padding. Their planes are often one row or one column,
or come in batches, and their layers read and write parts of other tensors.
"""

import numpy as np

from operators.random_graphs import Builder

MOST_ELEMENTS = 4000
MOST_PRODUCTS = 400_000  # of one layer; the simulator does a few million a second


class OddBuilder(Builder):
    opset = 21  # which has 16-bit quantisation

    def __init__(self, seed):
        super().__init__(seed, largest=8)
        self.products = 0

    def each_axis(self, sizes, *choices):
        alike = self.pick(self.pick(*choices), None)
        return [alike or self.pick(*choices) for _ in sizes]

    def paddings(self, reaches):
        """Centred, causal, none or any: those before each axis, and those after."""
        none, half = [0] * len(reaches), [reach // 2 for reach in reaches]
        any_ = [[self.between(0, reach) for reach in reaches] for _ in range(2)]
        return self.pick((half, half), (reaches, none), (none, none), any_, any_)

    def window(self, sizes, dilate):
        long = [9, 17] if len(sizes) == 1 else [7]
        kernel = self.each_axis(sizes, 1, 2, 2, 3, 3, 4, 5, *long)
        strides = self.each_axis(sizes, 1, 1, 2, 2, 3, 4)
        rates = self.each_axis(sizes, *([1, 1, 2, 3, 4, 8] if dilate else [1]))
        reaches = [(taps - 1) * rate for taps, rate in zip(kernel, rates, strict=True)]
        before, after = self.paddings(reaches)
        axes = list(zip(sizes, reaches, before, after, strict=True))
        after = [max(last, reach + 1 - size - first) for size, reach, first, last in axes]
        result = [
            (size + first + last - reach - 1) // stride + 1
            for (size, reach, first, _), last, stride in zip(axes, after, strides, strict=True)
        ]
        attributes = {"kernel_shape": kernel, "strides": strides, "pads": before + after}
        return attributes | ({"dilations": rates} if dilate else {}), result

    def conv(self, x):
        y = super().conv(x)
        self.products += np.prod(self.shapes[y]) * self.shapes[x][1] * 25
        return y

    def conv_transpose(self, x):
        batch, channels, *sizes = self.shapes[x]
        kernel, strides = self.each_axis(sizes, 1, 2, 3, 3, 4, 5), self.each_axis(sizes, 1, 2, 2, 3)
        before, after = self.paddings([taps - 1 for taps in kernel])
        extra = [self.pick(0, 0, stride - 1) for stride in strides]
        result = (np.subtract(sizes, 1) * strides + kernel + extra) - before - after
        outputs = self.between(1, 4)
        weights = self.weights(channels, outputs, *kernel, fan_in=2 * channels)
        return self.add(
            "ConvTranspose",
            [x, weights, self.weights(outputs)],
            [batch, outputs, *result],
            strides=strides,
            pads=before + after,
            output_padding=extra,
        )

    def filled(self, x):
        """A Pad with a constant that may be outside the input's range, and then a window."""
        shape = self.shapes[x]
        pads = [[0, 0] + [self.between(0, 2) for _ in shape[2:]] for _ in range(2)]
        inputs = [x, self.ints(*pads[0], *pads[1]), self.constant(self.pick(0, 0.5, -0.5, -3))]
        x = self.add("Pad", inputs, list(np.add(shape, pads[0]) + pads[1]))
        return self.pick(self.conv, self.pool)(x)

    def part(self, x, axis, start, count):
        shape = list(self.shapes[x])
        shape[axis] = count
        limits = [self.ints(number) for number in (start, start + count, axis)]
        return self.add("Slice", [x, *limits], shape)

    def cut(self, x):
        """A window on a box of the input, which is often one row, column or channel."""
        axis = self.between(1, len(self.shapes[x]) - 1)
        length = self.shapes[x][axis]
        count = self.pick(1, self.between(1, length))
        return self.windowed(self.part(x, axis, self.between(0, length - count), count))

    def joined(self, x):
        """A window that writes into a Concat."""
        return self.concat(self.windowed(x))

    def halves(self, x):
        """Two branches, each on a part of the channels."""
        batch, _, *sizes = self.shapes[x]
        first, second = self.between(1, 6), self.between(1, 6)
        x, branches = self.pointwise(x, first + second), []
        for start, count in (0, first), (first, second):
            weights = self.weights(count, 1, *[3] * len(sizes), fan_in=3 ** len(sizes))
            inputs = [self.part(x, 1, start, count), weights]
            branches.append(
                self.activation(self.add("Conv", inputs, group=count, pads=[1, 1] * len(sizes)))
            )
        return self.add("Concat", branches, [batch, first + second, *sizes], axis=1)

    def gains(self, x):
        """Of either sign, for each channel."""
        shape = [self.shapes[x][1], *[1] * (len(self.shapes[x]) - 2)]
        gains = self.random.uniform(0.4, 1.5, shape) * self.random.choice([-1, 1], shape)
        return self.add(self.pick("Mul", "Div"), [x, self.constant(gains)])

    def rows(self, x):
        """Sums on many short rows, as a detector makes them of its boxes."""
        batch, _, *sizes = self.shapes[x]
        each = -(-self.pick(40, 3000) // (batch * int(np.prod(sizes))))
        count = each * int(np.prod(sizes))
        x = self.pointwise(x, 4 * each)
        x = self.add("Reshape", [x, self.ints(batch, count, 4)], [batch, count, 4])
        centre, reach = self.part(x, 2, 0, 2), self.part(x, 2, 2, 2)
        corners = [self.add(op, [centre, reach]) for op in ("Sub", "Add")]
        return self.add("Concat", corners, [batch, count, 4], axis=2)

    def windowed(self, x):
        return self.pick(self.conv, self.conv, self.conv, self.conv_transpose, self.pool)(x)

    def layer(self, x):
        """One whose result is not empty, nor too slow to simulate."""
        layers = [self.windowed] * 5 + [self.filled, self.cut, self.joined] * 2
        layers += [self.halves, self.gains, self.activation, self.residual, self.resize]
        while True:
            nodes, shapes, self.products = len(self.nodes), dict(self.shapes), 0
            y = self.pick(*layers)(x)
            new = [shape for name, shape in self.shapes.items() if name not in shapes]
            fits = all(min(shape) > 0 and np.prod(shape) <= MOST_ELEMENTS for shape in new)
            if fits and self.products <= MOST_PRODUCTS and np.prod(self.shapes[y]) >= 8:
                return y
            self.nodes, self.shapes = self.nodes[:nodes], shapes


def odd_model(seed, path, runs):
    """Saves a model, and returns that many sets of inputs for it."""
    builder = OddBuilder(seed)
    height, width = builder.between(2, 12), builder.between(2, 12)
    plane = builder.pick(
        [height, width], [height, width], [1, width], [height, 1], [builder.between(8, 60)]
    )
    builder.shapes["x"] = shape = [builder.pick(1, 1, 2, 3), builder.between(2, 4), *plane]
    x = builder.pointwise("x", builder.pick(2, 3, 4, 6))
    for _ in range(builder.between(1, 3)):
        x = builder.layer(x)
    builder.save(
        path, [builder.rows(x) if builder.between(0, 15) == 0 else builder.pointwise(x, 3)]
    )
    return [{"x": builder.random.uniform(-1, 1, shape).astype(np.float32)} for _ in range(runs)]

"""Random networks that are rich in products, reductions and moves are one NBG on the Wave."""

import numpy as np
import pytest

from operators.random_graphs import Builder
from operators.running import assert_within_range, run, run_peer, seeds


class Multiplier(Builder):
    def some_axes(self, x):
        rank = len(self.shapes[x])
        return sorted(set(self.random.integers(0, rank, self.between(1, rank)).tolist()))

    def summary(self, x):
        axes = self.some_axes(x)
        shape = [1 if axis in axes else size for axis, size in enumerate(self.shapes[x])]
        op = self.pick("ReduceMean", "ReduceMean", "ReduceMax", "ReduceL2")
        return self.add(op, [x, self.ints(*axes)], shape)

    def product(self, x):
        other = self.pointwise(x, self.shapes[x][1])
        other = self.pick(self.summary, self.summary, self.activation)(other)
        op = self.pick("Mul", "Mul", "Div", "Sub")
        if op == "Div":
            other = self.add("Add", [self.add("Abs", [other]), self.constant(0.5)])
        elif self.between(0, 1):
            other = self.add(self.pick("Sigmoid", "Tanh", "HardSigmoid"), [other])
        operands = [x, other] if op == "Div" else self.pick([x, other], [other, x])
        return self.add(op, operands, self.shapes[x])

    def weighted(self, x):
        axes = self.some_axes(x)
        shape = [size if axis in axes else 1 for axis, size in enumerate(self.shapes[x])]
        return self.add("Mul", [x, self.positive(*shape)])

    def any_softmax(self, x):
        shares = self.add("Softmax", [x], axis=self.pick(*self.some_axes(x)))
        return self.add("Mul", [shares, x])

    def gram(self, x):
        *stack, rows, width = self.shapes[x]
        order = [*range(len(stack)), len(stack) + 1, len(stack)]
        turned = self.add("Transpose", [self.add("Tanh", [x])], [*stack, width, rows], perm=order)
        square = self.add("MatMul", [x, turned], [*stack, rows, rows])
        return self.add("Div", [square, self.constant(np.sqrt(width))])

    def recurrent(self, x):
        batch, channels, *plane = self.shapes[x]
        steps, width = channels, int(np.prod(plane))
        if steps > 5:
            return self.pointwise(x, self.between(1, 5))
        op, units, ways = self.pick("RNN", "GRU", "LSTM"), self.between(1, 40), self.pick(1, 1, 2)
        rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * units
        x = self.add("Reshape", [x, self.ints(batch, steps, width)], [batch, steps, width])
        x = self.add("Transpose", [x], [steps, batch, width], perm=[1, 0, 2])
        weights = [self.weights(ways, rows, depth, fan_in=depth) for depth in (width, units)]
        direction = "bidirectional" if ways == 2 else self.pick("forward", "reverse")
        options = {"linear_before_reset": self.between(0, 1)} if op == "GRU" else {}
        options |= {"hidden_size": units, "direction": direction}
        y = self.add(op, [x, *weights], [steps, ways, batch, units], **options)
        return self.add("Transpose", [y], [batch, steps, ways, units], perm=[2, 0, 1, 3])

    def gather(self, x):
        shape, axis = list(self.shapes[x]), self.between(1, len(self.shapes[x]) - 1)
        places = self.random.integers(-shape[axis], shape[axis], self.between(1, 9))
        shape[axis] = len(places)
        return self.add("Gather", [x, self.constant(places, np.int64)], shape, axis=axis)

    def layer(self, x):
        layers = [
            self.product, self.product, self.product, self.weighted, self.any_softmax, self.gram,
            self.recurrent, self.gather, self.normalise, self.excite, self.matmul, self.transpose,
            self.activation, self.concat, self.slice,
        ]  # fmt: skip
        return self.pick(*layers)(x)


@pytest.mark.parametrize("seed", seeds(8, 200))
def test_strict_mode_takes_it_whole(wavenn, sdk, tmp_path, seed):
    model, package = tmp_path / "model.onnx", tmp_path / "package"
    builder = Multiplier(seed, largest=(6, 18, 40)[seed % 3])
    shape = [builder.pick(1, 1, 1, 2), builder.between(2, builder.largest)]
    shape += [builder.between(2, min(builder.largest, 18)) for _ in range(builder.pick(1, 2))]
    builder.shapes["x"], y = shape, "x"
    for _ in range(1 + seed % 4):
        y = builder.layer(y)
    builder.save(model, [builder.pointwise(y, 3)])
    inputs = {"x": builder.random.standard_normal(shape, np.float32)}
    np.savez(tmp_path / "typical.npz", **inputs)
    wavenn(
        "compile", model, "-o", package, "--mode", "strict", "--qualify", tmp_path / "typical.npz"
    )
    assert wavenn.json("inspect", package)["partitions"] == 1
    actual = run(wavenn, package, inputs, "strict", tmp_path)
    assert_within_range(actual, run_peer(model, inputs), 1e-2)

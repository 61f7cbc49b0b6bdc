"""Seeded models of Ifs, Loops and Scans within each other. Every value is a float [3,4]."""

import numpy as np

from operators.detectors import BOOL, FLOAT, INT64, Builder

SHAPE = [3, 4]
VALUE = (FLOAT, SHAPE)


class Generator:
    def __init__(self, seed):
        self.random, self.graphs = np.random.default_rng(seed), 0

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def builder(self):
        self.graphs += 1
        return Builder(f"g{self.graphs}n")

    def block(self, net, known, depth):
        """A result of the last of the `known` values, and of some others."""
        known = list(known)
        for _ in range(self.pick(1, 2)):
            kinds = [self.branch, self.loop, self.scan] if depth else [self.layer]
            known.append(self.pick(self.layer, *kinds, *kinds)(net, known, depth - 1))
        return net.Identity(known[-1])

    def layer(self, net, known, _):
        weights = net.Transpose(self.random.normal(0, 0.6, (4, 4)))
        return net.Tanh(net.Add(net.MatMul(known[-1], weights), self.pick(*known)))

    def branch(self, net, known, depth):
        score = net.Gather(net.Reshape(known[-1], [-1]), self.pick(0, 5, [7], [[11]]))
        sides = {}
        for name in "then_branch", "else_branch":
            side = self.builder()
            result = self.block(side, known, depth)
            sides[name] = side.graph({}, {result: VALUE, side.Neg(self.pick(*known)): VALUE})
        return net.Add(*net.If(net.Greater(score, 0.1), count=2, **sides))

    def loop(self, net, known, depth):
        body, trips = self.builder(), self.pick(0, 1, 2, 3)
        trip, going, first, second = (f"{body.prefix}_{name}" for name in "tgab")
        counts, stops = self.pick((True, False), (True, True), (False, True))
        fresh = self.block(body, [*known, second, first], depth)
        again = body.Less(trip, trips - 1) if stops else body.Identity(going)
        numbered = body.Add(fresh, body.Cast(trip, to=FLOAT))
        graph = body.graph(
            {trip: (INT64, []), going: (BOOL, []), first: VALUE, second: VALUE},
            {again: (BOOL, []), fresh: VALUE, body.Identity(first): VALUE, numbered: VALUE},
        )
        most = net.Sub(net.Size(known[-1]), 12 - trips - 2 * stops)
        limits = most if counts else "", trips > 0 if stops else self.pick("", True)
        *last, stack = net.Loop(*limits, known[-1], self.pick(*known), body=graph, count=3)
        padded = net.Concat(stack, np.zeros((1, *SHAPE)), axis=0)
        return net.Tanh(
            net.Sum(*last, net.Gather(padded, 0), net.ReduceMean(padded, [0], keepdims=0))
        )

    def scan(self, net, known, depth):
        body, axes = self.builder(), [self.pick(0, 1, 2, -1, -3) for _ in range(3)]
        state, left, right = (f"{body.prefix}_{name}" for name in "slr")
        fresh = self.block(body, [*known, right, body.Sub(body.Mul(left, state), right)], depth)
        graph = body.graph(
            dict.fromkeys((state, left, right), VALUE), {fresh: VALUE, body.Neg(fresh): VALUE}
        )
        stacks = [
            net.Concat(
                *(net.Unsqueeze(x, [axis]) for x in (known[-1], net.Cos(known[0]))), axis=axis
            )
            for axis in axes[:2]
        ]
        last, stack = net.Scan(
            self.pick(*known),
            *stacks,
            body=graph,
            count=2,
            num_scan_inputs=2,
            scan_input_axes=axes[:2],
            scan_input_directions=[self.pick(0, 1), self.pick(0, 1)],
            scan_output_axes=axes[2:],
            scan_output_directions=[self.pick(0, 1)],
        )
        return net.Mul(last, net.Gather(stack, 0, axis=axes[2]))


def random_model(seed, path):
    generator = Generator(seed)
    net = generator.builder()
    first = [generator.branch, generator.loop, generator.scan][seed % 3](net, ["x"], 1)
    net.Identity(generator.block(net, ["x", first], 2), to_be="y")
    return net.save(path, {"x": VALUE}, {"y": VALUE})


def either(net, condition, first, second, **options):
    """An If whose branches are functions of a builder."""
    sides = {}
    for name, make in ("then_branch", first), ("else_branch", second):
        side = Builder(f"{net.prefix}{len(net.nodes)}{name}")
        sides[name] = side.graph({}, {make(side): (FLOAT, None)})
    return net.If(condition, **sides, **options)

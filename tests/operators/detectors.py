"""Small detectors that end as the usual exporters end theirs."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BOOL, FLOAT, INT64 = TensorProto.BOOL, TensorProto.FLOAT, TensorProto.INT64
SIDE, MOST = 16, 20


class Builder:
    """`net.Add(a, 1.0)` adds a node, and gives its result's name. Numbers become constants."""

    def __init__(self, prefix="v"):
        self.nodes, self.constants, self.prefix = [], [], prefix

    def operand(self, value):
        if isinstance(value, str):
            return value
        array, name = np.asarray(value), f"{self.prefix}_c{len(self.constants)}"
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def __getattr__(self, op):
        def add(*inputs, to_be=None, count=1, **attributes):
            name = f"{self.prefix}{len(self.nodes)}"
            outputs = [to_be] if to_be else [f"{name}_{i}" for i in range(count)]
            operands = [self.operand(value) for value in inputs]
            self.nodes.append(helper.make_node(op, operands, outputs, name, **attributes))
            return outputs[0] if count == 1 else outputs

        return add

    def graph(self, inputs, outputs):
        def ports(listed):
            return [helper.make_tensor_value_info(name, *kind) for name, kind in listed.items()]

        return helper.make_graph(self.nodes, "g", ports(inputs), ports(outputs), self.constants)

    def save(self, path, inputs, outputs):
        domains = sorted({node.domain for node in self.nodes} - {""})
        opsets = [helper.make_opsetid("", 18), *(helper.make_opsetid(d, 1) for d in domains)]
        model = helper.make_model(self.graph(inputs, outputs), opset_imports=opsets, ir_version=9)
        onnx.save(model, path)
        return path


def predictions(net, side=SIDE, classes=3):
    """Centres and sizes in pixels, [1,N,4], and scores, [1,N,C]. A black photo scores low."""
    random = np.random.default_rng(0)
    features = net.Relu(net.Conv("x", random.normal(0, 0.3, (8, 3, 3, 3)), pads=[1] * 4))
    places = net.Conv(features, random.normal(0, 0.3, (4, 8, 1, 1)), to_be="places")
    weights, bias = random.normal(0, 1, (classes, 8, 1, 1)), np.full(classes, -3.0)
    logits = net.Conv(features, weights, bias, to_be="logits")
    places, scores = (
        net.Sigmoid(net.Transpose(net.Reshape(value, [1, -1, side * side]), perm=[0, 2, 1]))
        for value in (places, logits)
    )
    grid = np.pad(np.indices((side, side)).reshape(2, -1).T * 8.0, [(0, 0), (0, 2)])
    return net.Add(net.Mul(places, [8.0, 8.0, 60.0, 60.0]), grid), scores


def corners(net, centres):
    matrix = [[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]]
    return net.MatMul(centres, matrix, to_be="corners")


def plain(net, centres, scores):
    """The indices, beside what they index."""
    boxes = net.Identity(centres, to_be="boxes")
    scores = net.Transpose(scores, perm=[0, 2, 1], to_be="scores")
    net.NonMaxSuppression(boxes, scores, [MOST], [0.5], [0.25], center_point_box=1, to_be="picked")
    return {"picked": (INT64, ["n", 3]), "boxes": (FLOAT, None), "scores": (FLOAT, None)}


def end_to_end(net, centres, scores):
    """YOLOv7's: a row for each box, with its batch, corners, class and score."""
    boxes, best = corners(net, centres), net.ReduceMax(scores, [2])
    classes = net.Cast(net.ArgMax(scores, axis=2), to=FLOAT)
    apart = net.Add(boxes, net.Mul(classes, 640.0))
    picked = net.NonMaxSuppression(apart, net.Transpose(best, perm=[0, 2, 1]), [MOST], 0.45, 0.25)
    where = net.Gather(picked, [0, 2], axis=1)
    batch = net.Cast(net.Slice(picked, [0], [1], [1]), to=FLOAT)
    columns = [net.GatherND(value, where) for value in (boxes, classes, best)]
    net.Concat(batch, *columns, axis=1, to_be="rows")
    return {"rows": (FLOAT, ["n", 7])}


def masked(net, centres, scores):
    """Ultralytics': a NonZero first, and rows that are padded to a fixed number."""
    best = net.Squeeze(net.ReduceMax(scores, [2], keepdims=0), [0])
    where = net.Transpose(net.NonZero(net.Greater(best, 0.25)))
    boxes = net.GatherND(net.Squeeze(corners(net, centres), [0]), where)
    best = net.GatherND(best, where)
    picked = net.NonMaxSuppression(
        net.Unsqueeze(boxes, [0]), net.Unsqueeze(best, [0, 1]), [2**63 - 1], [0.45]
    )
    kept = net.Slice(net.Squeeze(net.Gather(picked, [2], axis=1), [1]), [0], [MOST])
    rows = net.Concat(net.Gather(boxes, kept), net.Unsqueeze(net.Gather(best, kept), [1]), axis=1)
    lacking = net.Sub([MOST], net.Shape(kept))
    rows = net.Pad(rows, net.Concat([0, 0], lacking, [0], axis=0))
    net.ScatterND(np.zeros((1, MOST, 5)), [[0]], net.Unsqueeze(rows, [0]), to_be="rows")
    return {"rows": (FLOAT, [1, MOST, 5])}


def branched(net, centres, scores):
    """torchvision's: an If keeps an empty list from what would fail on it."""
    best = net.Reshape(net.ReduceMax(scores, [2]), [-1])
    passes = net.Greater(best, 0.25)
    boxes = net.Compress(net.Squeeze(corners(net, centres), [0]), passes, axis=0)
    best = net.Compress(best, passes)
    none, some = Builder("none"), Builder("some")
    none.Identity(np.int64([]), to_be="nothing")
    shifted = some.Unsqueeze(some.Add(boxes, some.Gather(best, 0)), [0])
    picked = some.NonMaxSuppression(shifted, some.Unsqueeze(best, [0, 1]), [MOST], [0.5])
    some.Gather(picked, 2, axis=1, to_be="something")
    kept = net.If(
        net.Equal(net.Size(boxes), 0),
        then_branch=none.graph({}, {"nothing": (INT64, None)}),
        else_branch=some.graph({}, {"something": (INT64, None)}),
    )
    net.Gather(boxes, kept, to_be="boxes")
    net.Gather(best, kept, to_be="scores")
    return {"boxes": (FLOAT, ["n", 4]), "scores": (FLOAT, ["n"])}


def ranked(net, centres, scores):
    """mmdeploy's: all classes at once, and then the best of however many there are."""
    boxes, scores = corners(net, centres), net.Transpose(scores, perm=[0, 2, 1])
    picked = net.NonMaxSuppression(boxes, scores, [MOST], [0.5], [0.25])
    found = net.Concat(net.GatherND(scores, picked), [0.0], axis=0)
    _, order = net.TopK(found, net.Min(net.Shape(found), [MOST]), count=2)
    boxes = net.GatherND(boxes, net.Gather(picked, [0, 2], axis=1))
    net.Gather(net.Concat(boxes, np.zeros((1, 4)), axis=0), order, to_be="boxes")
    net.Gather(net.Concat(net.Gather(picked, 1, axis=1), [-1], axis=0), order, to_be="labels")
    return {"boxes": (FLOAT, ["n", 4]), "labels": (INT64, ["n"])}


ENDINGS = [plain, end_to_end, masked, branched, ranked]


def detector(path, ending, side=SIDE, classes=3):
    net = Builder()
    outputs = ending(net, *predictions(net, side, classes))
    return net.save(path, {"x": (FLOAT, [1, 3, side, side])}, outputs)


def photo(seed, side=SIDE):
    """With no seed it is black, and holds nothing."""
    noise = np.random.default_rng(seed or 0).random((1, 3, side, side), np.float32)
    return {"x": noise * np.float32(seed is not None)}

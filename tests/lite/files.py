"""Writes TensorFlow Lite files as a converter would, and runs them in LiteRT.

A network is a function that takes a `Net`. `convert` calls it twice: LiteRT finds the shapes and
ranges of the float form, and those give the quantised form its grids.
"""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

KINDS = {"float": np.float32, "u8": np.uint8, "i8": np.int8, "i16": np.int16}
SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4

# The kernels of these demand one grid: (low, high) for 8 bits.
FIXED_RANGES = {"LOGISTIC": (0, 1), "SOFTMAX": (0, 1), "TANH": (-1, 1), "L2_NORMALIZATION": (-1, 1)}


@dataclass
class Tensor:
    index: int
    scale: object = None
    zero: int = 0


class Net:
    def __init__(self, kind="float", seen=None):
        self.kind, self.dtype, self.seen = kind, np.dtype(KINDS[kind]), seen or {}
        self.random = np.random.default_rng(0)
        self.graph = schema.SubGraphT([], [], [], [])
        self.model = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])
        self.feed = {}

    def tensor(self, dtype, shape, scale=None, zero=0, data=None, name=None, axis=0):
        index = len(self.graph.tensors)
        kind = dtype.upper() if isinstance(dtype, str) else np.dtype(dtype).name.upper()
        made = schema.TensorT(list(shape), getattr(schema.TensorType, kind), 0, name or f"t{index}")
        if scale is not None:
            scales = np.ravel(scale).tolist()
            made.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[zero] * len(scales), quantizedDimension=axis
            )
        if data is not None:
            made.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(np.frombuffer(data.tobytes(), np.uint8)))
        self.graph.tensors.append(made)
        return Tensor(index, scale, zero)

    def grid(self, values):
        if self.kind == "float":
            return None, 0
        low, high = min(np.min(values), 0), max(np.max(values), 1e-3)
        if self.kind == "i16":
            return np.float32(max(-low, high) / 32767), 0
        scale = np.float32((high - low) / 255)
        return scale, int(np.iinfo(self.dtype).min - np.round(low / scale))

    def stored(self, values, scale, zero, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        if scale is None:
            return np.asarray(values, dtype)
        limits = np.iinfo(dtype)
        return np.clip(np.round(values / scale) + zero, limits.min, limits.max).astype(dtype)

    def given(self, values, scale=None, zero=0):
        """An input with exactly these elements."""
        port = self.tensor(values.dtype, values.shape, scale, zero)
        self.graph.inputs.append(port.index)
        self.feed[f"t{port.index}"] = values
        return port

    def input(self, *shape, low=-2.0, high=3.0):
        grid = self.grid([low, high])
        return self.given(self.stored(self.random.uniform(low, high, shape), *grid), *grid)

    def constant(self, values, like=None):
        values = np.asarray(values, np.float32)
        grid = (like.scale, like.zero) if like else self.grid(values)
        return self.tensor(self.dtype, values.shape, *grid, self.stored(values, *grid))

    def raw(self, values, dtype=np.int32):
        values = np.asarray(values, dtype)
        return self.tensor(dtype, values.shape, data=values)

    def weights(self, *shape, axis=0, spread=4.0):
        """With a scale for each index of `axis`, but in uint8 or if that is None."""
        values = self.random.normal(0, 0.3, shape)
        if axis is not None:
            values = np.moveaxis(values, axis, -1) * spread ** -self.random.random(shape[axis])
            values = np.moveaxis(values, -1, axis)
        if self.kind in ("float", "u8"):
            return self.constant(values)
        others = tuple(i for i in range(len(shape)) if i != axis)
        scale = np.float32(np.abs(values).max(others, keepdims=True) / 127)
        data = self.stored(values, scale, 0, np.int8)
        return self.tensor(np.int8, shape, scale, 0, data, axis=axis or 0)

    def bias(self, count, x, weights):
        values = self.random.normal(0, 0.5, count)
        if self.kind == "float":
            return self.constant(values)
        scale = np.float32(x.scale * np.ravel(weights.scale))
        dtype = np.int64 if self.kind == "i16" else np.int32
        return self.tensor(dtype, [count], scale, 0, self.stored(values, scale, 0, dtype))

    def result(self, op, dtype, like):
        seen = self.seen.get(len(self.graph.tensors), np.zeros(()))
        if dtype:
            return self.tensor(dtype, seen.shape)
        grid = (like.scale, like.zero) if like else self.grid(seen)
        if op in FIXED_RANGES and self.kind == "i16":
            grid = 2.0**-15, 0
        elif op in FIXED_RANGES and self.kind != "float":
            low, high = FIXED_RANGES[op]
            grid = (high - low) / 256, int(np.iinfo(self.dtype).min) - 128 * low
        return self.tensor(self.dtype, seen.shape, *grid)

    def link(self, op, inputs, outputs, options=None, custom=None):
        code = getattr(schema.BuiltinOperator, op, schema.BuiltinOperator.CUSTOM)
        name = op if code == schema.BuiltinOperator.CUSTOM else None
        reads, writes = ([t.index if t else -1 for t in side] for side in (inputs, outputs))
        node = schema.OperatorT(len(self.model.operatorCodes), reads, writes)
        if options:
            node.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
            node.builtinOptions = options
        node.customOptions = custom and np.frombuffer(custom, np.uint8)
        version = 2 if op == "BROADCAST_TO" else 1  # which LiteRT has no first of
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), name, version, code))
        self.graph.operators.append(node)

    def __call__(self, op, *inputs, options=None, like=None, gives=(None,), custom=None):
        """An operator. `gives` has each result's type, or None for that of the activations. A list
        among the inputs is a constant of int32."""
        inputs = [x if x is None or isinstance(x, Tensor) else self.raw(x) for x in inputs]
        results = [self.result(op, dtype, like) for dtype in gives]
        self.link(op, inputs, results, options, custom)
        return results[0] if len(results) == 1 else results

    def conv(self, x, channels, kernel, stride=1, activation=0, depthwise=False, **more):
        """`channels` are those that it reads and those that it writes."""
        padding, rate = more.pop("padding", SAME), more.pop("rate", (1, 1))
        form = {"padding": padding, "fusedActivationFunction": activation}
        form["strideH"], form["strideW"] = np.broadcast_to(stride, 2).tolist()
        form["dilationHFactor"], form["dilationWFactor"] = rate
        kernel = np.broadcast_to(kernel, 2).tolist()
        if depthwise:
            weights = self.weights(1, *kernel, channels[1], axis=3, **more)
            form = option("DepthwiseConv2D", depthMultiplier=channels[1] // channels[0], **form)
        else:
            weights = self.weights(channels[1], *kernel, channels[0], **more)
            form = option("Conv2D", **form)
        op = "DEPTHWISE_CONV_2D" if depthwise else "CONV_2D"
        return self(op, x, weights, self.bias(channels[1], x, weights), options=form)

    def file(self, outputs):
        outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
        self.graph.outputs = [tensor.index for tensor in outputs]
        return packed(self.model)


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def option(name, **fields):
    return getattr(schema, f"{name}OptionsT")(**fields)


def interpret(file, feed, kernels=OpResolverType.BUILTIN_REF, **options):
    peer = Interpreter(model_content=file, experimental_op_resolver_type=kernels, **options)
    for port in peer.get_input_details():
        if tuple(port["shape"]) != feed[port["name"]].shape:
            peer.resize_tensor_input(port["index"], feed[port["name"]].shape)
    peer.allocate_tensors()
    for port in peer.get_input_details():
        peer.set_tensor(port["index"], feed[port["name"]])
    peer.invoke()
    return peer


def peer_answers(file, feed, kernels=OpResolverType.BUILTIN_REF):
    peer = interpret(file, feed, kernels)
    return {port["name"]: peer.get_tensor(port["index"]) for port in peer.get_output_details()}


def survey(network):
    """The elements of each result of the float form, by the tensor's index."""
    draft = Net()
    peer = interpret(draft.file(network(draft)), draft.feed, experimental_preserve_all_tensors=True)
    written = [index for node in draft.graph.operators for index in node.outputs]
    return {index: peer.get_tensor(index) for index in written}


def convert(network, kind="float"):
    """Gives the file, and inputs for it."""
    net = Net(kind, survey(network))
    return net.file(network(net)), net.feed

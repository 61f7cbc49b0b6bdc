"""Two transformers as ONNX files, made from their published weights without PyTorch.

They are spelled as PyTorch's exporter spells them, each in another of its ways: Whisper as plain
attention at opset 14, and DINOv2 as scaled_dot_product_attention at opset 17.
"""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from bench_tools import Refused

WIDTH, HEADS = 384, 6
HEAD = WIDTH // HEADS

Weights = dict[str, NDArray[np.float32]]


def download(repository: str) -> Weights:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import hf_hub_download

        data = np.memmap(hf_hub_download(repository, "model.safetensors"), mode="r")
    except Exception as error:
        raise Refused(f"cannot download {repository}: {error}") from error
    start = 8 + int(data[:8].view("<u8")[0])
    return {
        name: data[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in json.loads(bytes(data[8:start])).items()
        if entry.get("dtype") == "F32"
    }


class Graph:
    def __init__(self, weights: Weights, opset: int, epsilon: float) -> None:
        self.weights, self.opset, self.epsilon = weights, opset, epsilon
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def operand(self, value: Any) -> str:
        """A name stays, a list becomes int64, and the rest float32."""
        if isinstance(value, str):
            return value
        array = np.asarray(value, np.int64 if isinstance(value, list) else np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, op: str, *inputs: Any, **attributes: Any) -> str:
        name = f"{op}_{len(self.nodes)}"
        operands = [self.operand(value) for value in inputs]
        self.nodes.append(helper.make_node(op, operands, [name], name, **attributes))
        return name

    def parameters(self, layer: str) -> list[NDArray[np.float32]]:
        names = (f"{layer}.weight", f"{layer}.bias")
        return [self.weights[name] for name in names if name in self.weights]

    def linear(self, x: str, layer: str) -> str:
        matrix, *bias = self.parameters(layer)
        y = self.node("MatMul", x, matrix.T)
        return self.node("Add", bias[0], y) if bias else y

    def norm(self, x: str, layer: str) -> str:
        scale, bias = self.parameters(layer)
        if self.opset >= 17:
            return self.node("LayerNormalization", x, scale, bias, axis=-1, epsilon=self.epsilon)
        centred = self.node("Sub", x, self.node("ReduceMean", x, axes=[-1]))
        variance = self.node("ReduceMean", self.node("Pow", centred, 2), axes=[-1])
        deviation = self.node("Sqrt", self.node("Add", variance, self.epsilon))
        return self.node("Add", self.node("Mul", self.node("Div", centred, deviation), scale), bias)

    def gelu(self, x: str) -> str:
        gate = self.node("Add", self.node("Erf", self.node("Div", x, math.sqrt(2))), 1)
        return self.node("Mul", self.node("Mul", x, gate), 0.5)

    def heads(self, x: str, order: tuple[int, ...] = (0, 2, 1, 3)) -> str:
        return self.node("Transpose", self.node("Reshape", x, [1, -1, HEADS, HEAD]), perm=order)

    def attend(self, queries: str, turned_keys: str, values: str) -> str:
        shares = self.node("Softmax", self.node("MatMul", queries, turned_keys), axis=-1)
        y = self.node("Transpose", self.node("MatMul", shares, values), perm=(0, 2, 1, 3))
        return self.node("Reshape", y, [1, -1, WIDTH])

    def model(self, x: str, shape: list[int], y: str, tokens: int) -> onnx.ModelProto:
        given = helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, shape)
        result = helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, [1, tokens, WIDTH])
        graph = helper.make_graph(self.nodes, "encoder", [given], [result], self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def whisper_tiny() -> onnx.ModelProto:
    """The encoder, on its 30 seconds: 1,500 tokens."""
    weights = download("openai/whisper-tiny")
    g = Graph({k.removeprefix("model.encoder."): v for k, v in weights.items()}, 14, 1e-5)
    x = "input_features"
    for stride in (1, 2):
        filters = g.parameters(f"conv{stride}")
        x = g.gelu(g.node("Conv", x, *filters, kernel_shape=[3], pads=[1, 1], strides=[stride]))
    x = g.node("Add", g.node("Transpose", x, perm=(0, 2, 1)), g.weights["embed_positions.weight"])
    for layer in (f"layers.{index}" for index in range(4)):
        y = g.norm(x, f"{layer}.self_attn_layer_norm")
        q, k, v = (g.linear(y, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        y = g.attend(g.heads(g.node("Mul", q, HEAD**-0.5)), g.heads(k, (0, 2, 3, 1)), g.heads(v))
        x = g.node("Add", x, g.linear(y, f"{layer}.self_attn.out_proj"))
        y = g.gelu(g.linear(g.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        x = g.node("Add", x, g.linear(y, f"{layer}.fc2"))
    return g.model("input_features", [1, 80, 3000], g.norm(x, "layer_norm"), 1500)


def dinov2_small() -> onnx.ModelProto:
    """On 224 x 224 pixels: 257 tokens. Each patch takes the nearest of the trained positions."""
    g = Graph(download("facebook/dinov2-small"), 17, 1e-6)
    patch, side, trained_side = 14, 16, 37
    nearest = ((np.arange(side) + 0.5) * trained_side / side).astype(int)
    positions = [0, *(1 + nearest[:, None] * trained_side + nearest).flat]
    filters = g.parameters("embeddings.patch_embeddings.projection")
    x = g.node("Conv", "pixel_values", *filters, kernel_shape=[patch] * 2, strides=[patch] * 2)
    x = g.node("Transpose", g.node("Reshape", x, [1, WIDTH, -1]), perm=(0, 2, 1))
    x = g.node("Concat", g.weights["embeddings.cls_token"], x, axis=1)
    x = g.node("Add", x, g.weights["embeddings.position_embeddings"][:, positions])
    for layer in (f"encoder.layer.{index}" for index in range(12)):
        y = g.norm(x, f"{layer}.norm1")
        parts = ("query", "key", "value")
        q, k, v = (g.linear(y, f"{layer}.attention.attention.{part}") for part in parts)
        q = g.node("Mul", g.heads(q), HEAD**-0.25)
        k = g.node("Mul", g.heads(k, (0, 2, 3, 1)), HEAD**-0.25)
        y = g.linear(g.attend(q, k, g.heads(v)), f"{layer}.attention.output.dense")
        x = g.node("Add", g.node("Mul", y, g.weights[f"{layer}.layer_scale1.lambda1"]), x)
        y = g.gelu(g.linear(g.norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
        y = g.linear(y, f"{layer}.mlp.fc2")
        x = g.node("Add", g.node("Mul", y, g.weights[f"{layer}.layer_scale2.lambda1"]), x)
    pixels = patch * side
    return g.model("pixel_values", [1, 3, pixels, pixels], g.norm(x, "layernorm"), len(positions))


def cached(make: Callable[[], onnx.ModelProto]) -> Path:
    """The model's file under WAVENN_HOME, which is made if it is not there."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(os.environ.get("WAVENN_HOME") or cache / "wavenn", "bench", f"{make.__name__}.onnx")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(make().SerializeToString())
        unfinished.replace(path)
    return path

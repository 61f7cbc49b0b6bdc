"""The models that are raced, and their inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from bench_tools import Refused
from race import encoders
from race.sides import Arrays, wavenn_ports

FLOAT, INTEGER, TRANSFORMERS, SMALL, OWN = GROUPS = (
    "Float vision",
    "Integer",
    "Transformers",
    "Speech and small",
    "Your own",
)


@dataclass
class Model:
    name: str
    group: str
    source: str | Callable[[], onnx.ModelProto]  # a file, or what makes the model
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    quantised: bool = False

    def file(self, folder: Path) -> Path:
        path = (
            folder / self.source if isinstance(self.source, str) else encoders.cached(self.source)
        )
        if not path.exists():
            raise Refused(f"{path} is missing")
        return path

    def inputs(self, file: Path) -> Arrays:
        """Seeded. Floats are from 0 to 1, bytes of any value, and other integers 0 or 1."""
        random, inputs = np.random.default_rng(0), {}
        for name, dtype, declared in wavenn_ports(file):
            shape = self.shapes.get(name, declared)
            if shape is None:
                raise Refused(f"the shape of '{name}' is open; give it with --shape")
            if name in self.numbers:
                values = np.full(shape, self.numbers[name])
            elif dtype.kind == "f":
                values = random.random(shape)
            else:
                values = random.integers(0, 256 if dtype.name.endswith("int8") else 2, shape)
            inputs[name] = values.astype(dtype)
        return inputs


def marblenet(frames: int) -> Model:
    return Model("MarbleNet", SMALL, "marblenet_v2_core.onnx", {"features": (1, 80, frames)})


MODELS = [
    Model("SqueezeNet 1.1", FLOAT, "squeezenet1.1_fp32.onnx"),
    Model("FastestDet", FLOAT, "zoo/fastestdet.onnx"),
    Model("MobileNetV3 large", FLOAT, "vision/mobilenet_v3_large.onnx"),
    Model("MobileNetV3 small", FLOAT, "vision/mobilenet_v3_small.onnx"),
    Model("PP-OCR angle", FLOAT, "zoo/ppocr_mobile_v2_cls.onnx", {"x": (1, 3, 48, 192)}),
    Model("Selfie segmentation", FLOAT, "zoo/selfie_segmentation.onnx"),
    Model("YOLOX nano", FLOAT, "zoo/yolox_nano.onnx"),
    # Its weights are bytes, so a runtime may quantise the activations as it goes.
    Model("YOLOv8n", FLOAT, "vision/yolov8n_224_float.tflite", quantised=True),
    Model("YuNet", FLOAT, "zoo/yunet_n_320.onnx"),
    Model("DeepLabV3 int8", INTEGER, "vision/deeplabv3_257_int8.tflite", quantised=True),
    Model("MobileNetV2 int8", INTEGER, "vision/mobilenet_v2_224_int8.tflite", quantised=True),
    Model(
        "MobileNetV2 QDQ",
        INTEGER,
        "zoo/mobilenet_v2_224_int8_qdq.onnx",
        {"serving_default_input_1:0": (1, 224, 224, 3)},
        quantised=True,
    ),
    Model("SSD int8", INTEGER, "vision/ssd_mobilenet_v2_fpnlite_256_int8.tflite", quantised=True),
    Model("YOLOv8n int8", INTEGER, "vision/yolov8n_224_int8.tflite", quantised=True),
    Model("Whisper tiny encoder", TRANSFORMERS, encoders.whisper_tiny),
    Model("DINOv2 small", TRANSFORMERS, encoders.dinov2_small),
    marblenet(400),
    Model(
        "Silero step",
        SMALL,
        "silero_vad.onnx",
        {"input": (1, 576), "state": (2, 1, 128)},
        {"sr": 16000},
    ),
    Model("GTCRN step", SMALL, "zoo/gtcrn_stream.onnx"),
    Model("MNIST", SMALL, "zoo/mnist.onnx"),
]

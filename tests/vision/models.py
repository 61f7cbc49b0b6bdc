"""Small models whose answers are known."""

import numpy as np
from onnx import helper

from operators.detectors import FLOAT, Builder


def element(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def mirror(path, shape):
    """A classifier whose scores are its input, over 255."""
    net = Builder()
    net.Div(net.Reshape("x", [1, -1]), 255.0, to_be="y")
    return net.save(path, {"x": (FLOAT, shape)}, {"y": (FLOAT, None)})


def pixels_of(vision, frame, *arguments, **options):
    """What a `mirror` was given for the frame, flat."""
    classes = vision.run(frame, *arguments, top=1 << 30, **options).classes
    return np.rint([255 * one.score for one in sorted(classes, key=lambda one: one.index)])


def fixed(path, outputs, size=(64, 32), steps=None, names=None, channels_last=False):
    """Gives these arrays for any photo. With `steps`, a scale and a zero point, it quantises them.
    Its batch is open."""
    net, ports = Builder(), {}
    nothing = net.Min(net.Abs(net.ReduceMax("x", keepdims=0)), 0.0)
    for index, array in enumerate(map(np.asarray, outputs)):
        real, name = (
            net.Add(array.astype(np.float32), nothing),
            names[index] if names else f"y{index}",
        )
        if steps:
            net.QuantizeLinear(real, *steps, to_be=name)
            ports[name] = element(steps[1].dtype), None
        else:
            ports[name] = element(np.float32 if array.dtype.kind == "f" else array.dtype), None
            net.Cast(real, to=ports[name][0], to_be=name)
    shape = [size[1], size[0], 3] if channels_last else [3, size[1], size[0]]
    return net.save(path, {"x": (FLOAT, ["batch", *shape])}, ports)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)

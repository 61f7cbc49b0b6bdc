"""Models as training and conversion tools export them, and a proof that they run whole."""

import numpy as np
import onnx

from quantisation import models

SHAPE = (1, 8, 8, 8)


class Export(models.Sketch):
    def __init__(self, shape=SHAPE, kind=np.int8, **options):
        """`kind` is the type of the rounded values."""
        super().__init__(shape, **options)
        self.kind = kind

    def ints(self, *numbers):
        return self.constant(numbers, np.int64)

    def fake(self, x, bound=4.0):
        """Rounded about zero, as quantisation-aware training does."""
        return self.rounded(x, bound / 127, 128, self.kind)

    def fake_weights(self, array, axis=0):
        """Floats behind a pair of conversions: a scale for each index of `axis`, or one."""
        others = tuple(i for i in range(array.ndim) if i != axis)
        scale = np.abs(array).max(others) / 127.5
        zero = np.full(scale.shape, 128 + np.iinfo(self.kind).min)
        grid = self.constant(scale), self.constant(zero, self.kind)
        options = {} if axis is None else {"axis": axis}
        steps = self.node("QuantizeLinear", array, *grid, **options)
        return self.node("DequantizeLinear", steps, *grid, **options)

    def layer(self, x, outputs=8, inputs=8, taps=3, axis=0, **options):
        weights = self.fake_weights(self.weights(outputs, inputs, taps), axis)
        return self.node("Conv", x, weights, pads=[taps // 2] * 4, **options)

    def norm(self, x, channels=8, gains=None):
        gains = self.random.uniform(0.6, 1.2, channels) if gains is None else gains
        shifts, means = 0.3 * self.random.standard_normal((2, channels))
        variances = self.random.uniform(0.8, 2, channels)
        return self.node("BatchNormalization", x, gains, shifts, means, variances)

    def save(self, path, dtype=np.float32):
        """In the first opset that has 16 bits."""
        model = onnx.load(super().save(path, dtype))
        model.opset_import[0].version, model.ir_version = 21, 10
        model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
        onnx.save(model, path)
        return path


def ratio_on_the_npu(wavenn, model, x, target, *flags):
    """Against ONNX Runtime. All arithmetic must be in one qualified partition, with no shader."""
    package, given, got = (model.with_name(name) for name in ("p", "x.npz", "y.npz"))
    np.savez(given, x=x)
    flags = ["--target", target, "--qualify", given, *flags]
    result = wavenn.json("compile", model, "-o", package, *flags)
    assert result["qualified"] and result["partitions"] == 1
    assert result["npu_mac_fraction"] == 1 and result["engines"]["SH"] == 0
    wavenn("run", package, "--mode", "strict", "--inputs", given, "--outputs", got)
    return models.snr(np.load(got)["y"].astype(np.float64), models.peer_answer(model, x))

"""Writes stripes.onnx, which tells which way the stripes of an image run, and two inputs for it.

Its weights are edge detectors, so it needs no training. docs/first-model.md takes it to the NPU.
"""

import numpy as np
import onnx

SIDE = 32
MODEL = """
<ir_version: 8, opset_import: ["": 17]>
stripes (float[N,1,32,32] image) => (float[N,2] direction) {
    [edges] slopes = Conv(image, kernels)
    [rectify] strengths = Relu(slopes)
    [average] means = GlobalAveragePool(strengths)
    [flatten] features = Flatten(means)
    [vote] scores = Gemm(features, votes)
    [softmax] direction = Softmax(scores)
}
"""


def main() -> None:
    down = np.outer([-1, 0, 1], [1, 2, 1]) / 4
    weights = {
        "kernels": np.stack([down, -down, down.T, -down.T])[:, None],
        "votes": np.array([[5, 0], [5, 0], [0, 5], [0, 5]]),
    }
    model = onnx.parser.parse_model(MODEL)
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array.astype("f4"), name))
    onnx.save(model, "stripes.onnx")

    rows = np.repeat(np.arange(SIDE) // 4 % 2, SIDE).reshape(SIDE, SIDE)
    noise = np.random.RandomState(0).normal(0, 0.1, (SIDE, SIDE))
    for name, image in [("horizontal", rows), ("vertical", rows.T)]:
        np.savez(f"{name}.npz", image=(image + noise).astype("f4")[None, None])
    print("Wrote stripes.onnx, horizontal.npz and vertical.npz")


if __name__ == "__main__":
    main()

"""Where the nodes of real models go, and what MarbleNet costs on the Wave."""

import pytest

SHAPES = {"zoo/ppocr_mobile_v2_cls": ["--shape", "x=1x3x48x192"]}


def compile_marblenet(wavenn, data, package, *flags):
    model = data("models/marblenet_v2_core.onnx")
    name = wavenn.json("inspect", model)["inputs"][0]["name"]
    wavenn("compile", model, "-o", package, "--shape", f"{name}=1x80x400", *flags)
    report = wavenn.json("inspect", package)
    assert len(report["nbg"]) == 1
    assert report["engines"]["SH"] == 0
    assert sum(node["cycles"] for node in report["nodes"]) == report["cycles"]
    assert {node["engine"] for node in report["nodes"] if node["op"] == "Conv"} == {"NN"}
    return report


def test_marblenet_takes_half_the_cycles_of_its_plain_lowering(wavenn, sdk, data, tmp_path):
    plain = compile_marblenet(wavenn, data, tmp_path / "plain", "--no-optimize")
    assert plain["engines"] == {"NN": 24, "TP": 1, "SH": 0}
    assert plain["cycles"] == pytest.approx(385_736, rel=0.01)
    assert compile_marblenet(wavenn, data, tmp_path / "default")["cycles"] <= 192_000


@pytest.mark.parametrize(
    "name",
    [
        "squeezenet1.1_fp16",
        "squeezenet1.1_fp32",
        "zoo/fastestdet",
        "zoo/mnist",
        "zoo/ppocr_mobile_v2_cls",
        "zoo/selfie_segmentation",
        "zoo/yolox_nano",
        "zoo/yunet_n_320",
    ],
)
def test_an_image_model_is_placed_on_the_npu(wavenn, data, name):
    report = wavenn.json("inspect", data(f"models/{name}.onnx"), *SHAPES.get(name, []))
    on_cpu = [node for node in report["nodes"] if node["engine"] == "CPU"]
    assert (report["npu_mac_fraction"], report["partitions"]) == (1, 1)
    assert not [node for node in on_cpu if "Conv" in node["op"] or "Pool" in node["op"]]
    if name.startswith("squeezenet"):
        assert [node["op"] for node in on_cpu] == ["Softmax"]


@pytest.mark.parametrize(
    "target", ["wave", "a311d", "imx8mp", "stm32mp25", "a733", "t527", "s905d3"]
)
def test_a_quantised_model_is_placed_with_its_own_scales(wavenn, data, target):
    model = data("models/zoo/mobilenet_v2_224_int8_qdq.onnx")
    shape = "serving_default_input_1:0=1x224x224x3"
    report = wavenn.json("inspect", model, "--target", target, "--shape", shape)
    assert (report["npu_mac_fraction"], report["partitions"]) == (1, 1)
    assert report["strict_obstacle"] is None

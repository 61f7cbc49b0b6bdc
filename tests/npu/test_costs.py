"""What `inspect` says of where the cycles go."""

from quantisation.models import Sketch


def test_each_layer_has_its_bound_traffic_and_floor(wavenn, sdk, tmp_path):
    net = Sketch((1, 16, 32, 32))
    y = net.conv("x", net.weights(16, 16, 1), name="fetches")
    y = net.conv(net.node("Tanh", y, name="table"), net.weights(32, 16, 3), name="computes")
    net.conv(y, net.weights(2, 32, 1))
    report = wavenn.json("compile", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "p")
    nodes = {node["name"]: node for node in report["nodes"]}
    bounds = [nodes[name]["bound"] for name in ("fetches", "table", "computes")]
    assert bounds == ["DDR", "TP", "arithmetic"]
    assert nodes["fetches"]["traffic"] >= 2 * 16 * 32 * 32 > nodes["computes"]["traffic"]
    assert nodes["computes"]["floor"] == nodes["computes"]["macs"] // 256
    assert sum(report["bounds"].values()) == report["cycles"] > report["floor"]
    assert sum(node["traffic"] for node in nodes.values()) == report["traffic"]
    table = wavenn("inspect", tmp_path / "p").stdout
    (row,) = (line.split() for line in table.splitlines() if line.startswith("  computes"))
    distance = nodes["computes"]["cycles"] / nodes["computes"]["floor"]
    assert row[4:7] == ["arithmetic", f"{nodes['computes']['traffic']:,}", f"{distance:.1f}"]

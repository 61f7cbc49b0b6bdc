"""A program that has only an exported folder and docs/export.md. `probe` is its driver."""

import json

import numpy as np
from onnx import defs, helper
from onnx.reference import ReferenceEvaluator


def real(stored, form):
    return form["scale"] * (stored - float(form["zero_point"])) if form.get("scale") else stored


def store(numbers, form):
    if form.get("scale"):
        limits = np.iinfo(form["type"])
        steps = np.rint(np.asarray(numbers, np.float64) / form["scale"]) + form["zero_point"]
        numbers = np.clip(steps, limits.min, limits.max)
    return np.asarray(numbers).astype(form["type"]).reshape(form["shape"])


class Exported:
    def __init__(self, wavenn, folder):
        self.wavenn, self.folder = wavenn, folder
        self.ports = json.loads((folder / "ports.json").read_text())
        self.model = self.ports["model"]

    def run_nbg(self, inputs):
        given, taken = self.folder.parent / "given.npz", self.folder.parent / "taken.npz"
        np.savez(given, **{f"input{i}": array for i, array in enumerate(inputs)})
        nbg = self.folder / self.ports["nbg"]["file"]
        self.wavenn("probe", nbg, "--device", "sim", "--inputs", given, "-o", taken, "--force")
        with np.load(taken) as outputs:
            return [outputs[f"output{i}"] for i in range(len(outputs))]

    def take_steps(self, steps, tensors):
        forms = self.ports["values"]
        opsets = {"": min(self.ports["opset"], defs.onnx_opset_version())}
        for step in steps:
            node = helper.make_node(
                step["op"], step["inputs"], step["outputs"], **step["attributes"]
            )
            feed = {name: real(tensors[name], forms[name]) for name in step["inputs"] if name}
            results = ReferenceEvaluator(node, opsets=opsets).run(None, feed)
            for name, result in zip(step["outputs"], results, strict=True):
                tensors[name] = store(result, forms[name])

    def run(self, inputs):
        """By the steps."""
        forms = self.ports["values"]
        tensors = {
            name: np.array(form["data"], form["type"]).reshape(form["shape"])
            for name, form in forms.items()
            if "data" in form
        } | inputs
        self.take_steps(self.ports["before"], tensors)
        raw = [
            store(real(tensors[port["value"]], forms[port["value"]]), port)
            for port in self.ports["inputs"]
        ]
        for port, array in zip(self.ports["outputs"], self.run_nbg(raw), strict=True):
            tensors[port["value"]] = store(real(array, port), forms[port["value"]])
        self.take_steps(self.ports["after"], tensors)
        return {port["name"]: tensors[port["name"]] for port in self.model["outputs"]}

    def run_by_layouts(self, inputs):
        """The short way, for ports whose layout is not "steps"."""
        forms, raw, outputs = self.ports["values"], [], {}
        for port in self.ports["inputs"]:
            order = {"model": None, "NCHW": (0, 3, 1, 2)}[port["layout"]]
            numbers = real(inputs[port["name"]], forms[port["name"]])
            raw.append(store(numbers.transpose(order) if order else numbers, port))
        for port, array in zip(self.ports["outputs"], self.run_nbg(raw), strict=True):
            form, numbers = forms[port["name"]], real(array, port)
            if {"model": False, "NCHW": True}[port["layout"]]:
                batch, height, width, channels = form["shape"]
                numbers = numbers.reshape(batch, channels, height, width).transpose(0, 2, 3, 1)
            outputs[port["name"]] = store(numbers, form)
        return outputs

    def stream_input(self, port, start, sequence):
        axis = port["axis"]
        frames = start // port["stride"] - port["delay"] + np.arange(port["shape"][axis])
        inside = (frames >= 0) & (frames < (sequence.shape[-1] + port["offset"]) // port["stride"])
        inside = inside.reshape([-1 if i == axis else 1 for i in range(len(port["shape"]))])
        if port["role"] == "frames":
            return store(np.where(inside, sequence.take(frames, axis, mode="clip"), 0), port)
        masked = self.model["stream"]["masked"]
        mask = inside if port["type"] == "bool" else np.where(inside, 0, masked)
        return store(np.broadcast_to(mask, port["shape"]), port)

    def run_stream(self, sequence):
        """For one input and one output, whose last axis is time."""
        stream, length = self.model["stream"], sequence.shape[-1]
        (output,) = (port for port in self.model["outputs"] if port["role"] == "frames")
        states = {
            port["name"]: np.zeros(port["shape"], port["type"])
            for port in self.model["inputs"]
            if port["role"] == "state"
        }
        frames, start = {}, 0
        while len(frames) < (count := (length + output["offset"]) // output["stride"]):
            timed = (port for port in self.model["inputs"] if port["role"] != "state")
            results = self.run(
                states | {port["name"]: self.stream_input(port, start, sequence) for port in timed}
            )
            for port in self.model["outputs"]:
                if port["role"] == "state":
                    states[port["next_input"]] = results[port["name"]]
            has_ended = start + stream["frames"] > length
            for place in range(output["shape"][output["axis"]] if has_ended else output["settled"]):
                frame = start // output["stride"] - output["delay"] + place
                if 0 <= frame < count:
                    frames.setdefault(frame, results[output["name"]].take(place, output["axis"]))
            start += stream["hop"]
        return np.stack([frames[i] for i in range(count)], -1)

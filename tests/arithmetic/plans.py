"""Plans written by hand, and a worker that is asked directly to compile and run them."""

import os
import socket
import struct
import subprocess
import zlib

import numpy as np

from device.board import SIMULATED_CHIP, WAVE

VIRTUAL, INPUT, OUTPUT, CONSTANT = range(4)
CONV, DECONV, ACTIVATION, ADD, PAD, POOL, PERMUTE, TABLE = range(8)
TYPES = {"float32": 1, "float16": 10}
MAGIC, COMPILE, LOAD, RUN = b"WNW3", 1, 3, 6


def padded(values, length):
    return [*values, *[0] * (length - len(values))]


class Plan:
    """As src/plan/plan.c stores it. A tensor is its index."""

    def __init__(self):
        self.tensors, self.calls = [], []

    def tensor(self, role, shape, data=b"", kind="float16"):
        words = [role, TYPES[kind], len(shape), *padded(shape, 6), *[0] * 9]
        record = struct.pack("=19I", *words, len(data))
        self.tensors.append(record + data + bytes(-len(data) % 4))
        return len(self.tensors) - 1

    def constant(self, array, kind="float16"):
        return self.tensor(CONSTANT, array.shape, array.astype(kind).tobytes(), kind)

    def call(self, kind, inputs, output, integers=(), floats=()):
        words = [kind, len(inputs), *padded(inputs, 4), output, *padded(integers, 16)]
        self.calls.append(struct.pack("=7I16i4f", *words, *padded(floats, 4)))
        return output

    def __bytes__(self):
        header = struct.pack("=4s3I", b"WNPL", 1, len(self.tensors), len(self.calls))
        body = b"".join([header, *self.tensors, *self.calls])
        return body + struct.pack("=I", zlib.crc32(body))


class Worker:
    """A resident worker on the Wave's simulator, whose libraries it finds in `folder`."""

    def __init__(self, program, sdk, folder, **environment):
        for library in (sdk / "lib").glob("*.so*"):
            if library.name != "libCLC.so" and not (folder / library.name).exists():
                (folder / library.name).symlink_to(library)
        self.socket, theirs = socket.socketpair()
        lifeline, self.held = os.pipe()
        environment |= {"VIVANTE_SDK_DIR": sdk, "LD_LIBRARY_PATH": folder, **SIMULATED_CHIP}
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", 'exec "$0" resident "$1" 3<&0 4<&2 2>&1', program, folder],
            stdin=theirs,
            stderr=lifeline,
            env=environment,
        )
        theirs.close()
        os.close(lifeline)
        self.replies, self.loaded = self.socket.makefile("rb"), 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.replies.close()
        self.socket.close()
        os.close(self.held)

    def ask(self, kind, payload, network=0):
        self.socket.sendall(struct.pack("=4s5I", MAGIC, kind, len(payload), network, WAVE, 0))
        self.socket.sendall(payload)
        reply = self.replies.read(32)
        assert reply, "the worker has ended"
        return self.replies.read(struct.unpack("=4sI3d", reply)[1])

    def compile(self, plan):
        return self.ask(COMPILE, bytes(plan))

    def load(self, nbg):
        self.ask(LOAD, nbg)
        self.loaded += 1
        return self.loaded - 1

    def run(self, network, *inputs):
        """Gives all the outputs, end to end."""
        payload = b"".join(x.astype(np.float16).tobytes() for x in inputs)
        return np.frombuffer(self.ask(RUN, payload, network), np.float16)

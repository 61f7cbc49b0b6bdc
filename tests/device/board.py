"""A board's system in a folder: what the Wave's profile looks at, and a driver in /usr/lib."""

import json
import re
import shutil
import struct
import subprocess
import uuid
import zlib
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
WAVE = 0x1000000E
SIMULATED_CHIP = {
    "VSIMULATOR_CONFIG": "VIP9000NANOS_PID0X1000000E",
    "VSIMULATOR_CONTIGUOUS_SIZE": str(32 << 20),
}

# What an image's login may set, and no worker may see.
LOGIN = {"VIV_VX_ENABLE_SHADER": "0", "USE_DECONV_MODE_SW": "1"}

# All that a command can find in PATH. The shell's own `kill` is looked for in the daemon's log.
APPLETS = "cat chmod env grep ls mkdir rm sed sh tail tr uname".split()
FORBIDDEN = re.compile(
    r"\b(kill\w*|pkill|reboot|poweroff|rmmod|insmod|modprobe|systemctl|service|mount|dd|mv|cp|tee"
    r"|hidraw\w*|unknown)\b|>\s*[^&\s]"
)


def build_stand_in(name, output, *flags, compiler="cc"):
    source = ROOT / "tests/device/stand_ins" / f"{name}.c"
    command = [compiler, "-shared", "-fPIC", "-D_GNU_SOURCE", "-I", ROOT / "worker", source]
    subprocess.run([*command, "-o", output, *flags], check=True)
    return output


def synthetic_nbg(version=0x20000, target=WAVE, rank=4, outputs=1):
    """The envelope that a Wave writes, around FP16 [1,4,1,64] in and out. No driver can run it."""
    record = struct.pack("<12I64s", rank, 64, 1, 4, 1, 0, 0, 1, 0, 0, 0, 0, b"port")
    weights = bytes(range(256))
    info = struct.pack("<64s3I", b"synthetic", 1, outputs, 1).ljust(220, b"\0")
    sections = {35: info, 1: record, 2: record * outputs, 24: weights}
    crc = zlib.crc32(b"".join(sections.values()) + struct.pack("<2I", 24, 0))
    sections[40] = struct.pack("<2I", 24, zlib.crc32(weights))
    directory, at = b"", 60 + 44 * len(sections)
    for kind, payload in sections.items():
        directory += struct.pack("<I2Q24x", kind, at, len(payload))
        at += len(payload)
    header = struct.pack("<4s3IQ3I12x3I", b"VPMN", version, target, crc, at, 48, 12, 1, 60, 44, 5)
    return header + directory + b"".join(sections.values())


def write_detector(path):
    """A small voice detector."""
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17]>
        detector (float[1,80,T] x) => (float[1,U,2] y) {
            a = Conv<pads=[1,1], strides=[2]>(x, w)
            y = Transpose<perm=[0,2,1]>(a)
        }"""
    )
    weights = np.random.default_rng(0).normal(0, 0.02, (2, 80, 3)).astype("f4")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)
    return path


class Board:
    def __init__(self, folder, libraries, base="wave"):
        # Quotes, a space and a dollar, so that any word that reaches a shell unquoted breaks.
        self.root = folder / "the board's $root"
        self.bin, self.home = folder / "bin", folder / "home"
        self.profile = folder / "profile.json"
        self.libraries, self.settings = libraries, dict(SIMULATED_CHIP)
        self.bin.mkdir()
        for applet in APPLETS:
            (self.bin / applet).symlink_to(shutil.which("busybox"))
        self.install("dmesg", f'exec cat "{folder}/kernel.log"')
        # BusyBox's takes most of a second for the simulator's libraries.
        self.install("sha256sum", f"exec {shutil.which('openssl')} sha256 -r")
        self.kernel_log = folder / "kernel.log"
        self.profile.write_text(json.dumps({"base": base, "root": str(self.root)}))
        self.reset()

    @property
    def fault(self):
        return self.settings["STAND_IN_FAULT"]

    @fault.setter
    def fault(self, name):
        """The defect of the driver in the workers that start from now on."""
        self.settings["STAND_IN_FAULT"] = name
        self.write("usr/stand-in", "\n".join(map("=".join, self.settings.items())))

    def install(self, name, script):
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(f"#!{self.bin}/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def reset(self):
        shutil.rmtree(self.root, ignore_errors=True)
        self.fault = ""
        self.lines = 0
        self.kernel_log.write_text("")
        self.log(*["[drm] all is well"] * 250)
        self.write("proc/sys/kernel/random/boot_id", "6e1f0c52-0000-4000-8000-000000000001")
        self.write("proc/uptime", "4711.08 18000.50")
        self.write("dev/galcore", "")
        for name, value in {"nanoqFreq": 838860800, "enableNN": 255, "recovery": 1}.items():
            self.write(f"sys/module/galcore/parameters/{name}", value)
        self.write("usr/lib/libGAL.so", "\x7fELF\0$VERSION$6.4.19:946407$\0")
        for name, path in self.libraries.items():
            shutil.copy(path, self.root / "usr/lib" / name)
        (self.root / "tmp").mkdir()
        self.process(1, "init")
        self.process(412, "audioserver")

    def write(self, path, value):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{value}\n")

    def log(self, *lines):
        with self.kernel_log.open("a") as file:
            for line in lines:
                self.lines += 1
                file.write(f"[{self.lines:5}.000000] {line}\n")

    def reboot(self):
        self.write("proc/sys/kernel/random/boot_id", uuid.uuid4())
        self.kernel_log.write_text("")
        self.lines = 0
        self.log("Booting Linux on physical CPU 0x0", "Galcore version 6.4.11.p2.745085")

    def process(self, pid, name, started=100, holds_npu=False):
        self.write(f"proc/{pid}/stat", f"{pid} ({name}) S {'0 ' * 18}{started} 0 0")
        if holds_npu:
            (self.root / f"proc/{pid}/fd").mkdir()
            (self.root / f"proc/{pid}/fd/7").symlink_to(self.root / "dev/galcore")

    def environment(self):
        return {"PATH": str(self.bin), **LOGIN}

    def install_entry(self, name, command):
        """A script that runs `command` as a login on the board would."""
        settings = " ".join(map("=".join, self.environment().items()))
        self.install(name, f"{settings} exec {command}")
        return self.bin / name

    def staged(self):
        return list((self.root / "tmp").iterdir())


class Rig:
    """Runs `wavenn` against one board, with a WAVENN_HOME of its own."""

    def __init__(self, wavenn, board, device, env, daemon=None):
        self.wavenn, self.board, self.device, self.daemon = wavenn, board, device, daemon
        self.env = {**env, "WAVENN_HOME": str(board.home)}

    def __call__(self, *arguments, code=0, env=()):
        env = {**self.env, **dict(env)}
        return self.wavenn(*arguments, "--device", self.device, code=code, env=env)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start_phase(self, *flags, code=0):
        words = ("phase", "start", "--reason", "a test", "--profile", self.board.profile)
        return self(*words, *flags, code=code)

    def state(self):
        return self.json("phase", "show")["state"]

    def launches(self):
        return sum("./wavenn-worker batch" in request for request in self.daemon.log)

    def after_launch(self):
        log = self.daemon.log
        return log[max(i for i, line in enumerate(log) if "./wavenn-worker batch" in line) + 1 :]

    def at_launch(self, action):
        self.daemon.hook = lambda request: "./wavenn-worker batch" in request and action()

    def assert_nothing_forbidden(self):
        for request in self.daemon.log:
            harmless = request.replace("2>/dev/null", "").replace('" -> $node"', "")
            assert not FORBIDDEN.search(re.sub(r"'?/\S+", "", harmless)), request
            if "rm " in request:
                assert re.match(r"shell set -- '.*/tmp/wavenn-[a-z0-9-]+'\n", request), request

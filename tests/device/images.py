"""Boards that look like the vendors' stock images. A program on one sees the board's folder as its
root, so wavenn finds everything where the image has it, with no profile."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from device.board import LOGIN, ROOT, Board

COMPANIONS = "libGAL libVSC libArchModelSw libNNArchPerf libEmulator libvdtproxy".split()


@dataclass(frozen=True)
class Image:
    profile: str
    target: str
    chip: str
    compatible: str
    folder: str  # of OpenVX
    names: tuple  # its file, and then the links to that
    elsewhere: dict = field(default_factory=dict)  # libraries in other folders
    parameters: dict = field(default_factory=dict)
    kernel: str = "6.6.23"


IMAGES = {
    "vim3": Image(
        "vim3",
        "a311d",
        "VIPNANOQI_PID0X88",
        "khadas,vim3\0amlogic,a311d\0amlogic,g12b\0",
        "lib",
        ("libOpenVX.so",),
        parameters={"hardwareResetNum": 0, "nanoqFreq": 800000000},
    ),
    "imx8mp-nxp": Image(
        "imx8mp",
        "imx8mp",
        "VIP8000NANOSI_PLUS_PID0X9F",
        "fsl,imx8mp-evk\0fsl,imx8mp\0",
        "usr/lib",
        ("libOpenVX.so.1.3.0", "libOpenVX.so.1", "libOpenVX.so"),
        {"libCLC": "usr/lib"},
    ),
    "imx8mp-community": Image(
        "imx8mp",
        "imx8mp",
        "VIP8000NANOSI_PLUS_PID0X9F",
        "toradex,verdin-imx8mp\0fsl,imx8mp\0",
        "usr/lib",
        ("libOpenVX.so.1.3.0", "libOpenVX.so.1"),
        {"libCLC": "usr/lib"},
    ),
    "stm32mp25": Image(
        "stm32mp25",
        "stm32mp25",
        "GCNANOULTRA31_VIP2_PID0X15",
        "st,stm32mp257f-ev1\0st,stm32mp257\0",
        "vendor/lib",
        ("libOpenVX.so.1.3.0", "libOpenVX.so.1"),
        {"libCLC": "vendor/lib", "libNNArchPerf": "usr/lib"},
    ),
    "wave": Image(
        "wave",
        "wave",
        "VIP9000NANOS_PID0X1000000E",
        "amlogic,a5\0",
        "usr/lib",
        ("libOpenVX.so",),
        parameters={"nanoqFreq": 838860800},
        kernel="5.4.242-ab575",
    ),
    # The Wave's chip, which alone takes floats, on a board that no profile knows.
    "unknown": Image(
        "generic", "wave", "VIP9000NANOS_PID0X1000000E", "", "vendor/lib", ("libOpenVX.so.1",)
    ),
}


class StockBoard(Board):
    def __init__(self, folder, image, sdk, front, program):
        self.folder, self.image, self.sdk, self.program = folder, image, sdk, program
        super().__init__(folder, {})
        shutil.rmtree(self.root / "usr/lib"), shutil.rmtree(self.root / "sys")
        self.settings |= {"VSIMULATOR_CONFIG": image.chip, "STAND_IN_NODE": "/dev/galcore"}
        self.fault = ""
        self.install("uname", f'[ "$1" = -m ] && echo {os.uname().machine} || echo {image.kernel}')
        self.write("sys/firmware/devicetree/base/compatible", image.compatible)
        for name, value in {"recovery": 1, "powerManagement": 1, **image.parameters}.items():
            self.write(f"sys/module/galcore/parameters/{name}", value)
        for name, place in (dict.fromkeys(COMPANIONS, image.folder) | image.elsewhere).items():
            (self.root / place).mkdir(parents=True, exist_ok=True)
            (self.root / place / f"{name}.so").symlink_to(sdk / "lib" / f"{name}.so")
        self.driver = self.root / image.folder
        shutil.copy(front, self.driver / image.names[0])
        for name in image.names[1:]:
            (self.driver / name).symlink_to(image.names[0])
        self.reboot()

    def command(self, *words, env=()):
        """Runs `words` on the board, which has its own processes, and this machine's C library,
        Python and tests."""
        multiarch = f"lib/{os.uname().machine}-linux-gnu"
        ours = ["/etc", "/bin", "/usr/bin", "/usr/share", "/lib64", f"/{multiarch}"]
        ours += [f"/usr/{multiarch}", Path(os.__file__).parent, sys.prefix, ROOT]
        ours += [Path(sys.executable).resolve().parent, self.program.parent, self.sdk]
        boot_id = "proc/sys/kernel/random/boot_id"
        settings = {"PATH": self.bin, "WAVENN_HOME": self.home, **LOGIN, **dict(env)}
        settings |= {
            "PYTHONPATH": f"{ROOT}/python:{ROOT}/tests",
            "WAVENN_BUILD": self.program.parent,
        }
        return [
            *("bwrap", "--bind", self.root, "/", "--unshare-pid", "--die-with-parent"),
            *("--proc", "/proc", "--ro-bind", self.root / boot_id, f"/{boot_id}"),
            *("--dev", "/dev", "--bind", self.root / "dev/galcore", "/dev/galcore"),
            *(word for path in ours for word in ("--ro-bind-try", path, path)),
            *("--bind", self.folder.parent, self.folder.parent, "--chdir", self.folder),
            *(word for name, value in settings.items() for word in ("--setenv", name, value)),
            *words,
        ]

    def run(self, *words, code=0, env=()):
        done = subprocess.run(
            self.command(*map(str, words), env=env), capture_output=True, text=True
        )
        assert done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def __call__(self, *arguments, **options):
        return self.run(self.program, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def phase(self):
        return self.json("phase", "show", "--device", "local")

    def play(self, scene, *arguments):
        """Calls a function of scenes.py on the board."""
        return self.run(sys.executable, "-m", "device.scenes", scene, *arguments)

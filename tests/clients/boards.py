"""For the tests of wavenn as it is installed on a board, under qemu-user."""

import shlex
import subprocess
from pathlib import Path

import soundfile

from clients.installing import ROOT, shell
from session.release import RELEASED

SYSROOT = Path("/usr/aarch64-linux-gnu")
QEMU = ["qemu-aarch64", "-cpu", "cortex-a76", "-L", str(SYSROOT)]
DETECTOR = RELEASED / "format-2/vad-frames"


def qemu(*command, code=0, **options):
    words = [*QEMU, *map(str, command)]
    done = subprocess.run(words, capture_output=True, encoding="latin-1", check=False, **options)
    assert done.returncode == code, done.stderr
    return done


def assert_needs_only_glibc_2_17(path):
    text = shell("readelf", "-hdV", path)
    needed = {line.split("[")[1].split(".")[0] for line in text.splitlines() if "(NEEDED)" in line}
    assert "AArch64" in text and "PATH)" not in text
    assert "libc" in needed <= {"libc", "libm", "libdl", "libpthread", "ld-linux-aarch64"}
    assert text.count("Name: GLIBC_") == text.count("Name: GLIBC_2.17") > 0


def link(prefix, compiler, program, is_static=False):
    """As docs/shipping.md says."""
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = shell("pkg-config", "--cflags", "--libs", "wavenn-runtime", env=search).split()
    if is_static:
        flags = [
            f"-I{prefix}/include",
            prefix / "lib/libwavenn-runtime.a",
            "-lm",
            "-ldl",
            "-pthread",
        ]
    shell(compiler, ROOT / "examples/stream_vad.c", *flags, "-o", program)
    return program


def assert_runs_a_package(prefix, compiler, build, folder, is_static=False):
    """A program on the runtime in `prefix` finds speech, and the worker that is installed there.

    This kernel starts no aarch64 program, so a script takes the worker's place. It starts the real
    one under qemu-user, which gets as far as loading the driver; and then the host's, which can.
    """
    (prefix / "bin").mkdir(exist_ok=True)
    program = link(prefix, compiler, (prefix / "bin" if is_static else folder) / "vad", is_static)
    samples, _ = soundfile.read(f"{DETECTOR}.input.wav", dtype="int16")
    worker = prefix / "libexec/wavenn/wavenn-worker"
    real = worker.rename(folder / "real-worker")

    def listen(*command):
        if command:
            worker.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
            worker.chmod(0o755)
        search = "-E", f"LD_LIBRARY_PATH={prefix}/lib"
        return qemu(*search, program, DETECTOR, input=samples.tobytes().decode("latin-1"))

    without = listen()
    assert "wavenn-worker is neither beside" in without.stderr and "speech" in without.stdout
    assert "libOpenVX" in listen(*QEMU, real).stderr
    on_npu = listen(build / "wavenn-worker")
    assert (on_npu.stdout, on_npu.stderr) == (without.stdout, ""), "a fallback would be announced"

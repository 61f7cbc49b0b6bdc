"""Running the benchmark as on a processor without AVX-512, through hide_avx512.c."""

import ctypes
import os
import sys
import time
from pathlib import Path

from bench_tools import BUILD, Refused
from race.sides import Runner

LIBRARY = BUILD / "libhide_avx512.so"

# The C library chooses its own routines before a preloaded library runs.
TUNABLES = "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD"
SAMPLE_MICROSECONDS, SAMPLED_SECONDS = 100, 0.05


def library() -> ctypes.CDLL:
    found = ctypes.CDLL(str(LIBRARY))
    found.is_hiding.restype = ctypes.c_bool
    return found


def restart_without() -> None:
    """Starts this program again with the library preloaded. It returns only in that new start."""
    preloaded = os.environ.get("LD_PRELOAD", "")
    if str(LIBRARY) in preloaded:
        if not library().is_hiding():
            raise Refused("AVX-512 cannot be hidden: the kernel will not make CPUID fault")
        return
    if "cpuid_fault" not in Path("/proc/cpuinfo").read_text().split():
        raise Refused("AVX-512 can be hidden only on an x86 processor with the flag cpuid_fault")
    if not LIBRARY.exists():
        raise Refused(f"{LIBRARY} is missing; `make bench` and `make test` build it")
    changes = {"LD_PRELOAD": f"{LIBRARY} {preloaded}".strip(), "GLIBC_TUNABLES": TUNABLES}
    os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | changes)


def refuse_if_used(runner: Runner) -> None:
    """A runtime that learns of the processor in another way would still use AVX-512."""
    sampler, end = library(), time.perf_counter() + SAMPLED_SECONDS
    sampler.sample_avx512(SAMPLE_MICROSECONDS)
    try:
        while time.perf_counter() < end:
            runner.run()
    finally:
        count = sampler.sample_avx512(0)
    if count:
        raise Refused(f"it was found at an AVX-512 instruction {count} times")

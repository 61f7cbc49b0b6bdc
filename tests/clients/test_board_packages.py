"""The .debs and tarballs of `make aarch64`, unpacked and used under qemu-user."""

import os
import re
import sys
import tarfile
from pathlib import Path

import pytest

from clients.boards import SYSROOT, assert_needs_only_glibc_2_17, assert_runs_a_package, qemu
from clients.installing import ROOT, shell
from session.release import RELEASED

COMPILERS = [
    pytest.param(ROOT / "scripts/aarch64/cc", id="zig"),
    pytest.param("aarch64-linux-gnu-gcc", marks=pytest.mark.slow),
]


@pytest.fixture
def made(build, wavenn, lacking, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    version = wavenn("--version").stdout.split()[1]

    def find(pattern):
        path = build / "aarch64" / pattern.format(version)
        return (
            path if path.exists() and SYSROOT.exists() else lacking("`make aarch64`, or its libc")
        )

    return find


@pytest.fixture
def unpack(made, tmp_path):
    """Gives the prefix, and checks what any package must hold to."""

    def give(name, kind):
        if kind == "deb":
            deb = made(name + "_{}_arm64.deb")
            fields = shell("dpkg-deb", "--field", deb, "Architecture", "Depends")
            assert fields == "Architecture: arm64\nDepends: libc6 (>= 2.17)\n"
            shell("dpkg-deb", "--extract", deb, tmp_path / "root")
            prefix = tmp_path / "root/usr"
        else:
            tarball, prefix = made(name + "-{}-aarch64.tar.gz"), tmp_path / "opt"
            with tarfile.open(tarball) as archive:
                assert {
                    (entry.uid, entry.mode & 0o022) for entry in archive if not entry.issym()
                } == {(0, 0)}
            prefix.mkdir()
            shell("tar", "-xf", tarball, "-C", prefix, "--strip-components=1")
        files = [path for path in prefix.rglob("*") if path.is_file()]
        programs = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
        assert prefix / "libexec/wavenn/wavenn-worker" in programs
        for program in programs:
            assert_needs_only_glibc_2_17(program)
        return prefix

    return give


def licences_in(prefix):
    return {path.name: path.read_text() for path in prefix.glob("share/doc/wavenn/licences/*")}


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("kind, is_static", [("deb", False), ("tar", False), ("tar", True)])
def test_a_program_runs_a_package_on_the_runtime(
    sdk, unpack, build, tmp_path, kind, is_static, compiler
):
    prefix = unpack("libwavenn-runtime", kind)
    assert {"jansson", "kissfft", "nettle", "protobuf-c", "LGPL-3"} <= licences_in(prefix).keys()
    assert_runs_a_package(prefix, compiler, build, tmp_path, is_static)


def test_the_static_library_keeps_its_libraries_to_itself(unpack):
    library = unpack("libwavenn-runtime", "tar") / "lib/libwavenn-runtime.a"
    symbols = shell("aarch64-linux-gnu-nm", "-g", "--defined-only", "--just-symbols", library)
    assert {name.split("_")[0] for name in symbols.split()} == {"wavenn"}


@pytest.mark.parametrize("kind", ["deb", "tar"])
def test_the_command_comes_with_the_runtime_and_every_licence(unpack, kind):
    prefix = unpack("wavenn", kind)
    assert (prefix / "lib/libwavenn-runtime.so.0").exists()
    assert (
        "format"
        in qemu(prefix / "bin/wavenn", "inspect", RELEASED / "format-2/step", "--json").stdout
    )
    licences = licences_in(prefix)
    assert {"libarchive", "libexif", "libsndfile", "libstb", "onnx", "LGPL-2.1"} <= licences.keys()
    for name, text in licences.items():
        for common in re.findall(r"common-licenses/(LGPL-2\.1|LGPL-3|Apache-2\.0)", text):
            assert common in licences, f"{name} refers to it"

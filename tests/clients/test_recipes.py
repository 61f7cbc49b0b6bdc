"""The Buildroot package and the Yocto recipe. Neither system is at hand: their files are read by
make, a reader of Kconfig and BitBake, and the build that they ask for is done with GCC."""

import hashlib
import os
import re
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from clients.boards import assert_runs_a_package, qemu
from clients.installing import ROOT, shell

BUILDROOT, LAYER = ROOT / "packaging/buildroot", ROOT / "packaging/meta-wavenn"
(RECIPE,) = LAYER.glob("*/wavenn/*.bb")

# Each library's name in both systems, and to pkg-config.
LIBRARIES = {
    "jansson": "jansson",
    "kissfft": "kissfft-float",
    "nettle": "nettle",
    "protobuf-c": "libprotobuf-c",
}


def of_buildroot(name):
    rule = f"--eval=show: ; @echo $({name})"
    setting = f"BR2_EXTERNAL_WAVENN_PATH={BUILDROOT}"
    return shell("make", "-s", "-f", BUILDROOT / "external.mk", rule, setting, "show").split()


def test_the_recipes_follow_the_source(wavenn):
    assert RECIPE.stem == wavenn("--version").stdout.strip().replace(" ", "_")
    licence = hashlib.md5((ROOT / "LICENSE").read_bytes()).hexdigest()
    assert f"file://LICENSE;md5={licence}" in RECIPE.read_text()
    asked = re.search(
        r"FOR_RUNTIME REQUIRED IMPORTED_TARGET ([^)]*)",
        (ROOT / "cmake/dependencies.cmake").read_text(),
    )
    assert set(asked[1].split()) == set(LIBRARIES.values())
    assert set(of_buildroot("WAVENN_DEPENDENCIES")) == {
        *LIBRARIES,
        "host-pkgconf",
        "host-protobuf-c",
    }
    assert Path(*of_buildroot("WAVENN_SITE")).resolve() == ROOT


@pytest.mark.slow
def test_buildroots_menu_selects_the_libraries(tmp_path, monkeypatch):
    import kconfiglib

    given = "aarch64 TOOLCHAIN_USES_GLIBC TOOLCHAIN_HAS_THREADS INSTALL_LIBSTDCPP"
    given += " PACKAGE_HOST_PROTOBUF_ARCH_SUPPORTS"
    selected = [f"PACKAGE_{name.upper().replace('-', '_')}" for name in LIBRARIES]
    own = "".join(f"config BR2_{name}\n\tdef_bool y\n" for name in given.split())
    own += "".join(f"config BR2_{name}\n\tbool\n" for name in ["STATIC_LIBS", *selected])
    text = (
        (BUILDROOT / "Config.in").read_text().replace("$BR2_EXTERNAL_WAVENN_PATH", str(BUILDROOT))
    )
    (tmp_path / "Config.in").write_text(own + text)
    monkeypatch.setenv("KCONFIG_WARN_UNDEF", "y")
    menu = kconfiglib.Kconfig(str(tmp_path / "Config.in"))
    menu.syms["BR2_PACKAGE_WAVENN"].set_value("y")
    assert {menu.syms[f"BR2_{name}"].str_value for name in selected} == {"y"}
    assert not menu.warnings


@pytest.fixture
def parse(tmp_path, monkeypatch):
    """BitBake's reading of a recipe in the layer. OpenEmbedded's classes are empty here."""
    # Its wheel leaves out the hash server, which parsing does not use.
    monkeypatch.setitem(sys.modules, "hashserv", Mock())
    monkeypatch.setitem(sys.modules, "hashserv.client", Mock())
    import bb.data
    import bb.parse
    import bb.siggen

    (tmp_path / "classes").mkdir()
    for name in ("cmake", "pkgconfig"):
        (tmp_path / f"classes/{name}.bbclass").touch()

    def read(recipe):
        data = bb.data.init()
        settings = {"BBPATH": tmp_path, "TOPDIR": tmp_path, "DL_DIR": tmp_path, "LAYERDIR": LAYER}
        settings |= {"THISDIR": recipe.parent, "BP": recipe.stem.replace("_", "-")}
        for name, value in settings.items():
            data.setVar(name, str(value))
        data.setVar("__bbclasstype", "recipe")
        bb.parse.siggen = bb.siggen.init(data)
        bb.parse.handle(str(LAYER / "conf/layer.conf"), data, True)
        bb.parse.handle(str(recipe), data, True)
        return data

    return read


@pytest.mark.slow
def test_both_systems_ask_for_the_same(parse):
    for name in ("wavenn", "kissfft"):
        (recipe,) = LAYER.glob(f"*/{name}/*.bb")
        data = parse(recipe)
        assert recipe.match(data.getVar("BBFILES").strip())
        options = of_buildroot(f"{name.upper()}_CONF_OPTS")
        own = [
            option for option in options if "CMAKE_INSTALL_" not in option
        ]  # Yocto's class has those
        assert data.getVar("EXTRA_OECMAKE").split() == own
        assert [data.getVar("LICENSE")] == of_buildroot(f"{name.upper()}_LICENSE")
    assert set(parse(RECIPE).getVar("DEPENDS").split()) == {*LIBRARIES, "protobuf-c-native"}


def make_sdk(folder):
    """A cross compiler, the runtime's libraries and protoc-c, and no other program or library."""
    built = Path(os.environ["WAVENN_HOME"]) / "aarch64"
    (folder / "bin").mkdir(parents=True)
    (folder / "pkgconfig").mkdir()
    for name in LIBRARIES.values():
        shutil.copy(built / f"lib/pkgconfig/{name}.pc", folder / "pkgconfig")
    cross = [f"aarch64-linux-gnu-{name}" for name in "gcc ar ld objcopy ranlib strip".split()]
    for name in ["cmake", "make", "pkg-config", "protoc-c", "uname", *cross]:
        (folder / "bin" / name).symlink_to(shutil.which(name))
    (folder / "toolchain.cmake").write_text(
        "set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_SYSTEM_PROCESSOR aarch64)\n"
        "set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)\nset(CMAKE_IGNORE_PATH /bin /usr/bin)\n"
        'set(CMAKE_C_FLAGS "-mcpu=cortex-a53 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64'
        ' -Wformat -Werror=format-security" CACHE STRING "")\n'
    )
    homes = dict.fromkeys(["HOME", "WAVENN_HOME", "XDG_CACHE_HOME"], str(folder))
    launchers = {"CMAKE_C_COMPILER_LAUNCHER": ""}
    return {"PATH": f"{folder}/bin", "PKG_CONFIG_LIBDIR": f"{folder}/pkgconfig"} | homes | launchers


@pytest.mark.slow
def test_the_recipes_build_runs_a_package(sdk, parse, build, tmp_path):
    import bb.fetch2

    data = parse(RECIPE)
    data.setVar("FILESPATH", data.getVar("FILESEXTRAPATHS"))
    bb.fetch2.Fetch(data.getVar("SRC_URI").split(), data).unpack(str(tmp_path))
    source, made, root = tmp_path / data.getVar("BP"), tmp_path / "made", tmp_path / "root"

    env = make_sdk(tmp_path / "sdk")
    usual = "--toolchain", tmp_path / "sdk/toolchain.cmake", "-DCMAKE_INSTALL_PREFIX=/usr"
    options = data.getVar("EXTRA_OECMAKE").split()
    shell("cmake", "-S", source, "-B", made, *usual, *options, env=env)
    shell("cmake", "--build", made, "--parallel", 2, env=env)
    shell("cmake", "--install", made, env=env | {"DESTDIR": str(root)})
    assert not list(made.glob("CPack*")), "a .deb would state this machine's dependencies"

    usr = root / "usr"
    assert "started by wavenn" in qemu(usr / "libexec/wavenn/wavenn-worker", code=2).stderr
    assert_runs_a_package(usr, "aarch64-linux-gnu-gcc", build, tmp_path)

SUMMARY = "Runs wavenn's packages on VeriSilicon NPUs and on the CPU"
DESCRIPTION = "libwavenn-runtime and its worker. The NPU needs the board's own galcore driver and libOpenVX."
SECTION = "libs"
LICENSE = "MIT"
LIC_FILES_CHKSUM = "file://LICENSE;md5=aa6109d33c0c50b1dbf458f26977ea6d"

DEPENDS = "jansson kissfft nettle protobuf-c protobuf-c-native"

# From the source tree that holds this layer.
FILESEXTRAPATHS:prepend := "${THISDIR}/../../../..:"
SRC_URI = " \
    file://CMakeLists.txt;subdir=${BP} \
    file://LICENSE;subdir=${BP} \
    file://cmake;subdir=${BP} \
    file://docs/licences.md;subdir=${BP} \
    file://include;subdir=${BP} \
    file://packaging;subdir=${BP} \
    file://src;subdir=${BP} \
    file://worker;subdir=${BP} \
"

inherit cmake pkgconfig

EXTRA_OECMAKE = "-DWAVENN_RUNTIME_ONLY=ON"

FILES:${PN} += "${prefix}/libexec/wavenn"

COMPATIBLE_HOST = "aarch64.*-linux$"

SUMMARY = "KISS FFT, a small library of Fourier transforms, for floats"
HOMEPAGE = "https://github.com/mborgerding/kissfft"
SECTION = "libs"
LICENSE = "BSD-3-Clause"
LIC_FILES_CHKSUM = " \
    file://COPYING;md5=6dae13f6990c3d2cacc8326c4bf36457 \
    file://LICENSES/BSD-3-Clause;md5=b7e9798596b65245c4127bf4accdbee2 \
"

# With this suffix the default S is right in every release.
SRC_URI = "git://github.com/mborgerding/kissfft.git;protocol=https;branch=master;destsuffix=${BP}"
SRCREV = "8f47a67f595a6641c566087bf5277034be64f24d"

inherit cmake

EXTRA_OECMAKE = "-DKISSFFT_DATATYPE=float -DKISSFFT_TEST=OFF -DKISSFFT_TOOLS=OFF"

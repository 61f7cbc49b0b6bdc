# The one library of the runtime that Buildroot lacks.
KISSFFT_VERSION = 131.1.0
KISSFFT_SITE = $(call github,mborgerding,kissfft,$(KISSFFT_VERSION))
KISSFFT_LICENSE = BSD-3-Clause
KISSFFT_LICENSE_FILES = COPYING LICENSES/BSD-3-Clause
KISSFFT_INSTALL_STAGING = YES
KISSFFT_SUPPORTS_IN_SOURCE_BUILD = NO
KISSFFT_CONF_OPTS = -DKISSFFT_DATATYPE=float -DKISSFFT_TEST=OFF -DKISSFFT_TOOLS=OFF

# In a cross build this release has no defaults for these, and installs into the root.
KISSFFT_CONF_OPTS += -DCMAKE_INSTALL_INCLUDEDIR=include -DCMAKE_INSTALL_LIBDIR=lib

$(eval $(cmake-package))

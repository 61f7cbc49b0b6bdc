# The runtime, from the source tree that holds this file.
WAVENN_SITE = $(BR2_EXTERNAL_WAVENN_PATH)/../..
WAVENN_SITE_METHOD = local
WAVENN_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = --exclude '/build*'
WAVENN_LICENSE = MIT
WAVENN_LICENSE_FILES = LICENSE
WAVENN_INSTALL_STAGING = YES
WAVENN_SUPPORTS_IN_SOURCE_BUILD = NO
WAVENN_DEPENDENCIES = host-pkgconf host-protobuf-c jansson kissfft nettle protobuf-c
WAVENN_CONF_OPTS = -DWAVENN_RUNTIME_ONLY=ON

$(eval $(cmake-package))

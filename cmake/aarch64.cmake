# What `make aarch64` adds: packages for any board, with the libraries of scripts/aarch64 inside.
set(CMAKE_LINKER aarch64-linux-gnu-ld)
set(CMAKE_OBJCOPY aarch64-linux-gnu-objcopy)
set(CMAKE_STRIP aarch64-linux-gnu-strip)

# Each library's licence, and the common texts that those refer to.
set(place DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences)
set(own jansson kissfft nettle protobuf-c)
set(common GPL-2 GPL-3 LGPL-3)
list(TRANSFORM own PREPEND ${CMAKE_FIND_ROOT_PATH}/licences/)
list(TRANSFORM common PREPEND /usr/share/common-licenses/)
install(FILES ${own} ${common} ${place} COMPONENT runtime)
install(DIRECTORY ${CMAKE_FIND_ROOT_PATH}/licences/ ${place} COMPONENT toolchain)
install(FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/LGPL-2.1
        ${place} COMPONENT toolchain)

# page.html becomes the initialiser of a C array.
set(page ${CMAKE_CURRENT_LIST_DIR}/page.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes ${bytes})
file(CONFIGURE OUTPUT ${GENERATED}/tools/page.inc CONTENT "${bytes}\n" @ONLY)

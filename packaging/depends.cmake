# Run by CPack. Its own search for dependencies stops at the aarch64 worker, which is data here.
file(WRITE ${CPACK_WAVENN_BUILD}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info ${CPACK_WAVENN_BINARIES}
  WORKING_DIRECTORY ${CPACK_WAVENN_BUILD} OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE
  ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" found "${found}")
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS "${found}" ${CPACK_WAVENN_PROGRAMS})

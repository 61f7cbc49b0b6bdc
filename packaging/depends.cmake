# Run by CPack. Its own search for dependencies stops at the aarch64 worker, which is data here.
file(WRITE ${CPACK_WAVENN_BUILD}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info wavenn wavenn-worker
  WORKING_DIRECTORY ${CPACK_WAVENN_BUILD} OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE
  ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" CPACK_DEBIAN_PACKAGE_DEPENDS "${found}, ffmpeg")

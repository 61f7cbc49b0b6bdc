# wavenn-upgrade-1, which converts packages of format 1 (src/package/upgrade.h). The archive holds the
# compiler of that format, whose results those packages have sealed. So it is never edited, and is
# built as a program of its own that shares no code with the library.
include(ExternalProject)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# It is built with the tools, flags and libraries that were chosen for the rest.
foreach(name CMAKE_TOOLCHAIN_FILE CMAKE_MAKE_PROGRAM CMAKE_C_COMPILER CMAKE_C_COMPILER_LAUNCHER
             CMAKE_C_FLAGS CMAKE_EXE_LINKER_FLAGS CMAKE_SYSROOT CMAKE_PREFIX_PATH
             PKG_CONFIG_EXECUTABLE PROTOC_C ONNX_SCHEMA_FOLDER)
  string(REPLACE ";" "|" value "${${name}}")
  list(APPEND converter_settings "-D${name}=${value}")
endforeach()

set(CONVERTER ${PROJECT_BINARY_DIR}/wavenn-upgrade-1)
ExternalProject_Add(converter
  URL ${CMAKE_CURRENT_LIST_DIR}/wavenn-upgrade-1.tar.xz
  URL_HASH SHA256=dec8e74213c3ebc48a979248eba19a559d32709e6518c6f6ac7a39fd84fff625
  LIST_SEPARATOR |
  CMAKE_ARGS --log-level=WARNING --no-warn-unused-cli ${converter_settings}
             -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=${PROJECT_BINARY_DIR}
  INSTALL_COMMAND ""
  BUILD_BYPRODUCTS ${CONVERTER}
  LOG_DOWNLOAD ON LOG_CONFIGURE ON LOG_OUTPUT_ON_FAILURE ON)

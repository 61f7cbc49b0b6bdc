cmake_minimum_required(VERSION 3.22)
set(CMAKE_C_FLAGS_RELEASE -O2 CACHE STRING "Flags of a release build")
project(wavenn VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Takes ONNX models to VeriSilicon NPUs, proves them right and runs them")

option(WAVENN_TESTS "Build the tests" OFF)
option(WAVENN_FUZZ "Build the libFuzzer targets, with Clang" OFF)
option(WAVENN_WERROR "Treat warnings as errors" OFF)
option(WAVENN_INSTALLABLE "Build the public libraries, and install and package rules" ON)
option(WAVENN_WORKER_ONLY "Build the worker alone, which needs no library" OFF)
set(WAVENN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Packages are the same bytes on every machine, so the compiler may not fuse a * b + c by itself.
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-missing-field-initializers
                    -ffp-contract=off -fno-math-errno)
if(WAVENN_WERROR)
  add_compile_options(-Werror)
endif()
add_compile_definitions(_GNU_SOURCE WN_VERSION="${PROJECT_VERSION}")

# The worker loads vendor code, so it is set up before the sanitizers are.
include(worker/worker.cmake)
if(WAVENN_WORKER_ONLY)
  return()
endif()

if(WAVENN_SANITIZE)
  add_compile_options(-fsanitize=${WAVENN_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(WN_SANITIZE)
  add_link_options(-fsanitize=${WAVENN_SANITIZE})
endif()

if(WAVENN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# The library finds the workers at ../libexec from itself, so it stays out of multiarch folders.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries are installed")
include(GNUInstallDirs)

include(cmake/dependencies.cmake)
include(cmake/library.cmake)
include(cmake/program.cmake)
if(NOT WAVENN_SANITIZE)
  include(upgrade/upgrade.cmake)
endif()
if(NOT CMAKE_CROSSCOMPILING AND NOT WAVENN_SANITIZE)
  include(cmake/board_worker.cmake)
endif()
if(WAVENN_INSTALLABLE)
  include(cmake/install.cmake)
  include(ort/provider.cmake)
endif()

if(WAVENN_TESTS)
  enable_testing()
  include(tests/tests.cmake)
endif()
if(WAVENN_TESTS OR WAVENN_FUZZ)
  include(fuzz/fuzz.cmake)
endif()

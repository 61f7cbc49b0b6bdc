# tests/AREA/test_NAME.c becomes the cmocka program test_AREA_NAME. The other C files of an area, and
# those of tests/support, are helpers that any test may use.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB tests CONFIGURE_DEPENDS tests/*/test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS tests/*/*.c)
list(REMOVE_ITEM helpers ${tests} "")
add_library(test_support STATIC ${helpers})
target_include_directories(test_support PUBLIC tests)
target_link_libraries(test_support PUBLIC wavenn_core PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC
  WN_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" WN_BUILD_FOLDER="${PROJECT_BINARY_DIR}")

foreach(test ${tests})
  string(REGEX REPLACE ".*/([^/]+)/test_(.+)\\.c" "test_\\1_\\2" name ${test})
  add_executable(${name} ${test})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# An area with needs of its own, such as stand-in libraries, states them itself.
file(GLOB extras CONFIGURE_DEPENDS tests/*/build.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()

# The examples are tested against an installed wavenn. Here they only meet the warnings and the linter.
add_library(example_objects OBJECT examples/camera.c examples/stream_vad.c examples/stripes.c)
target_include_directories(example_objects PRIVATE include)

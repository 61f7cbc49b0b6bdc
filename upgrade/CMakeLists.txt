# wavenn-upgrade-1: the importer, the rewrites and the lowering of package format 1, with the writer
# of format 2. Its results must have the hashes that packages hold, so it is never edited.
cmake_minimum_required(VERSION 3.22)
project(wavenn-upgrade-1 LANGUAGES C)
set(CMAKE_C_STANDARD 11)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET jansson libprotobuf-c nettle)
find_program(PROTOC_C protoc-c REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_path(ONNX_SCHEMA_FOLDER onnx.proto PATH_SUFFIXES onnx REQUIRED NO_CMAKE_FIND_ROOT_PATH
  PATHS /usr/include)

set(out ${PROJECT_BINARY_DIR})
file(MAKE_DIRECTORY ${out}/package)
execute_process(COMMAND ${PROTOC_C} --c_out=${out} -I${ONNX_SCHEMA_FOLDER} onnx.proto
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${PROTOC_C} --c_out=${out}/package -I${PROJECT_SOURCE_DIR}/src/package
  schema.proto COMMAND_ERROR_IS_FATAL ANY)

file(GLOB_RECURSE sources src/*.c)
add_executable(wavenn-upgrade-1 main.c ${sources} ${out}/onnx.pb-c.c ${out}/package/schema.pb-c.c)
target_include_directories(wavenn-upgrade-1 PRIVATE include src ${out})
target_compile_definitions(wavenn-upgrade-1 PRIVATE _GNU_SOURCE)
target_compile_options(wavenn-upgrade-1 PRIVATE -O1 -w -ffp-contract=off -fno-math-errno)
target_link_libraries(wavenn-upgrade-1 PRIVATE PkgConfig::LIBRARIES m)

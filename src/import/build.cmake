# The ONNX messages, generated from the schema that libonnx-dev installs.
find_path(ONNX_SCHEMA_FOLDER onnx.proto PATH_SUFFIXES onnx REQUIRED NO_CMAKE_FIND_ROOT_PATH
  PATHS /usr/include)
wavenn_generate_messages(wavenn_import ${ONNX_SCHEMA_FOLDER}/onnx.proto .)

target_sources(wavenn_import PRIVATE src/import/tflite/flat.cc)
target_include_directories(wavenn_import SYSTEM PRIVATE ${FLATBUFFERS_FOLDER})
# Without all that would need a library of C++.
set_source_files_properties(src/import/tflite/flat.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-exceptions;-fno-rtti;-DNDEBUG;$<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>")

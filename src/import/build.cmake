# The ONNX messages, generated from the schema that libonnx-dev installs.
find_path(ONNX_SCHEMA_FOLDER onnx.proto PATH_SUFFIXES onnx REQUIRED NO_CMAKE_FIND_ROOT_PATH
  PATHS /usr/include)
wavenn_generate_messages(wavenn_import ${ONNX_SCHEMA_FOLDER}/onnx.proto .)

# The ONNX messages, generated from the schema that libonnx-dev installs.
find_path(ONNX_SCHEMA_FOLDER onnx.proto PATH_SUFFIXES onnx REQUIRED NO_CMAKE_FIND_ROOT_PATH
  PATHS /usr/include)
add_custom_command(
  OUTPUT ${GENERATED}/onnx.pb-c.c ${GENERATED}/onnx.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${GENERATED} -I${ONNX_SCHEMA_FOLDER} onnx.proto
  DEPENDS ${ONNX_SCHEMA_FOLDER}/onnx.proto)
target_sources(wavenn_core PRIVATE ${GENERATED}/onnx.pb-c.c ${GENERATED}/onnx.pb-c.h)
add_custom_target(onnx_messages DEPENDS ${GENERATED}/onnx.pb-c.h)
add_dependencies(wavenn_core onnx_messages)

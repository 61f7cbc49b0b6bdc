wavenn_generate_messages(wavenn_package ${CMAKE_CURRENT_LIST_DIR}/schema.proto package)

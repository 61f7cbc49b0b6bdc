wavenn_generate_messages(${CMAKE_CURRENT_LIST_DIR}/schema.proto package)

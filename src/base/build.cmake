target_compile_definitions(wavenn_base PRIVATE WN_PREFIX="${CMAKE_INSTALL_PREFIX}")

target_compile_definitions(wavenn_base PRIVATE WN_PREFIX="${CMAKE_INSTALL_PREFIX}")
if(FOR_RUNTIME_nettle_VERSION VERSION_GREATER_EQUAL 4)
  target_compile_definitions(wavenn_base PRIVATE WN_NETTLE_4)
endif()

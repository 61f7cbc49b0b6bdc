# libwavenn_ladspa.so. It holds its own copy of wavenn, so that it works from any folder of plugins.
find_file(LADSPA_HEADER ladspa.h PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH)
if(NOT LADSPA_HEADER)
  message(NOTICE "No LADSPA plugin will be built: the package ladspa-sdk has its header.")
  return()
endif()
# A copy, as a cross compiler may not see the header's neighbours.
configure_file(${LADSPA_HEADER} ladspa/ladspa.h COPYONLY)

add_library(ladspa_objects OBJECT ladspa/filter.c ladspa/pace.c ladspa/plugin.c)
target_include_directories(ladspa_objects SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/ladspa)
target_link_libraries(ladspa_objects PUBLIC wavenn_core)
if(NOT WAVENN_INSTALLABLE)
  return()
endif()

add_library(wavenn_ladspa MODULE)
target_link_libraries(wavenn_ladspa PRIVATE ladspa_objects)
if(FOR_RUNTIME_LINK_LIBRARIES MATCHES "libkissfft-float\\.so")
  string(REGEX MATCH "^[0-9]+" major ${FOR_RUNTIME_kissfft-float_VERSION})
  target_sources(wavenn_ladspa PRIVATE ladspa/own_fft.c)
  target_compile_definitions(wavenn_ladspa PRIVATE WN_FFT_LIBRARY="libkissfft-float.so.${major}")
endif()
# Binding a symbol at its first call would take the loader's lock in the callback.
target_link_options(wavenn_ladspa PRIVATE LINKER:-z,now,--as-needed,--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
install(TARGETS wavenn_ladspa DESTINATION ${CMAKE_INSTALL_LIBDIR}/ladspa)
install(FILES ladspa/wavenn-microphone.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/wavenn)

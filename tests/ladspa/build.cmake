if(NOT TARGET ladspa_objects)
  message(FATAL_ERROR "The tests need ladspa.h, of the package ladspa-sdk.")
endif()
target_link_libraries(test_ladspa_plugin PRIVATE ladspa_objects)
target_link_options(test_ladspa_plugin PRIVATE
  LINKER:--wrap=clock_gettime,--wrap=sched_getscheduler,--wrap=getrusage)

if(TARGET wavenn_ladspa)
  add_executable(bench_plugin ${CMAKE_CURRENT_LIST_DIR}/bench/main.c)
  target_include_directories(bench_plugin PRIVATE src include)
  target_include_directories(bench_plugin SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/ladspa)
  target_link_libraries(bench_plugin PRIVATE ${CMAKE_DL_LIBS} m)
  set_target_properties(bench_plugin PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)
endif()

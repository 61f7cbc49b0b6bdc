if(TARGET wavenn_shared) # whose handles it is given
  add_library(bench_frames MODULE ${CMAKE_CURRENT_LIST_DIR}/bench/steps.c)
  target_link_libraries(bench_frames PRIVATE wavenn_core)
  add_dependencies(bench_frames wavenn_shared)
endif()

# The linker sends these calls through tests/session/faults.c, which can make any one of them fail.
foreach(name malloc calloc realloc free vasprintf wn_arena_alloc wn_arena_copy wn_arena_text
             wn_arena_grow wn_arena_defer json_loadb write fsync mkdir mkdtemp)
  target_link_options(test_session_faults PRIVATE LINKER:--wrap=${name})
  target_link_options(test_session_api PRIVATE LINKER:--wrap=${name})
  target_link_options(test_vision_memory PRIVATE LINKER:--wrap=${name})
endforeach()

add_executable(bench_open ${CMAKE_CURRENT_LIST_DIR}/bench/main.c)
target_link_libraries(bench_open PRIVATE wavenn_core)

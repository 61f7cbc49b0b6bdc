# With WAVENN_FUZZ each file of targets/ is a libFuzzer program. Without, they are only compiled.
file(GLOB targets CONFIGURE_DEPENDS fuzz/targets/*.c)
add_library(fuzz_support STATIC fuzz/fuzz.c fuzz/messages.c)
target_include_directories(fuzz_support PUBLIC fuzz)
target_link_libraries(fuzz_support PUBLIC wavenn_core)

if(NOT WAVENN_FUZZ)
  target_sources(fuzz_support PRIVATE ${targets})
  return()
endif()

add_custom_target(fuzzers)
foreach(target ${targets})
  get_filename_component(name ${target} NAME_WE)
  add_executable(fuzz_${name} ${target})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

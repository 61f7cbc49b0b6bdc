# wavenn_core: everything under src/, for the program and the tests.
set(GENERATED ${PROJECT_BINARY_DIR}/generated)

# Writes one MACRO(name) line for each source file of a folder.
function(wavenn_list_sources folder macro output)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.c)
  set(lines "")
  foreach(file ${files})
    get_filename_component(name ${file} NAME_WE)
    string(APPEND lines "${macro}(${name})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${GENERATED}/${output} CONTENT "${lines}")
endfunction()
wavenn_list_sources(src/compiler/passes/rewrites WN_REWRITE compiler/passes/rewrites.def)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(wavenn_core STATIC ${sources})
target_include_directories(wavenn_core PUBLIC include src ${GENERATED})
target_compile_definitions(wavenn_core PRIVATE WN_LIBEXEC="${CMAKE_INSTALL_PREFIX}/libexec/wavenn")
target_link_libraries(wavenn_core PUBLIC wavenn_dependencies)

# A folder with needs of its own, such as generated code or instruction sets, states them itself.
file(GLOB extras CONFIGURE_DEPENDS src/*/build.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()

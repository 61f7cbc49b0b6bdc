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
target_compile_definitions(wavenn_core PRIVATE WN_PREFIX="${CMAKE_INSTALL_PREFIX}")
target_link_libraries(wavenn_core PUBLIC wavenn_dependencies)

# Generates the C of a protobuf schema, to be included as FOLDER/NAME.pb-c.h.
find_program(PROTOC_C protoc-c REQUIRED NO_CMAKE_FIND_ROOT_PATH)
function(wavenn_generate_messages schema folder)
  get_filename_component(name ${schema} NAME_WE)
  get_filename_component(home ${schema} DIRECTORY)
  set(stem ${GENERATED}/${folder}/${name}.pb-c)
  file(MAKE_DIRECTORY ${GENERATED}/${folder})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h DEPENDS ${schema}
    COMMAND ${PROTOC_C} --c_out=${GENERATED}/${folder} -I${home} ${name}.proto)
  target_sources(wavenn_core PRIVATE ${stem}.c ${stem}.h)
endfunction()

# A folder with needs of its own, such as generated code or instruction sets, states them itself.
file(GLOB extras CONFIGURE_DEPENDS src/*/build.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()

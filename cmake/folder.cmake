# What makes a folder of src/ into an object library.
set(GENERATED ${PROJECT_BINARY_DIR}/generated)

# wavenn_folder(LIST NEEDS NAME USED...) adds the target wavenn_NAME to LIST. Its include path is a
# folder of links to itself and to the USED folders, so that it can include no other.
function(wavenn_folder list needs name)
  set(view ${PROJECT_BINARY_DIR}/views/${name}/src)
  file(REMOVE_RECURSE ${view})
  file(MAKE_DIRECTORY ${view})
  foreach(used ${name} ${ARGN})
    if(NOT used STREQUAL name AND NOT TARGET wavenn_${used})
      message(FATAL_ERROR "src/${name} may use only folders below it, and ${used} is not one")
    endif()
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${used} ${view}/${used} SYMBOLIC)
  endforeach()

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
  add_library(wavenn_${name} OBJECT ${sources})
  target_include_directories(wavenn_${name} PRIVATE include ${view} ${GENERATED})
  target_link_libraries(wavenn_${name} PRIVATE ${needs})
  set(${list} ${${list}} wavenn_${name} PARENT_SCOPE)

  # A folder with needs of its own, such as generated code or instruction sets, states them itself.
  include(src/${name}/build.cmake OPTIONAL)
endfunction()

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

# Gives `target` the C of a protobuf schema, to be included as FOLDER/NAME.pb-c.h.
function(wavenn_generate_messages target schema folder)
  get_filename_component(name ${schema} NAME_WE)
  get_filename_component(home ${schema} DIRECTORY)
  set(stem ${GENERATED}/${folder}/${name}.pb-c)
  file(MAKE_DIRECTORY ${GENERATED}/${folder})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h DEPENDS ${schema}
    COMMAND ${PROTOC_C} --c_out=${GENERATED}/${folder} -I${home} ${name}.proto)
  target_sources(${target} PRIVATE ${stem}.c ${stem}.h)
endfunction()

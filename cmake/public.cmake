# The public libraries, each shared and static, with its pkg-config and CMake files.
include(CMakePackageConfigHelpers)

set(RUNTIME_DESCRIPTION "Runs wavenn's packages on VeriSilicon NPUs and on the CPU")
set(exports ${PROJECT_SOURCE_DIR}/packaging/exports.map)
file(RELATIVE_PATH pkgconfig_to_prefix
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})

# Makes the target ${stem}_shared, and lib${name}.a.
function(wavenn_public_library stem name)
  cmake_parse_arguments(PARSE_ARGV 2 own "" "NEEDS;DESCRIPTION;SHARED;STATIC" "FOLDERS;LIBRARIES")
  add_library(${stem}_shared SHARED)
  target_link_libraries(${stem}_shared PRIVATE ${own_FOLDERS} ${own_NEEDS})
  target_link_options(${stem}_shared PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
  set_target_properties(${stem}_shared PROPERTIES LINKER_LANGUAGE C
    OUTPUT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
  if(SKBUILD OR NOT WAVENN_INSTALLABLE)
    return()
  endif()

  # The static library is one object whose internal symbols are local, so that they cannot clash with
  # a program's own. A board has none of the libraries that it needs, so there they are part of it.
  list(TRANSFORM own_FOLDERS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  if(WAVENN_FOR_BOARDS)
    list(REMOVE_ITEM own_LIBRARIES m)
    list(TRANSFORM own_LIBRARIES PREPEND -l OUTPUT_VARIABLE inside)
    list(PREPEND inside --strip-debug -L${CMAKE_FIND_ROOT_PATH}/lib)
    set(own_LIBRARIES "")
  endif()
  add_custom_command(OUTPUT lib${name}.a DEPENDS ${own_FOLDERS} ${objects}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${name}.o ${objects} ${inside}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=wavenn_* ${name}.o
    COMMAND ${CMAKE_AR} rcs lib${name}.a ${name}.o VERBATIM COMMAND_EXPAND_LISTS)
  add_custom_target(${stem}_static ALL DEPENDS lib${name}.a)

  list(APPEND own_LIBRARIES m dl pthread)
  list(TRANSFORM own_LIBRARIES PREPEND -l OUTPUT_VARIABLE private_flags)
  list(JOIN private_flags " " private_flags)
  set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/${name})
  configure_file(packaging/library.pc.in ${name}.pc @ONLY)
  configure_package_config_file(packaging/library-config.cmake.in ${name}-config.cmake
    INSTALL_DESTINATION ${cmake_folder} PATH_VARS CMAKE_INSTALL_LIBDIR)
  write_basic_package_version_file(${name}-config-version.cmake COMPATIBILITY AnyNewerVersion)

  set(made ${PROJECT_BINARY_DIR}/${name})
  install(TARGETS ${stem}_shared)
  install(FILES ${PROJECT_BINARY_DIR}/lib${name}.a TYPE LIB)
  install(FILES ${made}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  install(FILES ${made}-config.cmake ${made}-config-version.cmake DESTINATION ${cmake_folder})
endfunction()

# The component "runtime" is all that a product needs.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
if(NOT SKBUILD)
  wavenn_public_library(wavenn_runtime wavenn-runtime SHARED runtime STATIC runtime_static
    DESCRIPTION ${RUNTIME_DESCRIPTION}
    FOLDERS ${RUNTIME_FOLDERS} ${ALONE} NEEDS wavenn_runtime_needs
    LIBRARIES ${FOR_RUNTIME_LIBRARIES})
  install(DIRECTORY include/wavenn TYPE INCLUDE PATTERN toolchain.h EXCLUDE)
endif()
install(TARGETS wavenn-worker DESTINATION libexec/wavenn)
install(FILES LICENSE docs/licences.md TYPE DOC)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME toolchain)
if(WAVENN_INSTALLABLE AND NOT WAVENN_RUNTIME_ONLY)
  wavenn_public_library(wavenn wavenn SHARED wavenn STATIC static
    DESCRIPTION ${PROJECT_DESCRIPTION}
    FOLDERS ${RUNTIME_FOLDERS} ${UPPER_FOLDERS} NEEDS wavenn_needs
    LIBRARIES ${FOR_REST_LIBRARIES} ${FOR_RUNTIME_LIBRARIES})
endif()

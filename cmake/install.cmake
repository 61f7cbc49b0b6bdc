# The public libraries, and everything that `cmake --install`, the .deb and the wheel hold.
include(CMakePackageConfigHelpers)

set(exports ${PROJECT_SOURCE_DIR}/packaging/exports.map)
add_library(wavenn_shared SHARED $<TARGET_OBJECTS:wavenn_core>)
target_link_libraries(wavenn_shared PRIVATE wavenn_dependencies)
target_link_options(wavenn_shared PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(wavenn_shared PROPERTIES
  OUTPUT_NAME wavenn VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})

# The static library is one object whose internal symbols are local, so that they cannot clash with
# a program's own.
add_custom_command(OUTPUT libwavenn.a DEPENDS wavenn_core
  COMMAND ${CMAKE_LINKER} -r -o wavenn.o --whole-archive $<TARGET_FILE:wavenn_core>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=wavenn_* wavenn.o
  COMMAND ${CMAKE_AR} rcs libwavenn.a wavenn.o VERBATIM)
add_custom_command(OUTPUT wavenn.1 DEPENDS wavenn packaging/manual.sh
  COMMAND sh ${PROJECT_SOURCE_DIR}/packaging/manual.sh $<TARGET_FILE:wavenn> > wavenn.1)
add_custom_target(wavenn_installables ALL DEPENDS libwavenn.a wavenn.1)

install(TARGETS wavenn)
install(TARGETS wavenn-worker DESTINATION libexec/wavenn)
install(PROGRAMS ${PROJECT_BINARY_DIR}/wavenn-worker-aarch64 DESTINATION libexec/wavenn OPTIONAL)
install(PROGRAMS ${CONVERTER} DESTINATION libexec/wavenn)
install(FILES LICENSE docs/licences.md TYPE DOC)

if(SKBUILD)
  # A wheel cannot hold links, so the library lies there under the name that programs ask for.
  install(FILES $<TARGET_FILE:wavenn_shared> TYPE LIB RENAME $<TARGET_SONAME_FILE_NAME:wavenn_shared>)
  return()
endif()

list(TRANSFORM LIBRARIES_LIBRARIES PREPEND -l OUTPUT_VARIABLE private_flags)
list(JOIN private_flags " " private_flags)
file(RELATIVE_PATH pkgconfig_to_prefix
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(packaging/wavenn.pc.in wavenn.pc @ONLY)
configure_package_config_file(packaging/wavenn-config.cmake.in wavenn-config.cmake
  INSTALL_DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/wavenn PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(wavenn-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS wavenn_shared)
install(FILES ${PROJECT_BINARY_DIR}/libwavenn.a TYPE LIB)
install(DIRECTORY include/wavenn TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/wavenn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/wavenn-config.cmake
              ${PROJECT_BINARY_DIR}/wavenn-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/wavenn)
install(FILES ${PROJECT_BINARY_DIR}/wavenn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash RENAME wavenn
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The wavenn maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_WAVENN_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/packaging/depends.cmake)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-pip, curl")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "adb, openssh-client")
include(CPack)

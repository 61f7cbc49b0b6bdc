# What `cmake --install`, the .deb and the wheel hold besides the libraries.
install(TARGETS wavenn)
install(PROGRAMS ${PROJECT_BINARY_DIR}/wavenn-worker-aarch64 DESTINATION libexec/wavenn OPTIONAL)
install(PROGRAMS ${CONVERTER} DESTINATION libexec/wavenn)

if(SKBUILD)
  # A wheel cannot hold links, so the library lies there under the name that programs ask for.
  install(FILES $<TARGET_FILE:wavenn_shared> TYPE LIB RENAME $<TARGET_SONAME_FILE_NAME:wavenn_shared>)
  return()
endif()

# The program writes its own man page, so it must run here.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT wavenn.1 DEPENDS wavenn packaging/manual.sh
    COMMAND sh ${PROJECT_SOURCE_DIR}/packaging/manual.sh $<TARGET_FILE:wavenn> > wavenn.1)
  add_custom_target(manual ALL DEPENDS wavenn.1)
  install(FILES ${PROJECT_BINARY_DIR}/wavenn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

install(FILES include/wavenn/toolchain.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/wavenn)
install(FILES packaging/completion.bash RENAME wavenn
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

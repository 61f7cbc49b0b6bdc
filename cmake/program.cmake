# The wavenn program. cli/commands/NAME.c defines the command cli_NAME.
wavenn_list_sources(cli/commands CLI_COMMAND commands.def)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.c)
add_executable(wavenn ${sources})
target_include_directories(wavenn PRIVATE cli)
target_link_libraries(wavenn PRIVATE wavenn_core)

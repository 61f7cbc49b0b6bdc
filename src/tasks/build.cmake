# src/tasks/NAME/task.c defines the task wn_task_NAME.
file(GLOB tasks CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tasks/*/task.c)
list(TRANSFORM tasks REPLACE ".*/([^/]+)/task\\.c$" "WN_TASK(\\1)\n")
list(JOIN tasks "" lines)
file(CONFIGURE OUTPUT ${GENERATED}/tasks/tasks.def CONTENT "${lines}")

# The mask's built-in weights, as the initialiser of a C array.
set(weights ${PROJECT_SOURCE_DIR}/src/tasks/denoise/built_in.afc1)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${weights})
file(READ ${weights} digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(CONFIGURE OUTPUT ${GENERATED}/denoise/built_in.inc CONTENT "${bytes}\n")

# The loops over a frame's pixels and a detector's scores are vectorised only at this level.
set_source_files_properties(src/signal/frames.c src/tasks/canvas.c src/tasks/detect/sieve.c
                            src/tasks/segment/reader.c
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

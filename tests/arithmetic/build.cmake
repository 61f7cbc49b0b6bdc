# The worker, with a model of the Wave's FP16 arithmetic in place of the driver. It is for the tests
# alone, and is never installed.
file(GLOB model_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/model/*.c)
file(GLOB kept_sources CONFIGURE_DEPENDS worker/*.c src/plan/*.c)
list(FILTER kept_sources EXCLUDE REGEX "/worker/(openvx|compile|layers)\\.c$")

# The linter reads these as the real worker's.
add_library(model_worker_base OBJECT ${kept_sources})
set_target_properties(model_worker_base PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(model_worker_base PUBLIC include src worker)
target_compile_options(model_worker_base PUBLIC -O3 -ffp-contract=off)

add_executable(model_worker ${model_sources})
target_link_libraries(model_worker PRIVATE model_worker_base m ${CMAKE_DL_LIBS})
set_target_properties(model_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)

# The worker, with a model of the Wave's FP16 arithmetic in place of the driver. It is for the tests
# alone, and is never installed.
file(GLOB model_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/model/*.c worker/*.c src/plan/*.c)
list(FILTER model_sources EXCLUDE REGEX "/worker/(openvx|compile|layers)\\.c$")
add_executable(model_worker ${model_sources})
target_include_directories(model_worker PRIVATE include src worker)
target_link_libraries(model_worker PRIVATE m ${CMAKE_DL_LIBS})
target_compile_options(model_worker PRIVATE -O3 -ffp-contract=off)
set_target_properties(model_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)

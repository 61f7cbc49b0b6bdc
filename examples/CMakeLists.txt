# Builds the C examples against an installed wavenn: all of it, or the runtime alone.
cmake_minimum_required(VERSION 3.22)
project(wavenn_examples C)

function(example name library)
  add_executable(${name} stream_vad.c)
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

# These take packages.
find_package(wavenn-runtime REQUIRED)
example(stream_vad_runtime wavenn::runtime)
example(stream_vad_runtime_static wavenn::runtime_static)
add_executable(camera camera.c)
target_link_libraries(camera PRIVATE wavenn::runtime)

# These take model files too.
find_package(wavenn QUIET)
if(wavenn_FOUND)
  example(stream_vad wavenn::wavenn)
  example(stream_vad_static wavenn::static)
endif()

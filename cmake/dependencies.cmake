# The libraries that wavenn uses: wavenn_runtime_needs, and all of them in wavenn_needs.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED NO_CMAKE_FIND_ROOT_PATH)

pkg_check_modules(FOR_RUNTIME REQUIRED IMPORTED_TARGET jansson kissfft-float libprotobuf-c nettle)
add_library(wavenn_runtime_needs INTERFACE)
target_link_libraries(wavenn_runtime_needs INTERFACE
  PkgConfig::FOR_RUNTIME Threads::Threads m ${CMAKE_DL_LIBS})

if(NOT WAVENN_RUNTIME_ONLY)
  pkg_check_modules(FOR_REST REQUIRED IMPORTED_TARGET
    libarchive libexif sndfile stb yaml-0.1 zlib)
  # FlatBuffers is C++. Its headers are all that is used of it, so everything is linked as C.
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  enable_language(CXX)
  unset(CMAKE_TRY_COMPILE_TARGET_TYPE)
  set(CMAKE_CXX_LINKER_PREFERENCE_PROPAGATES OFF)
  set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
  find_path(FLATBUFFERS_FOLDER flatbuffers/verifier.h REQUIRED)
  add_library(wavenn_needs INTERFACE)
  target_link_libraries(wavenn_needs INTERFACE PkgConfig::FOR_REST wavenn_runtime_needs)
endif()

# Where `make` keeps the tools that no system package has.
set(WAVENN_HOMES $ENV{WAVENN_HOME} $ENV{XDG_CACHE_HOME}/wavenn $ENV{HOME}/.cache/wavenn)

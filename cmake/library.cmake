# The folders of src/, lowest first, each with those that it may include.
include(cmake/folder.cmake)

set(runtime RUNTIME_FOLDERS wavenn_runtime_needs)
wavenn_folder(${runtime} base)
wavenn_folder(${runtime} graph    base)
wavenn_folder(${runtime} oracle   base graph)
wavenn_folder(${runtime} cpu      base graph oracle)
wavenn_folder(${runtime} plan     base)
wavenn_folder(${runtime} device   base plan)
wavenn_folder(${runtime} package  base graph plan device)
wavenn_folder(${runtime} session  base graph oracle cpu plan device package)
wavenn_folder(${runtime} signal   base)
wavenn_folder(${runtime} tasks    base graph cpu plan device package session signal)

# libwavenn-runtime has this where libwavenn has the rest.
wavenn_folder(ALONE wavenn_runtime_needs runtime base graph session)
if(WAVENN_RUNTIME_ONLY)
  return()
endif()

set(upper UPPER_FOLDERS wavenn_needs)
set(below base graph oracle cpu plan device package session signal tasks)
wavenn_folder(${upper} media    base graph plan device package session signal tasks)
wavenn_folder(${upper} import   base graph signal tasks media)
wavenn_folder(${upper} compiler ${below} media import)
wavenn_folder(${upper} tools    ${below} media import compiler)

# All of libwavenn with its inner symbols, for the program, the provider and the tests.
add_library(wavenn_core STATIC)
target_link_libraries(wavenn_core PRIVATE ${RUNTIME_FOLDERS} ${UPPER_FOLDERS} PUBLIC wavenn_needs)
target_include_directories(wavenn_core PUBLIC include src ${GENERATED})

if(NOT WAVENN_SANITIZE)
  add_library(hide_avx512 MODULE scripts/race/hide_avx512.c)
  set_target_properties(hide_avx512 PROPERTIES C_VISIBILITY_PRESET default)
endif()

wavenn_list_sources(src/cpu/ops WN_CPU_OPS cpu/ops.def)

# Each set of kernels is compiled for its own instructions, and cpu/machine.c chooses at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(src/cpu/kernels/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(src/cpu/kernels/avx_vnni.c
                              PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mavxvnni")
  set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  set_source_files_properties(src/cpu/kernels/avx512.c PROPERTIES COMPILE_OPTIONS "${avx512}")
  set_source_files_properties(src/cpu/kernels/avx512_vnni.c
                              PROPERTIES COMPILE_OPTIONS "${avx512};-mavx512vnni")
  set_source_files_properties(src/cpu/kernels/avx512_vbmi.c
                              PROPERTIES COMPILE_OPTIONS "${avx512};-mavx512vbmi")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # The A55 runs instructions in order, so their order is chosen for it.
  set(tune -mtune=cortex-a55)
  set(dot -march=armv8.2-a+dotprod)
  set(half -march=armv8.2-a+fp16)
  if(CMAKE_C_COMPILER_ID STREQUAL Clang) # as in zig, whose driver takes neither flag
    set(tune "-Xclang -tune-cpu -Xclang cortex-a55")
    set(dot "-Xclang -target-feature -Xclang +dotprod")
    set(half "-Xclang -target-feature -Xclang +fullfp16")
  endif()
  set_source_files_properties(src/cpu/kernels/neon.c PROPERTIES COMPILE_FLAGS "${tune}")
  set_source_files_properties(src/cpu/kernels/neon_dot.c PROPERTIES COMPILE_FLAGS "${tune} ${dot}")
  set_source_files_properties(src/cpu/kernels/neon_half.c
                              PROPERTIES COMPILE_FLAGS "${tune} ${half}")
endif()

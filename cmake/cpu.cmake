brazen_add_folders(cpu)

# The vector kernels are built once for each instruction set, and chosen at run time. Only the
# source says where a product is fused, so that every compiler gives the same results.
file(GLOB kernel_tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cpu/simd/*_kernels.h)
function(brazen_add_isa isa)
  set(options -ffp-contract=off -fno-math-errno ${ARGN})
  if(BRAZEN_SANITIZE)
    list(APPEND options -DBRZ_SANITIZED -O1)
  else()
    # Even in a debug build: inlined but not optimised, one kernel needs 1.8 MB of stack.
    list(APPEND options -O2)
  endif()
  foreach(path ${kernel_tables})
    get_filename_component(table ${path} NAME_WE)
    set(source ${PROJECT_BINARY_DIR}/simd/${table}_${isa}.c)
    file(CONFIGURE OUTPUT ${source} CONTENT
      "#include \"cpu/simd/${isa}.h\"\n#include \"cpu/simd/${table}.h\"\n")
    target_sources(brazen_objects PRIVATE ${source})
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${options}")
  endforeach()
endfunction()

brazen_add_isa(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|amd64|AMD64")
  brazen_add_isa(avx2 -mavx2 -mfma -mf16c)
  brazen_add_isa(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
endif()

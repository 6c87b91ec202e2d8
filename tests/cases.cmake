# Runs `brazen check` on the files under cases/: one test for each file and runtime.
add_executable(run_cases run_cases.c)
target_link_libraries(run_cases PRIVATE brazen_harness brazen_commands)

# Tests run side by side, and OpenMP threads that spin would take one another's cores.
function(brazen_share_cores name)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# brazen_add_cases(FOLDER TARGETS OPTION...): a target is a runtime or a CPU instruction set.
function(brazen_add_cases folder targets)
  file(GLOB files CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.txt)
  foreach(file ${files})
    get_filename_component(stem ${file} NAME_WE)
    foreach(target ${targets})
      string(REPLACE "/" "." name ${folder}.${stem}.${target})
      brazen_add_test(${name} run_cases ${target} ${ARGN} --batch=${file})
      brazen_share_cores(${name})
    endforeach()
  endforeach()
endfunction()

# PoCL takes seconds to compile a kernel, and several times longer for a large tile.
brazen_add_cases(cases "cpu;cuda")
brazen_add_cases(cases "opencl" --tuning=tile=8x64x32)
brazen_add_cases(cases/wide "cpu;cuda")
brazen_add_cases(cases/loaders "opencl" --tuning=tile=32x64x32)
brazen_add_cases(cases/loaders "cuda" --every-config --tuning=impl=generic)
brazen_add_cases(cases/cpu "portable;avx2;avx512;avx512_bf16")
brazen_add_cases(cases/generic "opencl;cuda" --every-config --tuning=impl=generic)
brazen_add_cases(cases/cuda "cuda" --every-config)
brazen_add_cases(cases/matrix_units "cuda" --every-config)

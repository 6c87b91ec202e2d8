# Test drivers that play the GPUs we lack, and the tests that run on them. The slower checks on the
# same drivers are in scripts/test-backends.sh.

function(brazen_add_driver name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:brazen_objects,INCLUDE_DIRECTORIES>)
  target_compile_options(${name} PRIVATE -Wno-unused-parameter)
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default)
endfunction()

function(brazen_add_program name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE brazen_harness)
endfunction()

# brazen_add_driver_test(NAME "VARIABLE=VALUE;..." COMMAND...)
function(brazen_add_driver_test name environment)
  brazen_add_test(backends.${name} ${ARGN})
  set_property(TEST backends.${name} APPEND PROPERTY ENVIRONMENT ${environment})
endfunction()

brazen_add_test(include_rules sh ${CMAKE_CURRENT_SOURCE_DIR}/include_rules.sh
  ${PROJECT_SOURCE_DIR}/src)

if(BRZ_GPU_AMD AND CMAKE_CXX_COMPILER_LOADED)
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles("int main() { return __builtin_bit_cast(short, (_Float16)0); }"
    HOST_CAN_RUN_HIP)
endif()
if(BRZ_GPU_AMD AND HOST_CAN_RUN_HIP)
  set(rocm ${CMAKE_CURRENT_BINARY_DIR}/rocm)
  brazen_add_driver(test_hip_library lazy.c hip_runtime.c hip_kernels.c)
  target_compile_definitions(test_hip_library PRIVATE TEST_CXX="${CMAKE_CXX_COMPILER}"
    TEST_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}" TEST_BINARY_DIR="${CMAKE_CURRENT_BINARY_DIR}")
  file(MAKE_DIRECTORY ${rocm}/lib)
  set_target_properties(test_hip_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${rocm}/lib)
  foreach(name amdhip64.so.6 hiprtc.so.6 amd_comgr.so.2)
    file(CREATE_LINK libtest_hip_library.so ${rocm}/lib/lib${name} SYMBOLIC)
  endforeach()

  brazen_add_program(hip_host)
  brazen_add_driver_test(hip "ROCM_PATH=${rocm}" hip_host)
  brazen_add_driver_test(hip.streams "ROCM_PATH=${rocm};TEST_HIP_DEVICES=gfx942,gfx1100"
    test_streams hip:1)
  brazen_add_driver_test(hip.streams.capturing "ROCM_PATH=${rocm};TEST_QUIRKS=capturing"
    test_streams hip)
endif()

find_library(OPENCL_LIBRARY NAMES OpenCL libOpenCL.so.1)
if(BRZ_GPU_INTEL AND BRZ_WITH_OPENCL AND OPENCL_LIBRARY)
  brazen_add_driver(test_opencl_icd opencl_icd.c)
  target_compile_definitions(test_opencl_icd PRIVATE CL_USE_DEPRECATED_OPENCL_1_1_APIS)
  file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/vendors/test.icd
    CONTENT "$<TARGET_FILE:test_opencl_icd>\n")
  brazen_add_program(intel_records)
  brazen_add_driver_test(opencl.records "OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/vendors/"
    intel_records opencl)
  if(BRZ_GPU_NVIDIA AND BRZ_GPU_AMD)
    brazen_add_test(backends.discovery
      python3 ${CMAKE_CURRENT_SOURCE_DIR}/discovery.py ${PROJECT_BINARY_DIR})
  endif()

  if(BRZ_WITH_LEVEL_ZERO)
    foreach(driver test_ze_driver test_ze_dead_driver)
      brazen_add_driver(${driver} lazy.c ze_devices.c ze_lists.c ze_kernels.c ze_empty_tables.c)
      target_link_libraries(${driver} PRIVATE ${OPENCL_LIBRARY})
    endforeach()
    target_compile_definitions(test_ze_dead_driver PRIVATE FAILS_TO_START)

    set(driver ZE_ENABLE_ALT_DRIVERS=$<TARGET_FILE:test_ze_driver>)
    brazen_add_program(ze_host)
    brazen_add_driver_test(level_zero ${driver} ze_host)
    brazen_add_driver_test(level_zero.records ${driver} intel_records level_zero)
    brazen_add_driver_test(level_zero.streams ${driver} test_streams level_zero)
    brazen_add_driver_test(level_zero.streams.old_api "${driver};TEST_QUIRKS=old-api"
      test_streams level_zero)
  endif()
endif()

# For scripts/test-matrix-units.sh.
set(emulation ${CMAKE_CURRENT_SOURCE_DIR}/matrix_units.cl)
add_custom_command(OUTPUT matrix_units.cl.c DEPENDS ${emulation}
  COMMAND ${CMAKE_COMMAND} -DFROM=${emulation} -DTO=matrix_units.cl.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_executable(emulating_brazen matrix_units.c matrix_units.cl.c
  ${PROJECT_SOURCE_DIR}/tools/brazen/main.c)
target_link_libraries(emulating_brazen PRIVATE brazen_commands)
target_link_options(emulating_brazen PRIVATE
  LINKER:--wrap=brz_device_create,--wrap=brz_device_open_target,--wrap=brz_hw_matrix_unit)

find_path(HIP_INCLUDE_DIR hip/hiprtc.h PATHS $ENV{ROCM_PATH}/include /opt/rocm/include)
if(EXISTS ${HIP_INCLUDE_DIR}/hip/hiprtc.h)
  brazen_add_program(hip_declarations)
  target_include_directories(hip_declarations SYSTEM PRIVATE ${HIP_INCLUDE_DIR})
  target_compile_definitions(hip_declarations PRIVATE __HIP_PLATFORM_AMD__)
  brazen_add_test(backends.hip.declarations hip_declarations)
endif()

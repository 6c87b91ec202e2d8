# Each program is built once, and LD_LIBRARY_PATH chooses its library. run.sh runs them.
add_custom_target(compat_tests)
function(add_compat_program name)
  add_executable(compat_${name} ${ARGN})
  target_include_directories(compat_${name} PRIVATE ..)
  target_link_libraries(compat_${name} PRIVATE onednn_headers compat m)
  target_compile_options(compat_${name} PRIVATE -O0)
  set_target_properties(compat_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/compat)
  add_dependencies(compat_tests compat_${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS differential/*.c)
add_compat_program(differential ${sources})
add_compat_program(test_beyond test_beyond.c)
add_compat_program(overhead overhead.c)
target_link_libraries(compat_overhead PRIVATE brazen_static)
if(BRZ_WITH_OPENCL)
  add_compat_program(test_opencl test_opencl.c)
  target_link_libraries(compat_test_opencl PRIVATE -l:libOpenCL.so.1)
endif()
if(TARGET test_ze_driver)
  add_compat_program(test_level_zero test_level_zero.c)
  add_dependencies(compat_test_level_zero test_ze_driver)
endif()

# Compiled as a user would, against oneDNN itself, and without this project's flags for C.
foreach(name cnn_training lstm)
  set(program ${PROJECT_BINARY_DIR}/compat/${name})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
  add_custom_command(OUTPUT ${program} DEPENDS ${source} example.hpp
    COMMAND c++ -Wall -Wextra -isystem ${COMPAT_INCLUDE_DIR} ${source} -o ${program}
            -L${COMPAT_INCLUDE_DIR}/../lib -ldnnl -Wl,--allow-shlib-undefined)
  add_custom_target(compat_${name} DEPENDS ${program})
  add_dependencies(compat_tests compat_${name})
endforeach()

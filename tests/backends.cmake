find_path(CUDA_INCLUDE_DIR nvrtc.h PATHS $ENV{CUDA_HOME}/include /usr/local/cuda/include)
if(CUDA_INCLUDE_DIR)
  target_include_directories(test_cuda_declarations SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endif()

# A fault in ordering shows as a hang.
set_tests_properties(test_streams test_opencl test_cuda test_cache PROPERTIES TIMEOUT 120)

add_subdirectory(backends)

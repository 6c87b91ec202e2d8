find_path(CUDA_INCLUDE_DIR nvrtc.h PATHS $ENV{CUDA_HOME}/include /usr/local/cuda/include)
if(CUDA_INCLUDE_DIR)
  target_include_directories(test_cuda_declarations SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endif()

add_subdirectory(backends)

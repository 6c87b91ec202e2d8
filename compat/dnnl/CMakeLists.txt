# libdnnl.so.3 (docs/onednn.md). No default target builds it: ask for `compat` or `compat_tests`.
find_path(COMPAT_INCLUDE_DIR oneapi/dnnl/dnnl_ze.h # which older versions lack
  HINTS ${ONEDNN_ROOT} ENV ONEDNN_ROOT PATH_SUFFIXES include)
set(headers ${COMPAT_INCLUDE_DIR}/oneapi/dnnl)
if(NOT COMPAT_INCLUDE_DIR)
  add_custom_target(compat
    COMMAND ${CMAKE_COMMAND} -E echo "libdnnl.so.3 needs oneDNN 3.13's headers: set ONEDNN_ROOT"
    COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c primitives/*.c)
file(GLOB unimplemented RELATIVE ${headers}
  ${headers}/dnnl_graph*.h ${headers}/dnnl_sycl.h ${headers}/dnnl_threadpool.h
  ${headers}/dnnl_ukernel.h)
if(BRZ_WITH_OPENCL)
  list(APPEND sources interop/opencl.c)
else()
  list(APPEND unimplemented dnnl_ocl.h)
endif()
if(BRZ_WITH_LEVEL_ZERO)
  list(APPEND sources interop/level_zero.c)
else()
  list(APPEND unimplemented dnnl_ze.h)
endif()
include(read_headers.cmake)
brazen_read_onednn_headers(${CMAKE_CURRENT_BINARY_DIR}/onednn_names.h ${headers} ${unimplemented})

add_library(onednn_headers INTERFACE)
target_include_directories(onednn_headers SYSTEM INTERFACE ${COMPAT_INCLUDE_DIR}
  $<$<BOOL:${BRZ_WITH_OPENCL}>:${OPENCL_INCLUDE_DIR}>
  $<$<BOOL:${BRZ_WITH_LEVEL_ZERO}>:${LEVEL_ZERO_INCLUDE_DIR}>)
target_include_directories(onednn_headers INTERFACE
  ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_BINARY_DIR}/include)
target_compile_definitions(onednn_headers INTERFACE CL_TARGET_OPENCL_VERSION=120)

# Brazen is linked in, so that the drop-in is one file. Only its public headers are in reach.
add_library(compat SHARED ${sources})
target_include_directories(compat PRIVATE .)
target_compile_definitions(compat PRIVATE DNNL_DLL DNNL_DLL_EXPORTS)
target_link_libraries(compat PRIVATE onednn_headers brazen_static Threads::Threads m)
target_link_options(compat PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete LINKER:-z,defs)
set_target_properties(compat PROPERTIES OUTPUT_NAME dnnl SOVERSION 3
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(tests)

# Somebody else's project that gets Brazen in the way that WAY names.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES ${LANGUAGES})

# With this, make and the folders below, Brazen's compile commands are those that ccache has seen.
set(CMAKE_DEPFILE_FLAGS_C "-MD -MT <OBJECT> -MF <DEP_FILE>")

if(WAY STREQUAL "fetch")
  include(FetchContent)
  FetchContent_Declare(brazen GIT_REPOSITORY ${REPOSITORY} GIT_TAG main
    SOURCE_DIR ${CLONE} BINARY_DIR ${CLONE}/build)
  FetchContent_MakeAvailable(brazen)
elseif(WAY STREQUAL "subdirectory")
  add_subdirectory(${CLONE} ${CLONE}/build)
else()
  find_package(brazen 0.1 REQUIRED)
endif()
if(TARGET mlp OR TARGET brazen_harness)
  message(FATAL_ERROR "Brazen's examples or tests became part of this project")
endif()

set(C_source mlp.c)
set(CXX_source api_from_cxx.cpp)
foreach(language ${LANGUAGES})
  foreach(library brazen static)
    add_executable(${language}_${library} ${${language}_source})
    target_link_libraries(${language}_${library} PRIVATE brazen::${library} m)
  endforeach()
endforeach()

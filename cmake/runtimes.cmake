# Chooses the vendors, and from them and the headers at hand, the runtimes.
set(BRAZEN_GPU_VENDORS "NVIDIA;INTEL;AMD;GENERIC" CACHE STRING
  "Any of NVIDIA, INTEL, AMD and GENERIC (every other device), or NONE")
string(TOUPPER "${BRAZEN_GPU_VENDORS}" vendors)
string(REGEX REPLACE "[, ]+" ";" vendors "${vendors}")
if(vendors STREQUAL "")
  message(FATAL_ERROR "BRAZEN_GPU_VENDORS is empty; write NONE for a build without GPUs")
elseif(NOT vendors STREQUAL "NONE")
  foreach(vendor ${vendors})
    if(NOT vendor MATCHES "^(NVIDIA|INTEL|AMD|GENERIC)$")
      message(FATAL_ERROR "BRAZEN_GPU_VENDORS has ${vendor}: "
        "expected any of NVIDIA, INTEL, AMD and GENERIC, or NONE alone")
    endif()
  endforeach()
  foreach(vendor ${vendors} ANY)
    set(BRZ_GPU_${vendor} ON)
    set(BRZ_GPU_${vendor}_ONLY __VA_ARGS__)
  endforeach()
endif()

brazen_add_folders(runtime runtime/host)

#RUNTIMES

configure_file(cmake/config.h.in include/brazen/config.h @ONLY)
target_include_directories(brazen_objects PUBLIC ${PROJECT_BINARY_DIR}/include)

// A library for tests that stands in for libamdhip64, libhiprtc and libamd_comgr, and runs kernels
// on the host. TEST_HIP_DEVICES lists the architectures to play, as in "gfx942,gfx1100".
#pragma once

#include "lazy.h"
#include "runtime/hip/declarations.h"

enum { HIP_INVALID = 1 };

#define AS_PROTOTYPE(field, symbol, parameters) hip_result symbol parameters;
BRZ_HIP_SYMBOLS(AS_PROTOTYPE)
BRZ_HIPRTC_SYMBOLS(AS_PROTOTYPE)
const char *hipGetErrorName(hip_result result);
hip_result hipGetDeviceProperties(void *properties, int device);
hip_result hipGetDevicePropertiesR0600(void *properties, int device);
hip_result amd_comgr_get_isa_count(size_t *count);
hip_result amd_comgr_get_isa_name(size_t index, const char **name);

// Dies unless the stream belongs to the thread's current device.
lazy_queue *queue_of(hip_stream stream);

// The runtimes, and finding a device among them.
#pragma once

#include "runtime/device.h"

typedef struct brz_runtime {
    const char *name;
    const brz_backend *backend; // NULL if this build leaves it out
    const char *left_out;       // and then why
} brz_runtime;

// Native runtimes come before OpenCL, which may show the same GPUs. The CPU is last.
enum { BRZ_RUNTIME_COUNT = 5 };
extern const brz_runtime brz_runtimes[BRZ_RUNTIME_COUNT];

// NULL, with an error that lists the runtimes, if there is none of this name.
const brz_runtime *brz_runtime_named(const char *name, size_t length);
// Without devices, gives a count of zero and BRZ_UNAVAILABLE with the reason.
brz_status brz_runtime_count(const brz_runtime *runtime, int *count);
// The whole hardware record but loads_binaries, without opening the device.
brz_status brz_runtime_describe(const brz_runtime *runtime, int index, brz_hw *hw,
                                brz_identity *identity);

// The back end that compiles a dialect without a device; NULL if this build has none.
const brz_backend *brz_offline_backend(brz_dialect dialect);

// Opens the device that `desc->name` selects. `desc` has been validated.
brz_status brz_device_select(const brz_device_desc *desc, brz_device **device);

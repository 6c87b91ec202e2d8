// The kernel cache: in memory by a short key, and on disk by the whole source.
#pragma once

#include "core/text.h"
#include "runtime/device.h"

enum { BRZ_IDLE_KERNELS = 512 }; // the most that stay loaded while nothing holds them

// Immutable, and shared by everything that asked for the same key.
typedef struct brz_kernel {
    void *function; // the back end's; NULL on a compile-only target
    brz_resources resources;
} brz_kernel;

typedef struct brz_kernel_request {
    const char *entry;
    const void *key; // within this process, equal keys mean equal sources
    size_t key_bytes;
    void (*render)(const void *context, brz_text *source); // called only on a miss in memory
    const void *context;
} brz_kernel_request;

// Threads with different keys compile in parallel; those with the same key compile once.
brz_status brz_kernel_acquire(brz_device *device, const brz_kernel_request *request,
                              brz_kernel **kernel);
void brz_kernel_release(brz_device *device, brz_kernel *kernel);

// How often the device's compiler has run.
int64_t brz_kernel_compiles(const brz_device *device);

// For the device: sets device->kernels, and hw.loads_binaries by the probe.
brz_status brz_kernel_cache_create(brz_device *device);
void brz_kernel_cache_destroy(brz_device *device);

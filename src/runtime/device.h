// Devices, streams and events, as the rest of the library sees them.
#pragma once

#include <stdatomic.h>

#include "core/tuning.h"
#include "runtime/backend.h"

struct brz_device {
    const brz_backend *backend;
    void *native;
    atomic_int references;
    char id[32];
    char compiler[256]; // its version, options and target: all but the source that shapes a binary
    brz_hw hw;
    brz_tuning tuning;
    brz_parallel_for_fn parallel_for; // NULL: OpenMP
    void *parallel_for_context;
    struct brz_kernel_cache *kernels;
};

struct brz_stream {
    brz_device *device;
    void *native;
};

struct brz_event {
    brz_device *device;
    void *native;
};

void brz_device_retain(brz_device *device); // brz_device_close releases

// A recorded device, such as "sm_90a", that compiles kernels but cannot run them.
brz_status brz_device_open_target(const char *target, const char *tuning, brz_device **device);

// All CPU threading goes through here. Tasks must not wait for one another: they may run serially.
void brz_parallel_for(const brz_device *device, int count, brz_task_fn task, void *context);

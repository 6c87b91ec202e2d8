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
    int threads;                      // of brz_parallel_for; on the CPU, also hw.units
    struct brz_kernel_cache *kernels; // NULL on the CPU
};

struct brz_stream {
    brz_device *device;
    void *native;
    bool is_callers; // the driver's object is the caller's to destroy
};

struct brz_event {
    brz_device *device;
    void *native;
    bool is_callers;         // the driver's object is the caller's to destroy
    atomic_bool is_recorded; // until then, waiting for it does nothing
};

// For a public function's pointer arguments.
#define BRZ_REQUIRE(argument)                                                                      \
    do {                                                                                           \
        if (!(argument)) return brz_fail(BRZ_INVALID, "%s: %s is NULL", __func__, #argument);      \
    } while (0)

void brz_device_retain(brz_device *device); // brz_device_close releases

// For the interop functions. `theirs` may be NULL, and its name is ignored.
brz_status brz_device_adopt(const brz_backend *backend, const brz_device_desc *theirs, int index,
                            const void *handles, brz_device **device);
// The back end's stream_create or event_create finds `handle` in `native`, and is_callers set.
brz_status brz_stream_adopt(const brz_backend *backend, brz_device *device, void *handle,
                            brz_stream **stream);
brz_status brz_event_adopt(const brz_backend *backend, brz_device *device, void *handle,
                           brz_event **event);
// Fails unless `device` belongs to this back end.
brz_status brz_device_expect(const brz_backend *backend, const brz_device *device);

// A recorded device, such as "sm_90a", that compiles kernels but cannot run them.
brz_status brz_device_open_target(const char *target, const char *tuning, brz_device **device);

// All CPU threading goes through here. Tasks must not wait for one another: they may run serially.
void brz_parallel_for(const brz_device *device, int count, brz_task_fn task, void *context);

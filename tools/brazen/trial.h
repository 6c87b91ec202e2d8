// Runs a case on a device and judges what comes back.
#pragma once

#include "problem.h"
#include "runtime/device.h"

// One thread's stream, and device memory that it keeps from case to case.
typedef struct workbench {
    brz_device *device;
    brz_stream *stream;
    int64_t misalign; // in elements
    bool guards;      // false: each buffer is an allocation of its exact size, for a sanitizer
    uint64_t seed;
    bool broken;                    // the device has failed, and later cases would mean nothing
    void *memory[MAX_OPERANDS + 1]; // the last is scratch
    size_t capacity[MAX_OPERANDS + 1];
    brz_memory_kind kinds[MAX_OPERANDS + 1];
} workbench;

// One configuration of a case.
typedef struct candidate {
    brz_primitive *primitive;
    brz_device device; // the view that it was created on
} candidate;

// Checks each candidate on the same inputs, and leaves the verdict in the problem.
void trial_run(workbench *bench, problem *p, candidate *const candidates[], int count);

void workbench_free(workbench *bench);

// Times a primitive on random data, in buffers that rotate so that none is in the cache.
#pragma once

#include "problem.h"
#include "runtime/device.h"

typedef struct timing {
    double median, least; // seconds per run
    int64_t runs;
    double bytes; // that one run must read and write
} timing;

// The problem's layouts must be resolved. `seconds` is about how long to measure for.
brz_status time_primitive(brz_device *device, const problem *p, const brz_primitive *primitive,
                          int64_t misalign, double seconds, timing *result);

// Shares independent units of work among the CPU engine's threads.
#pragma once

#include "runtime/device.h"

// `worker` is below the count given to brz_share_units, and does one unit at a time.
typedef void (*brz_unit_fn)(const void *context, int worker, int64_t unit);

// How many threads pay for themselves on work that would take one of them about `cycles`.
int brz_workers_for(const brz_hw *hw, double cycles);

void brz_share_units(const brz_device *device, int workers, int64_t units, brz_unit_fn run,
                     const void *context);

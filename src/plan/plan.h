// A plan is the list of tasks that one run performs, and the scratch that they share.
#pragma once

#include "core/text.h"
#include "plan/chain.h"
#include "runtime/device.h"

// `args` holds the run's arguments, which places index.
typedef brz_status (*brz_task_run_fn)(const void *state, brz_stream *stream, const brz_ref *args);

typedef struct brz_task {
    brz_task_run_fn run;
    void (*release)(void *state, brz_device *device); // may be NULL
    void *state;                                      // from malloc, and freed with the plan
} brz_task;

typedef struct brz_plan {
    brz_device *device;
    brz_task *tasks;
    int task_count;
    int64_t scratch_bytes;
    char impl[96];     // the main implementation and its configuration
    uint64_t kernels;  // a hash of which kernels the tasks launch
    int depth;         // of nested brz_dispatch calls
    bool in_f64;       // the operation has an f64 tensor, so that all its kernels are f64/'s
    bool spills;       // a kernel of the configuration being tried fell short in the compiler
    brz_text *trace;   // if not NULL, receives the account that `brazen explain` prints
    brz_text *sources; // if not NULL, receives each kept kernel's source
} brz_plan;

// Reserves scratch, aligned to 256 bytes.
brz_place brz_plan_scratch(brz_plan *plan, int64_t bytes);
// Takes the task's state over, even on failure.
brz_status brz_plan_add(brz_plan *plan, brz_task task);
// Adds a line to the trace, if there is one.
void brz_plan_note(brz_plan *plan, const char *format, ...) BRZ_PRINTF(2);

brz_status brz_plan_run(const brz_plan *plan, brz_stream *stream, const brz_ref *args);
// Drops the tasks from `task_count` on.
void brz_plan_truncate(brz_plan *plan, int task_count);
void brz_plan_free(brz_plan *plan);

static inline brz_ref brz_place_ref(brz_place place, const brz_ref *args) {
    return (brz_ref){args[place.arg].buffer, args[place.arg].at + (uint64_t)place.offset};
}
// For the CPU engine, and for host scalars.
static inline void *brz_place_address(brz_place place, const brz_ref *args) {
    return brz_ref_address(brz_place_ref(place, args));
}

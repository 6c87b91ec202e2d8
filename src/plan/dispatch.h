// Ordered lists of implementations, each of which offers configurations or declines with a reason.
#pragma once

#include "plan/plan.h"

enum { BRZ_MAX_CONFIGS = 28 };

// One way to run a problem. Fields mean what their implementation says.
typedef struct brz_config {
    char label[48]; // "128x192x64 pingpong"
    double cost;    // the estimate that ranks configurations, lowest first
    int tile_m, tile_n, tile_k, width;
    int stages, splits, slices, share, strips, cluster, abreast, residents, variant;
    int scratch_registers, scratch_shared; // granted to the post-op injector
} brz_config;

typedef struct brz_choices {
    int count;
    brz_config configs[BRZ_MAX_CONFIGS];
    char why[160]; // if there are none
} brz_choices;

// Inserts by cost, after its equals. When the list is full the dearest drops out.
void brz_offer(brz_choices *choices, const brz_config *config);
void brz_extend_label(brz_config *config, const char *format, ...) BRZ_PRINTF(2);
void brz_decline(brz_choices *choices, const char *format, ...) BRZ_PRINTF(2);

typedef struct brz_impl {
    const char *name;
    // Pure: it looks at nothing else and compiles nothing. `problem` is the family's struct.
    void (*choose)(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices);
    // Adds the tasks. BRZ_UNSUPPORTED passes the turn to the next configuration.
    brz_status (*emit)(brz_plan *plan, const void *problem, const brz_config *config);
} brz_impl;

// Emits the best configuration of the first implementation that has one. A configuration whose
// kernel spills gives way to the next, unless it is the very last. `impls` ends with NULL. A plan
// in f64 ignores it, and takes f64/'s implementation of the family.
brz_status brz_dispatch(brz_plan *plan, const char *family, const brz_impl *const impls[],
                        const void *problem);

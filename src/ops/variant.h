// A primitive is an operation and its plans: one for each set of sizes and alignments it runs with.
#pragma once

#include <pthread.h>

#include "ops/operation.h"

typedef struct brz_variant {
    struct brz_variant *next;
    int users;   // runs in progress
    bool pinned; // the first to use its kernels, which a captured graph may still launch
    brz_plan plan;
    brz_operation *op; // with fixed sizes, and the alignments that it was planned for
} brz_variant;

typedef struct brz_variants {
    pthread_mutex_t lock;
    brz_variant *recent; // the latest first
} brz_variants;

struct brz_primitive {
    brz_device *device;
    brz_operation *declared;
    bool dynamic;
    brz_variant *first;     // as declared; dynamic sizes are stood in for by typical ones
    brz_variants *variants; // the others
};

// A heap copy of the part of `op` that is in use, or NULL.
brz_operation *brz_operation_clone(const brz_operation *op);

// `trace` and `sources` may be NULL.
brz_status brz_variant_create(brz_device *device, const brz_operation *op, brz_text *trace,
                              brz_text *sources, brz_variant **variant);
void brz_variant_destroy(brz_variant *variant);

// Finds or makes the plan for `op`, which is valid and has fixed sizes.
brz_status brz_variant_acquire(const brz_primitive *primitive, const brz_operation *op,
                               brz_variant **variant);
void brz_variant_release(const brz_primitive *primitive, brz_variant *variant);

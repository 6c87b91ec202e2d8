// The primitive cache: Brazen's primitives, shared between equal descriptors on one engine.
#pragma once

#include "base.h"

typedef struct compiled {
    brz_primitive *brazen;
    int references; // the cache's lock guards these two
    struct compiled *next;
    dnnl_engine_t engine;
    uint64_t hash;
    size_t key_bytes;
    char key[];
} compiled;

dnnl_status_t cache_acquire(const_dnnl_primitive_desc_t pd, compiled **result, bool *was_cached);
void cache_release(compiled *entry);
void cache_forget(dnnl_engine_t engine);

// Memory objects.
#pragma once

#include "desc.h"
#include "engine.h"

struct dnnl_memory {
    memory_desc desc;
    dnnl_engine_t engine;        // NULL for a host scalar
    const buffer_calls *buffers; // if set, the handles are buffers, and each is retained
    void *handles[MAX_HANDLES];
    void *owned[MAX_HANDLES]; // from brz_alloc
    uint64_t scalar;
};

dnnl_status_t memory_create(dnnl_memory_t *result, const memory_desc *desc, dnnl_engine_t engine,
                            bool in_buffers, int count, void **handles);
// Copies a handle's first bytes to or from the host, after all work on the engine.
dnnl_status_t memory_transfer(const_dnnl_memory_t memory, int handle, void *host, size_t bytes,
                              bool to_host);
// Copies the first bytes of handle 0, between any engines.
dnnl_status_t memory_copy(const_dnnl_memory_t to, const_dnnl_memory_t from, size_t bytes);

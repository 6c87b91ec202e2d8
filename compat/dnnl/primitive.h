// Primitives.
#pragma once

#include "cache.h"
#include "pd.h"

struct dnnl_primitive {
    primitive_desc *pd;
    compiled *compiled; // NULL for a plain copy between engines
    dnnl_primitive_t rest;
};

static inline bool crosses_engines(const primitive_desc *pd) {
    return pd->src_engine != pd->dst_engine && pd->engine->kind == dnnl_gpu;
}

dnnl_status_t primitive_run(const_dnnl_primitive_t primitive, dnnl_stream_t stream, int count,
                            const dnnl_exec_arg_t *args);
// For memory that is on another engine, or is an input that overlaps an output.
dnnl_status_t primitive_run_on_copies(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                      int count, const dnnl_exec_arg_t *args);
bool needs_copies(const primitive_desc *pd, int count, const dnnl_exec_arg_t *args);
bool is_plain_copy(const primitive_desc *pd);
dnnl_memory_t find_memory(int id, int count, const dnnl_exec_arg_t *args); // or NULL

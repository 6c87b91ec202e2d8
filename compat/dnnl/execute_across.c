// A reorder between two engines runs on one of them, a GPU, with copies of the other's memory.
#include "primitive.h"

enum { MAX_ARGUMENTS = 2 * BRZ_MAX_POST_OPS + 8 };

static bool has_gaps(const memory_desc *desc) {
    memory_desc dense = desc_open(desc->ndims, desc->dims, desc->type);
    desc_follow(&dense, desc);
    return !dnnl_memory_desc_equal(&dense, desc);
}

bool is_plain_copy(const primitive_desc *pd) {
    const memory_desc *src = pd_desc(pd, DNNL_ARG_SRC);
    return crosses_engines(pd) && !pd->is_dynamic && !pd->step_count &&
           !pd->attr.quantisation_count && dnnl_memory_desc_equal(src, pd_desc(pd, DNNL_ARG_DST)) &&
           !has_gaps(src);
}

static dnnl_status_t bring(const primitive_desc *pd, const argument *a, const_dnnl_memory_t theirs,
                           dnnl_memory_t *ours) {
    const memory_desc *desc = a->is_dynamic ? &theirs->desc : &a->desc;
    TRY(dnnl_memory_create(ours, desc, pd->engine, DNNL_MEMORY_ALLOCATE));
    const bool is_replaced = a->use == WRITTEN && !pd->step_count && !has_gaps(desc);
    return is_replaced ? dnnl_success : memory_copy(*ours, theirs, desc_extent(desc, 0));
}

dnnl_status_t primitive_run_across(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                   int count, const dnnl_exec_arg_t *args) {
    const primitive_desc *pd = primitive->pd;
    dnnl_memory_t src = find_memory(DNNL_ARG_SRC, count, args);
    dnnl_memory_t dst = find_memory(DNNL_ARG_DST, count, args);
    REQUIRE(src && dst, "src or dst is missing from the arguments");
    if (!primitive->compiled)
        return memory_copy(dst, src, desc_extent(pd_desc(pd, DNNL_ARG_SRC), 0));

    dnnl_exec_arg_t local[MAX_ARGUMENTS];
    dnnl_memory_t copies[MAX_ARGUMENTS] = {0}, dst_copy = NULL;
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < pd->argument_count && !status; i++) {
        const argument *a = pd->arguments[i];
        dnnl_memory_t theirs = find_memory(a->role.id, count, args);
        if (theirs && theirs->engine && theirs->engine != pd->engine)
            status = bring(pd, a, theirs, &copies[i]);
        local[i] = (dnnl_exec_arg_t){a->role.id, copies[i] ? copies[i] : theirs};
        if (a->role.id == DNNL_ARG_DST) dst_copy = copies[i];
    }
    if (!status) status = primitive_run(primitive, stream, pd->argument_count, local);
    if (!status && dst_copy) status = memory_copy(dst, dst_copy, desc_extent(&dst_copy->desc, 0));
    for (int i = 0; i < pd->argument_count; i++) dnnl_memory_destroy(copies[i]);
    return status;
}

// Runs that need copies of some of their memory, and so wait for the stream: a reorder between two
// engines, which runs on the GPU's, and a run whose inputs overlap its outputs in a way that Brazen
// refuses and oneDNN leaves to the caller.
#include "primitive.h"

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

// A sparse matrix's other handles are left out.
static bool overlap(const_dnnl_memory_t a, const_dnnl_memory_t b) {
    if (!a || !b || !a->engine || a->desc.encoding) return false;
    const uintptr_t x = (uintptr_t)a->handles[0], y = (uintptr_t)b->handles[0];
    if (a->buffers || b->buffers) return x == y;
    return x < y + desc_extent(&b->desc, 0) && y < x + desc_extent(&a->desc, 0);
}

static bool needs_copy(const primitive_desc *pd, const argument *a, int count,
                       const dnnl_exec_arg_t *args) {
    const_dnnl_memory_t memory = find_memory(a->role.id, count, args);
    if (crosses_engines(pd)) return memory && memory->engine && memory->engine != pd->engine;
    for (int i = 0; i < pd->argument_count && a->use == READ; i++) {
        const argument *output = pd->arguments[i];
        if (output->use == WRITTEN && overlap(memory, find_memory(output->role.id, count, args)))
            return true;
    }
    return false;
}

bool needs_copies(const primitive_desc *pd, int count, const dnnl_exec_arg_t *args) {
    for (int i = 0; i < pd->argument_count; i++)
        if (needs_copy(pd, pd->arguments[i], count, args)) return true;
    return false;
}

dnnl_status_t primitive_run_on_copies(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                      int count, const dnnl_exec_arg_t *args) {
    const primitive_desc *pd = primitive->pd;
    dnnl_memory_t dst = find_memory(DNNL_ARG_DST, count, args), dst_copy = NULL;
    if (!primitive->compiled) {
        const_dnnl_memory_t src = find_memory(DNNL_ARG_SRC, count, args);
        REQUIRE(src && dst, "src or dst is missing from the arguments");
        return memory_copy(dst, src, desc_extent(pd_desc(pd, DNNL_ARG_SRC), 0));
    }

    // The copies come first, so that they hide the caller's.
    dnnl_exec_arg_t *all = calloc(pd->argument_count + count, sizeof *all);
    if (!all) return dnnl_out_of_memory;
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < pd->argument_count && !status; i++) {
        const argument *a = pd->arguments[i];
        if (!needs_copy(pd, a, count, args)) continue;
        all[i].arg = a->role.id;
        status = bring(pd, a, find_memory(a->role.id, count, args), &all[i].memory);
        if (a->role.id == DNNL_ARG_DST && a->use == WRITTEN) dst_copy = all[i].memory;
    }
    for (int i = 0; i < count; i++) all[pd->argument_count + i] = args[i];
    if (!status) status = primitive_run(primitive, stream, pd->argument_count + count, all);
    if (!status && dst_copy) status = memory_copy(dst, dst_copy, desc_extent(&dst_copy->desc, 0));
    for (int i = 0; i < pd->argument_count; i++) dnnl_memory_destroy(all[i].memory);
    free(all);
    return status;
}

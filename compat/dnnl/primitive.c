// A primitive's life.
#include "primitive.h"

#include "undeclared.h"
#include "verbose.h"

// Each part joins the list before it can fail, so the caller destroys `*list` either way.
static dnnl_status_t add_parts(dnnl_primitive_t *list, const primitive_desc *pd, bool *was_cached) {
    for (; pd; pd = pd->rest, list = &(*list)->rest) {
        *list = calloc(1, sizeof **list);
        if (!*list) return dnnl_out_of_memory;
        (*list)->pd = pd_retain(pd);
        compiled *entry = NULL;
        if (!is_plain_copy(pd)) TRY(cache_acquire(pd, &entry, was_cached));
        (*list)->compiled = entry;
    }
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_create(dnnl_primitive_t *result, const primitive_desc *pd) {
    NEED(result && pd);
    const double start = milliseconds();
    bool was_cached = false;
    *result = NULL;
    const dnnl_status_t status = add_parts(result, pd, &was_cached);
    if (status) {
        dnnl_primitive_destroy(*result);
        *result = NULL;
        return status;
    }
    if (is_logging(LOG_CREATION))
        log_primitive(was_cached ? "create:cache_hit" : "create:cache_miss", pd, 0, NULL, start);
    return dnnl_success;
}

// The kernels are in Brazen's disk cache, so a blob has only to say what it is for.
dnnl_status_t dnnl_primitive_get_cache_blob(const_dnnl_primitive_t primitive, size_t *size,
                                            uint8_t *blob) {
    NEED(primitive && size);
    const primitive_desc *pd = primitive->pd;
    if (pd->engine->kind != dnnl_gpu) return UNIMPLEMENTED("only a GPU's primitives have blobs");
    return give_blob(pd->key, pd->key_bytes, size, blob);
}

dnnl_status_t dnnl_primitive_create_from_cache_blob(dnnl_primitive_t *result,
                                                    const primitive_desc *pd, size_t size,
                                                    const uint8_t *blob) {
    NEED(result && pd && blob && size);
    if (pd->engine->kind != dnnl_gpu) return UNIMPLEMENTED("only a GPU's primitives have blobs");
    REQUIRE(size == pd->key_bytes && memcmp(blob, pd->key, size) == 0,
            "the blob was made for another cache blob id");
    return dnnl_primitive_create(result, pd);
}

dnnl_status_t dnnl_primitive_get_primitive_desc(const_dnnl_primitive_t primitive,
                                                const primitive_desc **pd) {
    NEED(primitive && pd);
    *pd = primitive->pd;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_destroy(dnnl_primitive_t primitive) {
    for (dnnl_primitive_t rest; primitive; primitive = rest) {
        rest = primitive->rest;
        cache_release(primitive->compiled);
        dnnl_primitive_desc_destroy(primitive->pd);
        free(primitive);
    }
    return dnnl_success;
}

dnnl_status_t dnnl_impl_zero_pad(const_dnnl_memory_t memory, dnnl_stream_t stream) {
    NEED(memory && stream);
    if (!memory->desc.block_count) return dnnl_success;
    primitive_desc *pd;
    TRY(pd_begin(&pd, stream->engine, dnnl_undefined_primitive, dnnl_prop_kind_undef, NULL));
    TRY(pd_finish(pd, BRZ_ZEROPAD(.dst = pd_output(pd, DNNL_ARG_DST, &memory->desc)), NULL, 0,
                  &pd));
    dnnl_primitive_t primitive = NULL;
    dnnl_status_t status = add_parts(&primitive, pd, NULL);
    if (!status)
        status = primitive_run(primitive, stream, 1,
                               &(dnnl_exec_arg_t){DNNL_ARG_DST, (dnnl_memory_t)memory});
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(pd);
    return status;
}

// Questions to a primitive descriptor, answered from its tables.
#include "pd.h"

argument *pd_find(const primitive_desc *pd, int id) {
    for (int i = 0; pd && id && i < pd->argument_count; i++)
        if (pd->arguments[i]->role.id == id) return pd->arguments[i];
    return NULL;
}

const memory_desc *pd_desc(const primitive_desc *pd, int id) {
    const argument *a = pd_find(pd, id);
    return a ? &a->desc : &no_desc;
}

const parameter *pd_parameter_of(const primitive_desc *pd, dnnl_query_t query) {
    for (int i = 0; i < pd->parameter_count; i++)
        if (pd->parameters[i].query == query) return &pd->parameters[i];
    return NULL;
}

static const memory_desc *desc_at(const primitive_desc *pd, dnnl_query_t what, int index) {
    if (what == dnnl_query_exec_arg_md) {
        const argument *a = pd_find(pd, index);
        return a && !a->owner ? &a->desc : &no_desc;
    }
    for (int i = 0; i < pd->argument_count; i++) {
        const argument *a = pd->arguments[i];
        if (a->role.query == what && a->role.index == index) return &a->desc;
    }
    return &no_desc;
}

static int count_of(const primitive_desc *pd, usage use) {
    int count = 0;
    for (int i = 0; i < pd->argument_count; i++)
        count += pd->arguments[i]->use == use && !pd->arguments[i]->is_hidden;
    return count;
}

static bool asks_for_desc(dnnl_query_t what) {
    return (what > dnnl_query_some_md && what <= dnnl_query_scratchpad_md) ||
           what == dnnl_query_exec_arg_md;
}

static dnnl_status_t give_parameter(const parameter *found, void *result) {
    if (!found) return dnnl_unimplemented;
    if (found->bytes == sizeof found->value)
        *(const void **)result = found->value;
    else
        memcpy(result, found->value, found->bytes);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_desc_query(const primitive_desc *pd, dnnl_query_t what, int index,
                                        void *result) {
    NEED(pd && result);
    const void **pointer = result;
    const bool has_blob = pd->engine->kind == dnnl_gpu;
    switch (what) {
    case dnnl_query_engine:
    case dnnl_query_scratchpad_engine: *pointer = pd->engine; break;
    case dnnl_query_reorder_src_engine:
    case dnnl_query_reorder_dst_engine:
        if (pd->kind != dnnl_reorder) return dnnl_unimplemented;
        *pointer = what == dnnl_query_reorder_src_engine ? pd->src_engine : pd->dst_engine;
        break;
    case dnnl_query_primitive_kind: *(dnnl_primitive_kind_t *)result = pd->kind; break;
    case dnnl_query_prop_kind:
        if (!pd->propagation) return dnnl_unimplemented;
        *(dnnl_prop_kind_t *)result = pd->propagation;
        break;
    case dnnl_query_num_of_inputs_s32: *(int *)result = count_of(pd, READ); break;
    case dnnl_query_num_of_outputs_s32: *(int *)result = count_of(pd, WRITTEN); break;
    case dnnl_query_memory_consumption_s64: *(dnnl_dim_t *)result = 0; break; // streams hold it
    case dnnl_query_impl_info_str: *pointer = pd->engine->implementation; break;
    case dnnl_query_cache_blob_id: *pointer = has_blob ? pd->key : NULL; break;
    case dnnl_query_cache_blob_id_size_s64:
        *(dnnl_dim_t *)result = has_blob ? (dnnl_dim_t)pd->key_bytes : 0;
        break;
    default:
        if (!asks_for_desc(what)) return give_parameter(pd_parameter_of(pd, what), result);
        if (what == dnnl_query_workspace_md || what == dnnl_query_scratchpad_md)
            REQUIRE(index == 0, "there is no workspace or scratchpad %d", index);
        *pointer = desc_at(pd, what, index);
    }
    return dnnl_success;
}

const memory_desc *dnnl_primitive_desc_query_md(const primitive_desc *pd, dnnl_query_t what,
                                                int index) {
    const memory_desc *desc = NULL;
    if (asks_for_desc(what)) dnnl_primitive_desc_query(pd, what, index, &desc);
    return desc;
}

int dnnl_primitive_desc_query_s32(const primitive_desc *pd, dnnl_query_t what, int index) {
    int count = 0;
    if (what == dnnl_query_num_of_inputs_s32 || what == dnnl_query_num_of_outputs_s32)
        dnnl_primitive_desc_query(pd, what, index, &count);
    return count;
}

dnnl_status_t dnnl_primitive_desc_get_attr(const primitive_desc *pd, const attributes **attr) {
    NEED(pd && attr);
    *attr = &pd->attr;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_desc_clone(primitive_desc **result, const primitive_desc *pd) {
    NEED(result && pd);
    *result = pd_retain(pd);
    return dnnl_success;
}

// Brazen chooses among its implementations when the primitive is made.
dnnl_status_t dnnl_primitive_desc_next_impl(primitive_desc *pd) {
    NEED(pd);
    return dnnl_last_impl_reached;
}

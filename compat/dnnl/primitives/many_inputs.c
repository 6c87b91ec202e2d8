// Concat and sum. One of Brazen's takes BRZ_MAX_INPUTS, so more make a chain of descriptors.
#include "pd.h"

typedef struct gathering {
    dnnl_engine_t engine;
    const attributes *attr;
    int count;
    const memory_desc *const *srcs;
    const float *factors; // a sum's
    int axis;             // a concat's
    memory_desc dst;
    bool was_open;
} gathering;

static dnnl_status_t check_inputs(const gathering *g, const memory_desc *dst) {
    NEED(g->srcs);
    REQUIRE(g->count > 0, "there are %d inputs; the least is 1", g->count);
    for (int i = 0; i < g->count; i++) {
        TRY(check_laid_out(g->srcs[i], "an input"));
        if (desc_has_run_time(g->srcs[i])) return UNIMPLEMENTED("input %d has run-time dims", i);
        REQUIRE(g->srcs[i]->ndims && g->srcs[i]->ndims == g->srcs[0]->ndims,
                "input %d has another rank than the first, or none", i);
    }
    if (dst && desc_has_run_time(dst)) return UNIMPLEMENTED("dst has run-time dims");
    return dnnl_success;
}

// It follows the first input with blocks, if those can be kept, and else the first with elements.
static dnnl_status_t choose_dst(gathering *g, const memory_desc *given, const dnnl_dim_t *dims) {
    const memory_desc *model = g->srcs[0];
    g->dst = desc_open(model->ndims, dims, model->type);
    if (given) TRY(check_same_dims(given, &g->dst));
    if (given) g->dst = *given;
    g->was_open = desc_is_open(&g->dst);
    for (int i = 1; i < g->count; i++)
        if (!dnnl_memory_desc_get_size(model) || (!model->block_count && g->srcs[i]->block_count))
            model = g->srcs[i];
    memory_desc kept = *model;
    for (int i = 0; i + 1 < g->count && !g->factors; i++)
        if (g->srcs[i]->dims[g->axis] % desc_block(model, g->axis)) kept.block_count = 0;
    desc_follow(&g->dst, &kept);
    return dnnl_success;
}

// Every part lists all inputs, so that the attributes find theirs, but takes only its own.
static dnnl_status_t create_part(const gathering *g, int first, primitive_desc *rest,
                                 primitive_desc **result) {
    primitive_desc *pd;
    const dnnl_status_t status =
        pd_begin(&pd, g->engine, g->factors ? dnnl_sum : dnnl_concat, 0, g->attr);
    if (status) {
        dnnl_primitive_desc_destroy(rest);
        return status;
    }
    pd->rest = rest;
    uint32_t taken = 0;
    dnnl_dims_t dims, offsets = {0};
    memcpy(dims, g->dst.dims, sizeof dims);
    dims[g->axis] = 0;
    for (int i = 0; i < g->count; i++) {
        const bool is_ours = i >= first && i < first + BRZ_MAX_INPUTS;
        const role as = {DNNL_ARG_MULTIPLE_SRC + i, is_ours ? BRZ_SRC_AT(taken) : 0, "src",
                         dnnl_query_src_md, i};
        const argument *a = pd_add(pd, as, READ, g->srcs[i]);
        if (i < first) offsets[g->axis] += g->srcs[i]->dims[g->axis];
        if (!is_ours) continue;
        dims[g->axis] += g->srcs[i]->dims[g->axis];
        if (g->factors) pd->factors[taken] = g->factors[i];
        pd->inputs[taken++] = tensor_of(a);
    }

    memory_desc part = g->dst;
    if (!g->factors && g->count > BRZ_MAX_INPUTS)
        pd_fail(pd, desc_view(&g->dst, dims, offsets, &part));
    argument *dst = pd_add(pd, role_of(DNNL_ARG_DST), WRITTEN, &part);
    if (dst && !first) dst->desc = g->dst; // the first part answers the queries
    if (dst) dst->was_open = g->was_open;
    if (g->factors) {
        if (first) pd_step(pd, brz_sum(1));
        brz_sum_desc *desc = BRZ_SUM(.srcs = pd->inputs, .src_count = taken, .factors = pd->factors,
                                     .dst = tensor_of(dst));
        return pd_finish(pd, desc, &desc->post_ops, 0, result);
    }
    pd_parameter(pd, dnnl_query_undef, &g->axis, sizeof g->axis); // for the key and the log
    return pd_finish(
        pd,
        BRZ_CONCAT(.srcs = pd->inputs, .src_count = taken, .axis = g->axis, .dst = tensor_of(dst)),
        NULL, TAKES_SCALES, result);
}

static dnnl_status_t create(const gathering *g, primitive_desc **result) {
    NEED(result);
    primitive_desc *chain = NULL;
    for (int part = (g->count - 1) / BRZ_MAX_INPUTS; part >= 0; part--)
        TRY(create_part(g, part * BRZ_MAX_INPUTS, chain, &chain));
    *result = chain;
    return dnnl_success;
}

dnnl_status_t dnnl_concat_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                                const memory_desc *dst, int count, int axis,
                                                const memory_desc *const *srcs,
                                                const attributes *attr) {
    gathering g = {engine, attr, count, srcs, .axis = axis};
    TRY(check_inputs(&g, dst));
    REQUIRE(axis >= 0 && axis < srcs[0]->ndims, "the inputs have no dim %d", axis);
    dnnl_dims_t dims;
    memcpy(dims, srcs[0]->dims, sizeof dims);
    for (int i = 1; i < count; i++) {
        REQUIRE(srcs[i]->type == srcs[0]->type, "input %d has another type than the first", i);
        dims[axis] += srcs[i]->dims[axis];
    }
    TRY(choose_dst(&g, dst, dims));
    return create(&g, result);
}

dnnl_status_t dnnl_sum_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                             const memory_desc *dst, int count,
                                             const float *factors, const memory_desc *const *srcs,
                                             const attributes *attr) {
    NEED(factors);
    gathering g = {engine, attr, count, srcs, .factors = factors};
    TRY(check_inputs(&g, dst));
    TRY(choose_dst(&g, dst, srcs[0]->dims));
    return create(&g, result);
}

#include "primitives/rnn.h"

// An RNN's data and weights are quantised by a reorder, with the RNN's own attributes.
static void add_rnn_steps(primitive_desc *pd, const memory_desc *src, const memory_desc *dst) {
    const attributes *attr = &pd->attr;
    if (src->type != dnnl_f32 || (dst->type != dnnl_u8 && dst->type != dnnl_s8)) return;
    const rnn_scales *scales = dst->ndims == 5 ? &attr->rnn_weights : &attr->rnn_projection;
    if (dst->type == dnnl_s8 && dst->ndims >= 4 && scales->count)
        pd_step(pd, brz_mul(rnn_add_scales(pd, pd_next_slot(pd), scales, dst, false)));
    else if (attr->rnn_data_scale != 1 || attr->rnn_data_shift != 0)
        pd_step(pd, brz_linear(attr->rnn_data_scale, attr->rnn_data_shift));
}

static dnnl_status_t check_zero_points(const attributes *attr, const memory_desc *src,
                                       const memory_desc *dst) {
    for (int i = 0; attr && i < attr->quantisation_count; i++) {
        const int owner = attr->quantisations[i].id ^ DNNL_ARG_ATTR_ZERO_POINTS;
        if (owner != DNNL_ARG_SRC && owner != DNNL_ARG_DST) continue;
        const dnnl_data_type_t type = (owner == DNNL_ARG_SRC ? src : dst)->type;
        REQUIRE(type_is_integer(type), "%s has no zero point", dnnl_dt2str(type));
    }
    return dnnl_success;
}

dnnl_status_t dnnl_reorder_primitive_desc_create(primitive_desc **result, const memory_desc *src,
                                                 dnnl_engine_t src_engine, const memory_desc *dst,
                                                 dnnl_engine_t dst_engine, const attributes *attr) {
    NEED(src_engine && dst_engine);
    TRY(check_same_dims(src, dst));
    TRY(check_laid_out(src, "src"));
    TRY(check_laid_out(dst, "dst"));
    TRY(check_zero_points(attr, src, dst));
    primitive_desc *pd;
    TRY(pd_begin(
        &pd, dst_engine->kind == dnnl_gpu && src_engine->kind == dnnl_cpu ? dst_engine : src_engine,
        dnnl_reorder, dnnl_prop_kind_undef, attr));
    pd->src_engine = engine_retain(src_engine);
    pd->dst_engine = engine_retain(dst_engine);
    brz_reorder_desc *desc = BRZ_REORDER(.src = pd_input(pd, DNNL_ARG_SRC, src));
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    add_rnn_steps(pd, src, dst);
    return pd_finish(pd, desc, &desc->post_ops,
                     TAKES_PLAIN_POST_OPS | TAKES_QUANTISATION | TAKES_RNN_SCALES, result);
}

#include "primitives/window.h"

static dnnl_status_t begin(primitive_desc **pd, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
                           dnnl_alg_kind_t algorithm, const memory_desc *src,
                           const memory_desc *dst, window w, const attributes *attr,
                           brz_pooling_desc *desc) {
    NEED(src && dst);
    desc->algorithm = algorithm == dnnl_pooling_avg_exclude_padding   ? BRZ_POOL_AVERAGE
                      : algorithm == dnnl_pooling_avg_include_padding ? BRZ_POOL_AVERAGE_PADDED
                                                                      : BRZ_POOL_MAX;
    REQUIRE(desc->algorithm || algorithm == dnnl_pooling_max, "%s is not a pooling",
            dnnl_alg_kind2str(algorithm));
    TRY(window_convert(w, src, dst, &desc->window));
    for (int i = 0; i < src->ndims - 2 && desc->algorithm == BRZ_POOL_AVERAGE; i++) {
        const dnnl_dim_t extent = (w.kernel[i] - 1) * desc->window.dilations[i] + 1;
        REQUIRE(w.before[i] < extent && (!w.after || w.after[i] < extent) &&
                    desc->window.dilations[i] <= src->dims[2 + i],
                "a window along dim %d may hold padding alone", 2 + i);
    }
    TRY(pd_begin(pd, engine, dnnl_pooling, propagation, attr));
    PD_PARAMETER(*pd, dnnl_query_alg_kind, algorithm);
    window_add_parameters(*pd, w, src->ndims - 2);
    return dnnl_success;
}

dnnl_status_t dnnl_pooling_forward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const memory_desc *src, const memory_desc *dst,
    const dnnl_dims_t strides, const dnnl_dims_t kernel, const dnnl_dims_t dilations,
    const dnnl_dims_t before, const dnnl_dims_t after, const attributes *attr) {
    TRY(check_forward(propagation));
    TRY(check_laid_out(src, "src"));
    primitive_desc *pd;
    brz_pooling_desc *desc = BRZ_POOLING(.src = NULL);
    TRY(begin(&pd, engine, propagation, algorithm, src, dst,
              (window){kernel, strides, dilations, before, after}, attr, desc));
    pd->model = src;
    desc->src = pd_input(pd, DNNL_ARG_SRC, src);
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    if (algorithm == dnnl_pooling_max && propagation == dnnl_forward_training) {
        double taps = 1;
        for (int i = 0; i < src->ndims - 2; i++) taps *= (double)kernel[i];
        memory_desc winners = desc_open(dst->ndims, dst->dims, taps < 256 ? dnnl_u8 : dnnl_s32);
        desc_follow(&winners, pd_desc(pd, DNNL_ARG_DST));
        desc->workspace = pd_output(pd, DNNL_ARG_WORKSPACE, &winners);
    }
    return pd_finish(pd, desc, &desc->post_ops, TAKES_POST_OPS, result);
}

dnnl_status_t dnnl_pooling_backward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const memory_desc *diff_src, const memory_desc *diff_dst, const dnnl_dims_t strides,
    const dnnl_dims_t kernel, const dnnl_dims_t dilations, const dnnl_dims_t before,
    const dnnl_dims_t after, const primitive_desc *hint, const attributes *attr) {
    TRY(check_hint(hint, dnnl_pooling));
    primitive_desc *pd;
    brz_pooling_desc *desc = BRZ_POOLING(.src = NULL);
    TRY(begin(&pd, engine, dnnl_backward_data, algorithm, diff_src, diff_dst,
              (window){kernel, strides, dilations, before, after}, attr, desc));
    pd->model = desc_is_open(diff_dst) ? pd_desc(hint, DNNL_ARG_DST) : diff_dst;
    desc->diff_src = pd_output(pd, DNNL_ARG_DIFF_SRC, diff_src);
    desc->diff_dst = pd_input(pd, DNNL_ARG_DIFF_DST, diff_dst);
    if (algorithm == dnnl_pooling_max) {
        desc->workspace = pd_input(pd, DNNL_ARG_WORKSPACE, pd_desc(hint, DNNL_ARG_WORKSPACE));
        if (!desc->workspace) pd_fail(pd, UNIMPLEMENTED("the hint must be of forward_training"));
    }
    return pd_finish(pd, desc, NULL, 0, result);
}

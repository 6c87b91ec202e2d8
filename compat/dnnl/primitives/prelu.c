#include "pd.h"

static dnnl_status_t begin(primitive_desc **pd, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
                           const memory_desc *src, const memory_desc *weights,
                           const attributes *attr, brz_prelu_desc *desc) {
    NEED(weights);
    REQUIRE(weights->ndims == src->ndims, "weights have %d dims, but src has %d", weights->ndims,
            src->ndims);
    TRY(pd_begin(pd, engine, dnnl_prelu, propagation, attr));
    (*pd)->model = src;
    desc->src = pd_input(*pd, DNNL_ARG_SRC, src);
    desc->weights = pd_input(*pd, DNNL_ARG_WEIGHTS, weights);
    return dnnl_success;
}

dnnl_status_t
dnnl_prelu_forward_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                         dnnl_prop_kind_t propagation, const memory_desc *src,
                                         const memory_desc *weights, const memory_desc *dst,
                                         const attributes *attr) {
    TRY(check_forward(propagation));
    TRY(check_same_dims(src, dst));
    TRY(check_laid_out(src, "src"));
    primitive_desc *pd;
    brz_prelu_desc *desc = BRZ_PRELU(.src = NULL);
    TRY(begin(&pd, engine, propagation, src, weights, attr, desc));
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    return pd_finish(pd, desc, NULL, 0, result);
}

dnnl_status_t dnnl_prelu_backward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, const memory_desc *src,
    const memory_desc *weights, const memory_desc *diff_src, const memory_desc *diff_weights,
    const memory_desc *diff_dst, const primitive_desc *hint, const attributes *attr) {
    TRY(check_same_dims(src, diff_src));
    TRY(check_same_dims(src, diff_dst));
    TRY(check_same_dims(weights, diff_weights));
    TRY(check_hint(hint, dnnl_prelu));
    primitive_desc *pd;
    brz_prelu_desc *desc = BRZ_PRELU(.src = NULL);
    TRY(begin(&pd, engine, dnnl_backward, src, weights, attr, desc));
    desc->diff_dst = pd_input(pd, DNNL_ARG_DIFF_DST, diff_dst);
    desc->diff_src = pd_output(pd, DNNL_ARG_DIFF_SRC, diff_src);
    desc->diff_weights = pd_output(pd, DNNL_ARG_DIFF_WEIGHTS, diff_weights);
    return pd_finish(pd, desc, NULL, 0, result);
}

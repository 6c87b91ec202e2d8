#include "pd.h"

enum { INF_AS_ZERO = 4098 }; // accepted by oneDNN, though absent from its enum

static dnnl_status_t begin(primitive_desc **pd, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
                           dnnl_alg_kind_t algorithm, const memory_desc *data, int axis,
                           const attributes *attr, brz_softmax_desc *desc) {
    desc->algorithm = algorithm == dnnl_softmax_log   ? BRZ_SOFTMAX_LOG
                      : (int)algorithm == INF_AS_ZERO ? BRZ_SOFTMAX_INF_AS_ZERO
                                                      : BRZ_SOFTMAX_PLAIN;
    REQUIRE(desc->algorithm || algorithm == dnnl_softmax_accurate, "%s is not a softmax",
            dnnl_alg_kind2str(algorithm));
    REQUIRE(axis >= 0 && axis < data->ndims, "the tensors have no dim %d", axis);
    TRY(pd_begin(pd, engine, dnnl_softmax, propagation, attr));
    PD_PARAMETER(*pd, dnnl_query_alg_kind, algorithm);
    PD_PARAMETER(*pd, dnnl_query_axis_s32, axis);
    (*pd)->model = data;
    return dnnl_success;
}

dnnl_status_t
dnnl_softmax_forward_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                           dnnl_prop_kind_t propagation, dnnl_alg_kind_t algorithm,
                                           const memory_desc *src, const memory_desc *dst, int axis,
                                           const attributes *attr) {
    TRY(check_forward(propagation));
    TRY(check_same_dims(src, dst));
    TRY(check_laid_out(src, "src"));
    primitive_desc *pd;
    brz_softmax_desc *desc = BRZ_SOFTMAX(.axis = axis);
    TRY(begin(&pd, engine, propagation, algorithm, src, axis, attr, desc));
    desc->src = pd_input(pd, DNNL_ARG_SRC, src);
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    return pd_finish(pd, desc, &desc->post_ops,
                     TAKES_POST_OPS | TAKES_SCALES | SCALES_RESULT | TAKES_DROPOUT, result);
}

dnnl_status_t dnnl_softmax_backward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const memory_desc *diff_src, const memory_desc *diff_dst, const memory_desc *dst, int axis,
    const primitive_desc *hint, const attributes *attr) {
    TRY(check_same_dims(dst, diff_dst));
    TRY(check_same_dims(dst, diff_src));
    TRY(check_laid_out(dst, "dst"));
    TRY(check_hint(hint, dnnl_softmax));
    primitive_desc *pd;
    brz_softmax_desc *desc = BRZ_SOFTMAX(.axis = axis);
    TRY(begin(&pd, engine, dnnl_backward_data, algorithm, dst, axis, attr, desc));
    desc->dst = pd_input(pd, DNNL_ARG_DST, dst);
    desc->diff_dst = pd_input(pd, DNNL_ARG_DIFF_DST, diff_dst);
    pd->model = pd_desc(pd, DNNL_ARG_DIFF_DST);
    desc->diff_src = pd_output(pd, DNNL_ARG_DIFF_SRC, diff_src);
    return pd_finish(pd, desc, NULL, 0, result);
}

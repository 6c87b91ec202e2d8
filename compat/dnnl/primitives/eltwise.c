#include "pd.h"

static dnnl_status_t begin(primitive_desc **pd, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
                           dnnl_alg_kind_t algorithm, const memory_desc *data, float alpha,
                           float beta, const attributes *attr) {
    TRY(eltwise_check(algorithm, alpha, beta));
    REQUIRE(algorithm != dnnl_eltwise_round || (data->type == dnnl_f32 && is_forward(propagation)),
            "round takes f32 alone, and has no backward pass");
    REQUIRE(!type_is_integer(data->type) || algorithm == dnnl_eltwise_relu ||
                algorithm == dnnl_eltwise_linear || algorithm == dnnl_eltwise_clip ||
                eltwise_reads_dst(algorithm),
            "%s does not take integers", dnnl_alg_kind2str(algorithm));
    TRY(pd_begin(pd, engine, dnnl_eltwise, propagation, attr));
    PD_PARAMETER(*pd, dnnl_query_alg_kind, algorithm);
    PD_PARAMETER(*pd, dnnl_query_alpha_f32, alpha);
    PD_PARAMETER(*pd, dnnl_query_beta_f32, beta);
    (*pd)->model = data;
    return dnnl_success;
}

dnnl_status_t
dnnl_eltwise_forward_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                           dnnl_prop_kind_t propagation, dnnl_alg_kind_t algorithm,
                                           const memory_desc *src, const memory_desc *dst,
                                           float alpha, float beta, const attributes *attr) {
    TRY(check_forward(propagation));
    TRY(check_same_dims(src, dst));
    TRY(check_laid_out(src, "src"));
    primitive_desc *pd;
    TRY(begin(&pd, engine, propagation, algorithm, src, alpha, beta, attr));
    brz_eltwise_desc *desc =
        BRZ_ELTWISE(.algorithm = eltwise_to_brazen(algorithm), .alpha = alpha, .beta = beta);
    desc->src = pd_input(pd, DNNL_ARG_SRC, src);
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    return pd_finish(pd, desc, &desc->post_ops, TAKES_POST_OPS | TAKES_DROPOUT, result);
}

dnnl_status_t dnnl_eltwise_backward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const memory_desc *diff_src, const memory_desc *diff_dst, const memory_desc *data, float alpha,
    float beta, const primitive_desc *hint, const attributes *attr) {
    TRY(check_same_dims(data, diff_dst));
    TRY(check_same_dims(data, diff_src));
    TRY(check_hint(hint, dnnl_eltwise));
    primitive_desc *pd;
    TRY(begin(&pd, engine, dnnl_backward_data, algorithm, data, alpha, beta, attr));
    brz_eltwise_desc *desc =
        BRZ_ELTWISE(.algorithm = eltwise_to_brazen(algorithm), .alpha = alpha, .beta = beta);
    if (eltwise_reads_dst(algorithm))
        desc->dst = pd_input(pd, DNNL_ARG_DST, data);
    else
        desc->src = pd_input(pd, DNNL_ARG_SRC, data);
    desc->diff_dst = pd_input(pd, DNNL_ARG_DIFF_DST, diff_dst);
    desc->diff_src = pd_output(pd, DNNL_ARG_DIFF_SRC, diff_src);
    return pd_finish(pd, desc, NULL, 0, result);
}

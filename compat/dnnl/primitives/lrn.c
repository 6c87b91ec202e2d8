// Local response normalisation. It has no workspace, which oneDNN leaves to each implementation.
#include "pd.h"

static dnnl_status_t begin(primitive_desc **pd, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
                           dnnl_alg_kind_t algorithm, const memory_desc *src, dnnl_dim_t size,
                           const attributes *attr, brz_lrn_desc *desc) {
    REQUIRE(algorithm == dnnl_lrn_across_channels || algorithm == dnnl_lrn_within_channel,
            "%s is not an LRN", dnnl_alg_kind2str(algorithm));
    REQUIRE(size > 0 && size <= UINT32_MAX, "local_size is %" PRId64, size);
    desc->algorithm = algorithm == dnnl_lrn_within_channel ? BRZ_LRN_WITHIN_CHANNEL : 0;
    desc->local_size = (uint32_t)size;
    TRY(pd_begin(pd, engine, dnnl_lrn, propagation, attr));
    PD_PARAMETER(*pd, dnnl_query_alg_kind, algorithm);
    PD_PARAMETER(*pd, dnnl_query_local_size_s64, size);
    PD_PARAMETER(*pd, dnnl_query_alpha_f32, desc->alpha);
    PD_PARAMETER(*pd, dnnl_query_beta_f32, desc->beta);
    PD_PARAMETER(*pd, dnnl_query_k_f32, desc->k);
    (*pd)->model = src;
    desc->src = pd_input(*pd, DNNL_ARG_SRC, src);
    return dnnl_success;
}

dnnl_status_t dnnl_lrn_forward_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                                     dnnl_prop_kind_t propagation,
                                                     dnnl_alg_kind_t algorithm,
                                                     const memory_desc *src, const memory_desc *dst,
                                                     dnnl_dim_t size, float alpha, float beta,
                                                     float k, const attributes *attr) {
    TRY(check_forward(propagation));
    TRY(check_same_dims(src, dst));
    TRY(check_laid_out(src, "src"));
    primitive_desc *pd;
    brz_lrn_desc *desc = BRZ_LRN(.alpha = alpha, .beta = beta, .k = k);
    TRY(begin(&pd, engine, propagation, algorithm, src, size, attr, desc));
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    return pd_finish(pd, desc, NULL, 0, result);
}

dnnl_status_t
dnnl_lrn_backward_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                        dnnl_alg_kind_t algorithm, const memory_desc *diff_src,
                                        const memory_desc *diff_dst, const memory_desc *src,
                                        dnnl_dim_t size, float alpha, float beta, float k,
                                        const primitive_desc *hint, const attributes *attr) {
    TRY(check_same_dims(src, diff_src));
    TRY(check_same_dims(src, diff_dst));
    TRY(check_hint(hint, dnnl_lrn));
    primitive_desc *pd;
    brz_lrn_desc *desc = BRZ_LRN(.alpha = alpha, .beta = beta, .k = k);
    TRY(begin(&pd, engine, dnnl_backward_data, algorithm, src, size, attr, desc));
    desc->diff_dst = pd_input(pd, DNNL_ARG_DIFF_DST, diff_dst);
    desc->diff_src = pd_output(pd, DNNL_ARG_DIFF_SRC, diff_src);
    return pd_finish(pd, desc, NULL, 0, result);
}

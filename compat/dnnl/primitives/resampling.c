#include "pd.h"

static dnnl_status_t begin(primitive_desc **pd, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
                           dnnl_alg_kind_t algorithm, const memory_desc *src,
                           const memory_desc *dst, const attributes *attr,
                           brz_resampling_desc *desc) {
    REQUIRE(algorithm == dnnl_resampling_nearest || algorithm == dnnl_resampling_linear,
            "%s is not a resampling", dnnl_alg_kind2str(algorithm));
    REQUIRE(src->ndims >= 3 && src->ndims <= 5 && dst->ndims == src->ndims,
            "src and dst must both have 3, 4 or 5 dims, not %d and %d", src->ndims, dst->ndims);
    desc->algorithm = algorithm == dnnl_resampling_linear ? BRZ_RESAMPLE_LINEAR : 0;
    TRY(pd_begin(pd, engine, dnnl_resampling, propagation, attr));
    float factors[2 * DNNL_MAX_NDIMS] = {0}; // of the size of dims, as a parameter that is an array
    for (int d = 2; d < src->ndims; d++)
        factors[d - 2] = (float)((double)dst->dims[d] / (double)src->dims[d]);
    PD_PARAMETER(*pd, dnnl_query_alg_kind, algorithm);
    PD_PARAMETER(*pd, dnnl_query_factors, factors);
    return dnnl_success;
}

dnnl_status_t dnnl_resampling_forward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const float *factors, const memory_desc *src, const memory_desc *dst,
    const attributes *attr) {
    NEED(src && (dst || factors));
    TRY(check_forward(propagation));
    TRY(check_laid_out(src, "src"));
    memory_desc scaled;
    if (!dst) {
        dnnl_dims_t dims = {src->dims[0], src->dims[1]};
        for (int d = 2; d < src->ndims && d < 5; d++) {
            const float size = (float)src->dims[d] * factors[d - 2];
            REQUIRE(size >= 0 && size < 0x1p62f, "the factor of dim %d is %g", d, factors[d - 2]);
            dims[d] = (dnnl_dim_t)size;
        }
        scaled = desc_open(src->ndims, dims, src->type);
        dst = &scaled;
    }
    primitive_desc *pd;
    brz_resampling_desc *desc = BRZ_RESAMPLING(.src = NULL);
    TRY(begin(&pd, engine, propagation, algorithm, src, dst, attr, desc));
    pd->model = src;
    desc->src = pd_input(pd, DNNL_ARG_SRC, src);
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    return pd_finish(pd, desc, &desc->post_ops, TAKES_POST_OPS, result);
}

dnnl_status_t dnnl_resampling_backward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm, const float *factors,
    const memory_desc *diff_src, const memory_desc *diff_dst, const primitive_desc *hint,
    const attributes *attr) {
    (void)factors; // the dims decide
    NEED(diff_src && diff_dst);
    TRY(check_hint(hint, dnnl_resampling));
    primitive_desc *pd;
    brz_resampling_desc *desc = BRZ_RESAMPLING(.src = NULL);
    TRY(begin(&pd, engine, dnnl_backward_data, algorithm, diff_src, diff_dst, attr, desc));
    pd->model = desc_is_open(diff_dst) ? pd_desc(hint, DNNL_ARG_DST) : diff_dst;
    desc->diff_src = pd_output(pd, DNNL_ARG_DIFF_SRC, diff_src);
    desc->diff_dst = pd_input(pd, DNNL_ARG_DIFF_DST, diff_dst);
    return pd_finish(pd, desc, NULL, 0, result);
}

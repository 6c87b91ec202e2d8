#include "pd.h"

dnnl_status_t dnnl_reduction_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                                   dnnl_alg_kind_t algorithm,
                                                   const memory_desc *src, const memory_desc *dst,
                                                   float p, float epsilon, const attributes *attr) {
    // In the order of oneDNN's enum.
    static const brz_reduction_algorithm algorithms[] = {BRZ_REDUCE_MAX,
                                                         BRZ_REDUCE_MIN,
                                                         BRZ_REDUCE_SUM,
                                                         BRZ_REDUCE_MUL,
                                                         BRZ_REDUCE_MEAN,
                                                         BRZ_REDUCE_NORM_LP_MAX,
                                                         BRZ_REDUCE_NORM_LP_SUM,
                                                         BRZ_REDUCE_NORM_LP_POWER_P_MAX,
                                                         BRZ_REDUCE_NORM_LP_POWER_P_SUM};
    NEED(src && dst);
    TRY(check_laid_out(src, "src"));
    const unsigned place = algorithm - dnnl_reduction_max;
    REQUIRE(place < COUNT(algorithms), "%s is not a reduction", dnnl_alg_kind2str(algorithm));
    const bool is_norm = algorithm >= dnnl_reduction_norm_lp_max;
    REQUIRE(!is_norm || (p >= 1 && !type_is_integer(src->type)),
            "a norm needs floats and p >= 1, not %s and %g", dnnl_dt2str(src->type), p);
    REQUIRE(src->ndims == dst->ndims && !desc_same_dims(src, dst),
            "dst must have src's rank, and some dim reduced to 1");
    primitive_desc *pd;
    TRY(pd_begin(&pd, engine, dnnl_reduction, dnnl_prop_kind_undef, attr));
    PD_PARAMETER(pd, dnnl_query_alg_kind, algorithm);
    PD_PARAMETER(pd, dnnl_query_p_f32, p);
    PD_PARAMETER(pd, dnnl_query_epsilon_f32, epsilon);
    pd->model = src;
    brz_reduction_desc *desc = BRZ_REDUCTION(.algorithm = algorithms[place], .p = is_norm ? p : 0,
                                             .epsilon = is_norm ? epsilon : 0);
    desc->src = pd_input(pd, DNNL_ARG_SRC, src);
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    return pd_finish(pd, desc, &desc->post_ops, TAKES_POST_OPS, result);
}

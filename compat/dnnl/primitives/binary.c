#include "pd.h"

dnnl_status_t dnnl_binary_primitive_desc_create_v2(primitive_desc **result, dnnl_engine_t engine,
                                                   dnnl_alg_kind_t algorithm,
                                                   const memory_desc *src, const memory_desc *src1,
                                                   const memory_desc *condition,
                                                   const memory_desc *dst, const attributes *attr) {
    const bool selects = algorithm == dnnl_binary_select;
    NEED(src && src1 && dst && (condition || !selects));
    REQUIRE(binary_to_brazen(algorithm), "%s is not a binary algorithm",
            dnnl_alg_kind2str(algorithm));
    TRY(check_laid_out(src, "src0"));
    REQUIRE(src->ndims == dst->ndims && src1->ndims == dst->ndims, "the tensors' ranks differ");
    for (int d = 0; d < dst->ndims; d++)
        REQUIRE(src->dims[d] == dst->dims[d] || src1->dims[d] == dst->dims[d],
                "neither input has dst's dim %d", d);
    primitive_desc *pd;
    TRY(pd_begin(&pd, engine, dnnl_binary, dnnl_prop_kind_undef, attr));
    PD_PARAMETER(pd, dnnl_query_alg_kind, algorithm);
    pd->model = src;
    brz_binary_desc *desc = BRZ_BINARY(.algorithm = binary_to_brazen(algorithm));
    desc->src = pd_input(pd, DNNL_ARG_SRC, src);
    desc->src1 = pd_input(pd, DNNL_ARG_SRC_1, src1);
    if (selects) desc->condition = pd_input(pd, DNNL_ARG_SRC_2, condition);
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    return pd_finish(pd, desc, &desc->post_ops, TAKES_POST_OPS | TAKES_SCALES, result);
}

dnnl_status_t dnnl_binary_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                                dnnl_alg_kind_t algorithm, const memory_desc *src,
                                                const memory_desc *src1, const memory_desc *dst,
                                                const attributes *attr) {
    return dnnl_binary_primitive_desc_create_v2(result, engine, algorithm, src, src1, NULL, dst,
                                                attr);
}

#include "pd.h"

static const brz_tensor *add_indices(primitive_desc *pd, int id, const memory_desc *sparse,
                                     brz_slot slot) {
    const bool is_csr = sparse->encoding == dnnl_csr, are_rows = slot == BRZ_SPARSE_ROWS;
    const int handle = is_csr == are_rows ? 2 : 1;
    const dnnl_dim_t count = is_csr && are_rows ? sparse->dims[0] + 1 : sparse->entries;
    const memory_desc desc = desc_dense(1, &count, sparse->index_types[handle - 1]);
    argument *a = pd_add(pd, (role){id, slot, .name = "the indices"}, READ, &desc);
    if (!a) return NULL;
    a->handle = handle;
    a->is_hidden = true;
    return &a->tensor;
}

static dnnl_status_t finish_sparse(primitive_desc *pd, const brz_matmul_desc *dense, int id,
                                   primitive_desc **result) {
    const memory_desc *sparse = pd_desc(pd, id);
    brz_sparse_matmul_desc *desc =
        BRZ_SPARSE_MATMUL(.src = dense->src, .weights = dense->weights, .bias = dense->bias,
                          .dst = dense->dst,
                          .sparsity = (id == DNNL_ARG_SRC ? BRZ_CSR_SRC : BRZ_CSR_WEIGHTS) +
                                      (sparse->encoding == dnnl_coo));
    desc->rows = add_indices(pd, id, sparse, BRZ_SPARSE_ROWS);
    desc->columns = add_indices(pd, id, sparse, BRZ_SPARSE_COLUMNS);
    return pd_finish(pd, desc, &desc->post_ops, TAKES_POST_OPS, result);
}

// Brazen sees only a sparse matrix's values, and would broadcast dst and lower ranks.
static dnnl_status_t check_dims(const memory_desc *src, const memory_desc *weights,
                                const memory_desc *bias, const memory_desc *dst) {
    const int n = dst->ndims - 1, m = n - 1;
    REQUIRE(m >= 0 && src->ndims == dst->ndims && weights->ndims == dst->ndims &&
                (!desc_is_given(bias) || bias->ndims == dst->ndims),
            "all tensors must have one rank, of at least 2");
    REQUIRE(src->dims[m] == dst->dims[m] && weights->dims[n] == dst->dims[n] &&
                src->dims[n] == weights->dims[m],
            "src, weights and dst are not M x K, K x N and M x N");
    for (int d = 0; d < m; d++)
        REQUIRE(src->dims[d] == dst->dims[d] || weights->dims[d] == dst->dims[d],
                "neither input has dst's dim %d", d);
    return dnnl_success;
}

dnnl_status_t dnnl_matmul_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                                const memory_desc *src, const memory_desc *weights,
                                                const memory_desc *bias, const memory_desc *dst,
                                                const attributes *attr) {
    NEED(src && weights && dst);
    TRY(check_dims(src, weights, bias, dst));
    if (src->encoding == dnnl_packed || dst->encoding || (src->encoding && weights->encoding) ||
        (bias && bias->encoding))
        return UNIMPLEMENTED("only one input can be sparse, and only weights packed");
    primitive_desc *pd;
    TRY(pd_begin(&pd, engine, dnnl_matmul, dnnl_prop_kind_undef, attr));
    brz_matmul_desc *desc = BRZ_MATMUL(.math = attr_math(&pd->attr));
    desc->src = pd_input(pd, DNNL_ARG_SRC, src);
    desc->weights = pd_input(pd, DNNL_ARG_WEIGHTS, weights);
    desc->bias = pd_input(pd, DNNL_ARG_BIAS, bias);
    desc->dst = pd_output(pd, DNNL_ARG_DST, dst);
    if (src->encoding) return finish_sparse(pd, desc, DNNL_ARG_SRC, result);
    if (weights->encoding && weights->encoding != dnnl_packed)
        return finish_sparse(pd, desc, DNNL_ARG_WEIGHTS, result);
    return pd_finish(pd, desc, &desc->post_ops,
                     TAKES_POST_OPS | TAKES_QUANTISATION | TAKES_DROPOUT | TAKES_ROUNDING, result);
}

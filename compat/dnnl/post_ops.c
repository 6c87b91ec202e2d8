// Post-op chains, and the algorithms that their steps share with primitives.
#include "attr.h"

brz_algorithm eltwise_to_brazen(dnnl_alg_kind_t algorithm) {
    // Each in the order of oneDNN's enum.
    static const brz_algorithm from_src[] = {
        BRZ_RELU,   BRZ_TANH,      BRZ_ELU,         BRZ_SQUARE,   BRZ_ABS, BRZ_SQRT,
        BRZ_LINEAR, BRZ_SOFT_RELU, BRZ_HARDSIGMOID, BRZ_LOGISTIC, BRZ_EXP, BRZ_GELU_TANH,
        BRZ_SWISH,  BRZ_LOG,       BRZ_CLIP,        BRZ_CLIP_V2,  BRZ_POW, BRZ_GELU_ERF,
        BRZ_ROUND,  BRZ_MISH,      BRZ_HARDSWISH};
    static const brz_algorithm from_dst[] = {BRZ_RELU,     BRZ_TANH, BRZ_ELU,    BRZ_SQRT,
                                             BRZ_LOGISTIC, BRZ_EXP,  BRZ_CLIP_V2};
    const unsigned plain = algorithm - dnnl_eltwise_relu;
    const unsigned other = algorithm - dnnl_eltwise_relu_use_dst_for_bwd;
    return plain < COUNT(from_src)   ? from_src[plain]
           : other < COUNT(from_dst) ? from_dst[other]
                                     : 0;
}

brz_algorithm binary_to_brazen(dnnl_alg_kind_t algorithm) {
    static const brz_algorithm algorithms[] = {BRZ_ADD, BRZ_MUL, BRZ_MAX,   BRZ_MIN, BRZ_DIV,
                                               BRZ_SUB, BRZ_GE,  BRZ_GT,    BRZ_LE,  BRZ_LT,
                                               BRZ_EQ,  BRZ_NE,  BRZ_SELECT};
    const unsigned place = algorithm - dnnl_binary_add;
    return place < COUNT(algorithms) ? algorithms[place] : 0;
}

dnnl_status_t eltwise_check(dnnl_alg_kind_t algorithm, float alpha, float beta) {
    const brz_algorithm ours = eltwise_to_brazen(algorithm);
    REQUIRE(ours, "%s is not an eltwise algorithm", dnnl_alg_kind2str(algorithm));
    REQUIRE((ours != BRZ_CLIP && ours != BRZ_CLIP_V2) || beta >= alpha,
            "a clip's upper bound, %g, is below its lower one, %g", beta, alpha);
    REQUIRE(!eltwise_reads_dst(algorithm) || (ours != BRZ_RELU && ours != BRZ_ELU) || alpha >= 0,
            "%s needs alpha >= 0, not %g", dnnl_alg_kind2str(algorithm), alpha);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_clone(dnnl_post_ops_t *result, const_dnnl_post_ops_t model) {
    NEED(result && model);
    dnnl_post_ops_t ops = duplicate(model, sizeof *model);
    if (ops) ops->at = duplicate(model->at, model->count * sizeof *model->at);
    if (!ops || !ops->at) {
        free(ops);
        return dnnl_out_of_memory;
    }
    *result = ops;
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_create(dnnl_post_ops_t *result) {
    return dnnl_post_ops_clone(result, &(struct dnnl_post_ops){0});
}

dnnl_status_t dnnl_post_ops_destroy(dnnl_post_ops_t ops) {
    if (ops) free(ops->at);
    free(ops);
    return dnnl_success;
}

int dnnl_post_ops_len(const_dnnl_post_ops_t ops) { return ops ? ops->count : 0; }

dnnl_primitive_kind_t dnnl_post_ops_get_kind(const_dnnl_post_ops_t ops, int index) {
    return ops && index >= 0 && index < ops->count ? ops->at[index].kind : dnnl_undefined_primitive;
}

static dnnl_status_t check_room(const_dnnl_post_ops_t ops) {
    NEED(ops);
    if (ops->count < BRZ_MAX_POST_OPS) return dnnl_success;
    return REFUSE(dnnl_out_of_memory, "a chain has at most %d post-ops", BRZ_MAX_POST_OPS);
}

static dnnl_status_t append(dnnl_post_ops_t ops, const post_op *op) {
    TRY(check_room(ops));
    post_op *grown = realloc(ops->at, (ops->count + 1) * sizeof *op);
    if (!grown) return dnnl_out_of_memory;
    ops->at = grown;
    ops->at[ops->count++] = *op;
    return dnnl_success;
}

static dnnl_status_t expect(const_dnnl_post_ops_t ops, int index, dnnl_primitive_kind_t kind) {
    NEED(ops);
    REQUIRE(dnnl_post_ops_get_kind(ops, index) == kind, "post-op %d is not of kind %s", index,
            dnnl_prim_kind2str(kind));
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_append_sum(dnnl_post_ops_t ops, float scale, int32_t zero_point,
                                       dnnl_data_type_t type) {
    return append(ops,
                  &(post_op){dnnl_sum, .alpha = scale, .zero_point = zero_point, .types = {type}});
}

dnnl_status_t dnnl_post_ops_get_params_sum(const_dnnl_post_ops_t ops, int index, float *scale,
                                           int32_t *zero_point, dnnl_data_type_t *type) {
    TRY(expect(ops, index, dnnl_sum));
    GIVE(scale, ops->at[index].alpha);
    GIVE(zero_point, ops->at[index].zero_point);
    GIVE(type, ops->at[index].types[0]);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_append_eltwise(dnnl_post_ops_t ops, dnnl_alg_kind_t algorithm,
                                           float alpha, float beta) {
    TRY(check_room(ops));
    TRY(eltwise_check(algorithm, alpha, beta));
    return append(ops, &(post_op){dnnl_eltwise, algorithm, .alpha = alpha, .beta = beta});
}

dnnl_status_t dnnl_post_ops_get_params_eltwise(const_dnnl_post_ops_t ops, int index,
                                               dnnl_alg_kind_t *algorithm, float *alpha,
                                               float *beta) {
    TRY(expect(ops, index, dnnl_eltwise));
    GIVE(algorithm, ops->at[index].algorithm);
    GIVE(alpha, ops->at[index].alpha);
    GIVE(beta, ops->at[index].beta);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_append_dw(dnnl_post_ops_t ops, dnnl_data_type_t weights,
                                      dnnl_data_type_t bias, dnnl_data_type_t dst,
                                      dnnl_dim_t kernel, dnnl_dim_t stride, dnnl_dim_t padding) {
    REQUIRE(weights && dst && kernel > 0 && stride > 0 && padding >= 0 && padding < kernel,
            "a depthwise post-op needs types, a kernel, a stride, and less padding than kernel");
    return append(ops, &(post_op){dnnl_convolution, .types = {weights, bias, dst}, .kernel = kernel,
                                  .stride = stride, .padding = padding});
}

dnnl_status_t dnnl_post_ops_get_params_dw(const_dnnl_post_ops_t ops, int index,
                                          dnnl_data_type_t *weights, dnnl_data_type_t *bias,
                                          dnnl_data_type_t *dst, dnnl_dim_t *kernel,
                                          dnnl_dim_t *stride, dnnl_dim_t *padding) {
    TRY(expect(ops, index, dnnl_convolution));
    const post_op *op = &ops->at[index];
    GIVE(weights, op->types[0]);
    GIVE(bias, op->types[1]);
    GIVE(dst, op->types[2]);
    GIVE(kernel, op->kernel);
    GIVE(stride, op->stride);
    GIVE(padding, op->padding);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_append_binary_v2(dnnl_post_ops_t ops, dnnl_alg_kind_t algorithm,
                                             const memory_desc *operand,
                                             const memory_desc *condition) {
    const bool selects = algorithm == dnnl_binary_select;
    TRY(check_room(ops));
    NEED(operand && (condition || !selects));
    REQUIRE(binary_to_brazen(algorithm), "%s is not a binary algorithm",
            dnnl_alg_kind2str(algorithm));
    return append(ops, &(post_op){dnnl_binary, algorithm, .operand = *operand,
                                  .condition = selects ? *condition : no_desc});
}

dnnl_status_t dnnl_post_ops_append_binary(dnnl_post_ops_t ops, dnnl_alg_kind_t algorithm,
                                          const memory_desc *operand) {
    return dnnl_post_ops_append_binary_v2(ops, algorithm, operand, NULL);
}

dnnl_status_t dnnl_post_ops_get_params_binary_v2(const_dnnl_post_ops_t ops, int index,
                                                 dnnl_alg_kind_t *algorithm,
                                                 const memory_desc **operand,
                                                 const memory_desc **condition) {
    TRY(expect(ops, index, dnnl_binary));
    GIVE(algorithm, ops->at[index].algorithm);
    GIVE(operand, &ops->at[index].operand);
    GIVE(condition, &ops->at[index].condition);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_get_params_binary(const_dnnl_post_ops_t ops, int index,
                                              dnnl_alg_kind_t *algorithm,
                                              const memory_desc **operand) {
    return dnnl_post_ops_get_params_binary_v2(ops, index, algorithm, operand, NULL);
}

dnnl_status_t dnnl_post_ops_append_prelu(dnnl_post_ops_t ops, int mask) {
    return append(ops, &(post_op){dnnl_prelu, .mask = mask});
}

dnnl_status_t dnnl_post_ops_get_params_prelu(const_dnnl_post_ops_t ops, int index, int *mask) {
    TRY(expect(ops, index, dnnl_prelu));
    GIVE(mask, ops->at[index].mask);
    return dnnl_success;
}

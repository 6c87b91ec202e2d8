#include <string.h>

#include "matmul.h"

#define AT(field) offsetof(matmul_settings, field)
static const option options[] = {
    {"dt", "f32", parse_dtype, 3, {AT(src.dtype), AT(weights.dtype), AT(dst.dtype)}},
    {"stag", "any", parse_tag, 1, {AT(src.tag)}},
    {"wtag", "any", parse_tag, 1, {AT(weights.tag)}},
    {"dtag", "any", parse_tag, 1, {AT(dst.tag)}},
    {"strides", "", parse_strides, 3, {AT(src.strides), AT(weights.strides), AT(dst.strides)}},
    {"bia-dt", "undef", parse_dtype_or_none, 1, {AT(bias.dtype)}},
    {"bia_mask", "2", parse_mask, 1, {AT(bias.mask)}},
    {"bia-tag", "abx", parse_tag, 1, {AT(bias.tag)}},
    {"bia-strides", "", parse_strides, 1, {AT(bias.strides)}},
    {"runtime_dims_masks", "0", parse_mask, 2, {AT(dynamic_src), AT(dynamic_weights)}},
    {"encoding", "", parse_encoding, 3, {AT(encodings[0]), AT(encodings[1]), AT(encodings[2])}},
    {"grouped", "", parse_grouping, 1, {AT(groups)}},
    {0},
};

static brz_status product_dims(const dim_list *src, const dim_list *weights, dim_list *dst) {
    const int rank = src->rank, last = rank - 1;
    if (rank < 2 || weights->rank != rank)
        return brz_fail(BRZ_INVALID, "expected src and weights of one rank, 2 or more");
    if (src->at[last] != weights->at[last - 1])
        return brz_fail(BRZ_INVALID, "expected one K, not %" PRId64 " and %" PRId64, src->at[last],
                        weights->at[last - 1]);
    const dim_list given = *dst;
    *dst = *src;
    dst->at[last] = weights->at[last];
    for (int dim = 0; dim < last - 1; dim++) {
        if (src->at[dim] == 1) dst->at[dim] = weights->at[dim];
        if (weights->at[dim] != 1 && weights->at[dim] != dst->at[dim])
            return brz_fail(BRZ_INVALID, "expected batch dims that are equal or 1");
    }
    if (given.rank &&
        (given.rank != rank || memcmp(given.at, dst->at, (size_t)rank * sizeof *dst->at) != 0))
        return brz_fail(BRZ_INVALID, "expected dst's dims to be those of the product");
    return BRZ_OK;
}

// The dims of dst that are given at run time.
static uint32_t dynamic_dst(const matmul_settings *s, const dim_list shapes[3], problem *p) {
    const uint32_t src = s->dynamic_src.bits, weights = s->dynamic_weights.bits;
    const int n = shapes[0].rank - 1, m = n - 1;
    if ((src >> n & 1) != (weights >> m & 1))
        problem_judge(p, VERDICT_SKIPPED, "K is run-time in only one of its tensors");
    for (int dim = 0; dim < m; dim++)
        if ((src ^ weights) >> dim & 1 && shapes[src >> dim & 1].at[dim] != 1)
            problem_judge(p, VERDICT_SKIPPED, "a batch dim is run-time in only one input");
    return ((src | weights) & ((1u << m) - 1)) | (src & 1u << m) | (weights & 1u << n);
}

static void describe_plain(const matmul_settings *s, const dim_list shapes[3], problem *p) {
    const factor_spec *dst_scales = factors_of(&s->attributes.scales, BRZ_DST);
    p->depth = shapes[0].at[shapes[0].rank - 1];
    p->narrows = true;
    brz_matmul_desc *desc = BRZ_MATMUL(.math = s->attributes.math);
    desc->dst =
        problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &shapes[2], dynamic_dst(s, shapes, p));
    desc->src =
        problem_add(p, BRZ_SRC, ROLE_FACTOR, "src", &s->src, &shapes[0], s->dynamic_src.bits);
    desc->weights = problem_add(p, BRZ_WEIGHTS, ROLE_WEIGHTS, "weights", &s->weights, &shapes[1],
                                s->dynamic_weights.bits);
    if (s->bias.dtype) desc->bias = problem_add_masked(p, BRZ_BIAS, ROLE_OPERAND, "bias", &s->bias);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    if (dst_scales && dst_scales->is_computed) desc->dst_scaling = BRZ_SCALES_COMPUTED;
    if (s->attributes.stochastic_rounding)
        desc->rounding_seed = problem_add_range(p, BRZ_ROUNDING_SEED, "the rounding seed",
                                                &(tensor_spec){.dtype = BRZ_S32, .tag = ROW_MAJOR},
                                                &(dim_list){1, {1}}, INT32_MIN, INT32_MAX);
    problem_set_desc(p, desc);
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const matmul_settings *s = given;
    const bool is_sparse = s->encodings[0].form || s->encodings[1].form || s->encodings[2].form;
    dim_list shapes[3];
    BRZ_TRY(parse_shapes(text, 2, 3, "a problem such as 64x32:32x128", shapes));
    if (s->groups.is_present && is_sparse) problem_judge(p, VERDICT_SKIPPED, "groups are dense");
    if (s->groups.is_present) return describe_grouped_matmul(s, shapes, p);
    BRZ_TRY(product_dims(&shapes[0], &shapes[1], &shapes[2]));
    (is_sparse ? describe_sparse_matmul : describe_plain)(s, shapes, p);
    return BRZ_OK;
}

const driver matmul_driver = {"matmul", options, sizeof(matmul_settings), describe};

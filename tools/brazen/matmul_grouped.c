// --matmul --grouped=DIM:COUNT[:SIZE+SIZE+...[:MOST]]
#include <string.h>

#include "core/algorithm.h"
#include "matmul.h"

brz_status parse_grouping(const char *text, void *value) {
    grouping *g = value;
    g->is_present = *text;
    if (!*text) return BRZ_OK;
    fields parts;
    int dim;
    BRZ_TRY(split(text, ':', 2, 4, "DIM:COUNT[:SIZE+SIZE+...[:MOST]]", &parts));
    BRZ_TRY(parse_choice(parts.at[0], "0, 1", &dim));
    BRZ_TRY(parse_count(parts.at[1], &g->count));
    if (g->count < 1 || g->count > MAX_GROUPS) return expected("1 to 1024 groups", parts.at[1]);
    g->over_k = dim;
    g->is_even = !*parts.at[2];
    char *rest = g->is_even ? NULL : (char *)parts.at[2];
    for (int64_t i = 0, end = 0, size; i < g->count && !g->is_even; i++) {
        if (!rest) return expected("a size for each group", text);
        BRZ_TRY(parse_count(strsep(&rest, "+"), &size));
        if (size > INT32_MAX - end) return expected("sizes whose sum is an s32", text);
        g->ends[i] = (int32_t)(end += size);
    }
    return rest ? expected("a size for each group", text) : BRZ_OK;
}

static void write_ends(const problem *p, const operand *o, bool is_timing, void *data) {
    (void)is_timing;
    if (o->slot == BRZ_GROUP_ENDS)
        memcpy(data, p->group_ends, (size_t)o->actual.dims[0] * sizeof *p->group_ends);
}

static brz_status set_ends(const grouping *g, int64_t size, problem *p) {
    for (int64_t i = 0; i < g->count; i++)
        p->group_ends[i] =
            g->is_even ? (int32_t)(brz_lesser(size, INT32_MAX) * (i + 1) / g->count) : g->ends[i];
    p->shape_data = write_ends;
    if (p->group_ends[g->count - 1] == size) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "expected groups that add up to %" PRId64 ", not %d", size,
                    p->group_ends[g->count - 1]);
}

// To benchdnn, a binary post-op's mask of 0 means a value for each group.
static void spread_scalars(problem *p, const chain_spec *chain, int64_t groups) {
    for (int i = 0; i < chain->count; i++) {
        const dim_mask mask = chain->steps[i].operand.mask;
        if (!brz_is_binary(chain->steps[i].op.algorithm) || mask.bits || mask.host_scalar) continue;
        for (operand *o = p->operands; o < p->operands + p->operand_count; o++)
            if (o->slot == BRZ_POST_OP(p->step_count - chain->count + i))
                o->declared = o->actual =
                    *BRZ_TENSOR_WITH(o->actual.dtype, BRZ_DIMS(groups, 1, 1), BRZ_STRIDES(1, 1, 1));
    }
}

brz_status describe_grouped_matmul(const matmul_settings *s, const dim_list shapes[2], problem *p) {
    const grouping *g = &s->groups;
    const dim_list *src = &shapes[0], *weights = &shapes[1];
    if (src->rank != 2 || weights->rank != 3 - g->over_k || src->at[1] != weights->at[!g->over_k] ||
        (!g->over_k && weights->at[0] != g->count))
        return brz_fail(BRZ_INVALID, "expected %s", g->over_k ? "MxK:KxN" : "MxK:COUNTxKxN");
    BRZ_TRY(set_ends(g, src->at[g->over_k], p));
    const int64_t m = src->at[0], n = weights->at[weights->rank - 1];
    const dim_list dst = g->over_k ? (dim_list){3, {g->count, m, n}} : (dim_list){2, {m, n}};
    p->depth = src->at[1];
    if (g->over_k && s->bias.dtype) problem_judge(p, VERDICT_SKIPPED, "groups over K take no bias");
    if (s->dynamic_weights.bits || s->dynamic_src.bits > (g->over_k ? 0u : 1u))
        problem_judge(p, VERDICT_SKIPPED, "only the M of groups over M may be run-time");
    if (p->verdict) return BRZ_OK;

    brz_grouped_matmul_desc *desc = BRZ_GROUPED_MATMUL(.math = s->attributes.math);
    desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &dst, s->dynamic_src.bits);
    desc->src = problem_add(p, BRZ_SRC, ROLE_FACTOR, "src", &s->src, src, s->dynamic_src.bits);
    desc->weights = problem_add(p, BRZ_WEIGHTS, ROLE_WEIGHTS, "weights", &s->weights, weights, 0);
    desc->ends = problem_add_range(p, BRZ_GROUP_ENDS, "ends",
                                   &(tensor_spec){.dtype = BRZ_S32, .tag = ROW_MAJOR},
                                   &(dim_list){1, {g->count}}, 0, 0);
    if (s->bias.dtype)
        desc->bias = problem_add(p, BRZ_BIAS, ROLE_OPERAND, "bias", &s->bias,
                                 &(dim_list){2, {g->count, s->bias.mask.bits & 2 ? n : 1}}, 0);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    if (!g->over_k) spread_scalars(p, &s->attributes.post_ops, g->count);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

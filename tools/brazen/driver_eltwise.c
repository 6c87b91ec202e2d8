#include "driver.h"

typedef struct settings {
    attributes attributes;
    tensor_spec src, dst, diff_src; // going backward, the first two are the data and diff_dst
    eltwise_algorithm kind;
    float alpha, beta;
    bool backward, in_place;
    int64_t batch;
} settings;

static brz_status parse_direction(const char *text, void *backward) {
    int position;
    BRZ_TRY(parse_choice(text, "FWD_D, FWD_I, FWD_B, BWD_D", &position));
    *(bool *)backward = position == 3;
    return BRZ_OK;
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"dir", "FWD_D", parse_direction, 1, {AT(backward)}},
    {"dt", "f32", parse_dtype, 1, {AT(src.dtype)}},
    {"ddt", "undef", parse_dtype_or_none, 1, {AT(dst.dtype)}},
    {"tag", "abx", parse_tag, 1, {AT(src.tag)}},
    {"dtag", "any", parse_tag, 1, {AT(dst.tag)}},
    {"strides", "", parse_strides, 2, {AT(src.strides), AT(dst.strides)}},
    {"diff-src-dt", "undef", parse_dtype_or_none, 1, {AT(diff_src.dtype)}},
    {"diff-src-tag", "any", parse_tag, 1, {AT(diff_src.tag)}},
    {"diff-src-strides", "", parse_strides, 1, {AT(diff_src.strides)}},
    {"alg", "relu", parse_eltwise_algorithm, 1, {AT(kind)}},
    {"alpha", "0", parse_float, 1, {AT(alpha)}},
    {"beta", "0", parse_float, 1, {AT(beta)}},
    {"inplace", "false", parse_bool, 1, {AT(in_place)}},
    {"mb", "0", parse_count, 1, {AT(batch)}},
    {0},
};

static const char *broken_rule(const settings *s) {
    const brz_algorithm algorithm = s->kind.algorithm;
    if (algorithm == BRZ_ROUND && (s->src.dtype != BRZ_F32 || s->backward))
        return "round is for f32 forward only";
    if (s->backward && s->in_place && !s->kind.uses_dst)
        return "backward in place needs a _dst algorithm";
    if ((algorithm == BRZ_RELU || algorithm == BRZ_ELU) && s->kind.uses_dst && s->alpha < 0)
        return "relu_dst and elu_dst need alpha >= 0";
    if ((algorithm == BRZ_CLIP || algorithm == BRZ_CLIP_V2) && s->beta < s->alpha)
        return "a clip needs beta >= alpha";
    return NULL;
}

static bool has_derivative(const settings *s) {
    switch (s->kind.algorithm) {
    case BRZ_RELU:
    case BRZ_ELU: return !s->kind.uses_dst || !(s->alpha < 0);
    case BRZ_TANH:
    case BRZ_LOGISTIC:
    case BRZ_EXP:
    case BRZ_SQRT:
    case BRZ_CLIP_V2: return true;
    case BRZ_ROUND: return false;
    default: return !s->kind.uses_dst;
    }
}

static void add_backward(const settings *s, const tensor_spec *diff_dst, const dim_list *dims,
                         problem *p, brz_eltwise_desc *desc) {
    if (!has_derivative(s)) problem_judge(p, VERDICT_SKIPPED, "there is no such derivative");
    if (s->attributes.post_ops.count)
        problem_judge(p, VERDICT_SKIPPED, "a backward pass takes no post-ops");
    tensor_spec diff_src = s->diff_src;
    if (!diff_src.dtype) diff_src.dtype = diff_dst->dtype;
    desc->diff_src = problem_add(p, BRZ_DIFF(BRZ_SRC), ROLE_OUTPUT, "diff_src", &diff_src, dims, 0);
    desc->diff_dst = problem_add(p, BRZ_DIFF(BRZ_DST), ROLE_VALUES, "diff_dst", diff_dst, dims, 0);
    if (s->kind.uses_dst)
        desc->dst = problem_add(p, BRZ_DST, ROLE_VALUES, "dst", &s->src, dims, 0);
    else
        desc->src = problem_add(p, BRZ_SRC, ROLE_VALUES, "src", &s->src, dims, 0);
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list dims;
    BRZ_TRY(parse_shapes(text, 1, 1, "a problem such as 8x64x32", &dims));
    if (s->batch) dims.at[0] = s->batch;
    p->broken_rule = broken_rule(s);

    tensor_spec dst = s->dst;
    if (!dst.dtype) dst.dtype = s->src.dtype;
    brz_eltwise_desc *desc =
        BRZ_ELTWISE(.algorithm = s->kind.algorithm, .alpha = s->alpha, .beta = s->beta);
    if (s->backward) {
        add_backward(s, &dst, &dims, p, desc);
    } else {
        desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &dst, &dims, 0);
        desc->src = problem_add(p, BRZ_SRC, ROLE_VALUES, "src", &s->src, &dims, 0);
    }
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    if (s->in_place) problem_set_in_place(p);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver eltwise_driver = {"eltwise", options, sizeof(settings), describe};

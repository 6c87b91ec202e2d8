#include "driver.h"

typedef struct settings {
    attributes attributes;
    tensor_spec src, dst;
    dim_mask dynamic;
    bool compensates;
    int crossing;
} settings;

enum { SAME_ENGINE, FROM_HOST, TO_HOST };

static brz_status parse_cross_engine(const char *text, void *value) {
    return parse_choice(text, "none, cpu2gpu, gpu2cpu", value);
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"sdt", "f32", parse_dtype, 1, {AT(src.dtype)}},
    {"ddt", "f32", parse_dtype, 1, {AT(dst.dtype)}},
    {"stag", "abx", parse_tag, 1, {AT(src.tag)}},
    {"dtag", "abx", parse_tag, 1, {AT(dst.tag)}},
    {"strides", "", parse_strides, 2, {AT(src.strides), AT(dst.strides)}},
    {"runtime-dim-mask", "0", parse_mask, 1, {AT(dynamic)}},
    {"oflag", "", parse_presence, 1, {AT(compensates)}},
    {"cross-engine", "none", parse_cross_engine, 1, {AT(crossing)}},
    {0},
};

static bool is_integer(brz_dtype dtype) { return dtype >= BRZ_S32 && dtype <= BRZ_U4; }

static const char *broken_rule(const settings *s) {
    const factor_list *zero_points = &s->attributes.zero_points;
    if (s->compensates) return "compensation is left out";
    if ((s->src.tag.layout == BRZ_ANY && !s->src.strides.rank) ||
        (s->dst.tag.layout == BRZ_ANY && !s->dst.strides.rank))
        return "a reorder needs both layouts";
    if ((factors_of(zero_points, BRZ_SRC) && !is_integer(s->src.dtype)) ||
        (factors_of(zero_points, BRZ_DST) && !is_integer(s->dst.dtype)))
        return "a zero point needs an integer tensor";
    if (factors_of(zero_points, BRZ_DST) && chain_has(&s->attributes.post_ops, BRZ_SUM))
        return "a zero point on dst excludes sum";
    return NULL;
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list dims;
    BRZ_TRY(parse_shapes(text, 1, 1, "a problem such as 8x64x32", &dims));
    const char *rule = broken_rule(s);
    if (rule) problem_judge(p, VERDICT_SKIPPED, "%s", rule);

    brz_reorder_desc *desc = BRZ_REORDER(.src = NULL);
    desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &dims, s->dynamic.bits);
    desc->src = problem_add(p, BRZ_SRC, ROLE_VALUES, "src", &s->src, &dims, s->dynamic.bits);
    if (s->crossing != SAME_ENGINE) p->operands[s->crossing == FROM_HOST].memory = BRZ_MEMORY_HOST;
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver reorder_driver = {"reorder", options, sizeof(settings), describe};

#include <math.h>

#include "cpu/reference/elements.h"
#include "data.h"
#include "driver.h"
#include "support.h"

typedef struct settings {
    attributes attributes;
    tensor_spec src, dst;
    int algorithm;
    float p, epsilon;
} settings;

static brz_status parse_algorithm(const char *text, void *value) {
    return parse_choice(text,
                        "sum, mean, mul, min, max, norm_lp_max, norm_lp_sum, norm_lp_power_p_max, "
                        "norm_lp_power_p_sum",
                        value);
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"sdt", "f32", parse_dtype, 1, {AT(src.dtype)}},
    {"ddt", "f32", parse_dtype, 1, {AT(dst.dtype)}},
    {"stag", "abx", parse_tag, 1, {AT(src.tag)}},
    {"dtag", "any", parse_tag, 1, {AT(dst.tag)}},
    {"strides", "", parse_strides, 2, {AT(src.strides), AT(dst.strides)}},
    {"alg", "sum", parse_algorithm, 1, {AT(algorithm)}},
    {"p", "1", parse_float, 1, {AT(p)}},
    {"eps", "0", parse_float, 1, {AT(epsilon)}},
    {0},
};

typedef struct shaping {
    const problem *problem;
    void *data;
} shaping;

// Products stay in range: all but a few factors become 1 or -1. Where there are many results, one
// in eight meets an infinity or NaN, and one has nothing but -inf.
static void shape_element(const int64_t *index, int64_t offset, bool is_padding, void *context) {
    enum { FACTORS = 8, MANY_RESULTS = 16 };
    static const double specials[] = {NAN, INFINITY, -INFINITY};
    if (is_padding) return;
    const shaping *s = context;
    const brz_tensor *dst = &s->problem->operands[0].actual, *src = &s->problem->operands[1].actual;
    const uint64_t bits = random_bits(0, (uint64_t)offset), terms = (uint64_t)s->problem->depth;
    double x = ref_load(src->dtype, s->data, offset);
    if (((const brz_reduction_desc *)s->problem->desc)->algorithm == BRZ_REDUCE_MUL) {
        if (bits % terms >= FACTORS) x = x < 0 ? -1 : 1;
        x = copysign(fmin(fmax(fabs(x), ref_is_integer(src->dtype) ? 1 : 0.5), 2), x);
    } else if (!ref_is_integer(src->dtype) && element_count(dst) >= MANY_RESULTS) {
        if (bits % (8 * terms) == 0) x = specials[(bits >> 48) % 3];
        bool is_second = true;
        for (uint32_t dim = 0; dim < dst->rank; dim++)
            is_second &= dst->dims[dim] == 1 || index[dim] == 1;
        if (is_second) x = -INFINITY;
    }
    ref_store(src->dtype, s->data, offset, x);
}

static void shape_data(const problem *p, const operand *o, bool is_timing, void *data) {
    if (o->slot == BRZ_SRC && !is_timing)
        for_each_element(&o->actual, shape_element, &(shaping){p, data});
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list shapes[2];
    BRZ_TRY(parse_shapes(text, 2, 2, "a problem such as 8x64x32:8x1x32", shapes));
    const dim_list *src = &shapes[0], *dst = &shapes[1];
    if (src->rank != dst->rank) return expected("two shapes of one rank", text);
    p->depth = 1;
    for (int dim = 0; dim < src->rank; dim++) {
        if (dst->at[dim] != 1 && dst->at[dim] != src->at[dim])
            return expected("each dim of dst to be src's or 1", text);
        if (dst->at[dim] == 1) p->depth *= src->at[dim];
    }
    const bool is_norm = s->algorithm >= BRZ_REDUCE_NORM_LP_MAX;
    if (is_norm && s->src.dtype >= BRZ_S32 && s->src.dtype <= BRZ_U4)
        p->broken_rule = "norms take no integers";
    if (is_norm && !(s->p >= 1)) problem_judge(p, VERDICT_SKIPPED, "a norm needs p >= 1");

    brz_reduction_desc *desc =
        BRZ_REDUCTION(.algorithm = (uint32_t)s->algorithm, .p = s->p, .epsilon = s->epsilon);
    desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, dst, 0);
    desc->src = problem_add_range(p, BRZ_SRC, "src", &s->src, src, -3, 4);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    p->shape_data = shape_data;
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver reduction_driver = {"reduction", options, sizeof(settings), describe};

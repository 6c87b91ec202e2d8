#include "driver.h"
#include "row_data.h"

typedef struct settings {
    attributes attributes;
    tensor_spec src, dst;
    int algorithm;
    bool backward, in_place;
    int64_t axis, batch;
} settings;

static brz_status parse_direction(const char *text, void *backward) {
    int position;
    BRZ_TRY(parse_choice(text, "FWD_D, FWD_I, FWD_B, BWD_D", &position));
    *(bool *)backward = position == 3;
    return BRZ_OK;
}

static brz_status parse_algorithm(const char *text, void *algorithm) {
    return parse_choice(text, "SOFTMAX, LOGSOFTMAX, SOFTMAX_INF_AS_ZERO", algorithm);
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"dir", "FWD_D", parse_direction, 1, {AT(backward)}},
    {"sdt", "f32", parse_dtype, 1, {AT(src.dtype)}},
    {"ddt", "f32", parse_dtype, 1, {AT(dst.dtype)}},
    {"stag", "abx", parse_tag, 1, {AT(src.tag)}},
    {"dtag", "any", parse_tag, 1, {AT(dst.tag)}},
    {"strides", "", parse_strides, 2, {AT(src.strides), AT(dst.strides)}},
    {"alg", "SOFTMAX", parse_algorithm, 1, {AT(algorithm)}},
    {"axis", "1", parse_count, 1, {AT(axis)}},
    {"inplace", "false", parse_bool, 1, {AT(in_place)}},
    {"mb", "0", parse_count, 1, {AT(batch)}},
    {0},
};

static void shape_data(const problem *p, const operand *o, bool is_timing, void *data) {
    if (o->slot == BRZ_SRC && !is_timing)
        vary_rows(o, ((const brz_softmax_desc *)p->desc)->axis, true, data);
}

static void add_backward(problem *p, const settings *s, const dim_list *dims,
                         brz_softmax_desc *desc) {
    tensor_spec dst = s->dst;
    if (dst.tag.layout == BRZ_ANY && !dst.strides.rank) dst.tag = s->src.tag;
    const bool is_log = s->algorithm == BRZ_SOFTMAX_LOG;
    desc->diff_src = problem_add(p, BRZ_DIFF(BRZ_SRC), ROLE_OUTPUT, "diff_src", &s->src, dims, 0);
    desc->diff_dst = problem_add_range(p, BRZ_DIFF(BRZ_DST), "diff_dst", &dst, dims, -2, 2);
    desc->dst = problem_add_range(p, BRZ_DST, "dst", &dst, dims, is_log ? -8 : 0, is_log ? 0 : 1);
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list dims;
    BRZ_TRY(parse_shapes(text, 1, 1, "a problem such as 64x1000", &dims));
    if (s->axis >= dims.rank) return expected("a problem with more dims than --axis", text);
    if (s->batch) dims.at[0] = s->batch;

    brz_softmax_desc *desc =
        BRZ_SOFTMAX(.algorithm = (uint32_t)s->algorithm, .axis = (int32_t)s->axis);
    if (s->backward) {
        add_backward(p, s, &dims, desc);
    } else {
        const double low = s->src.dtype == BRZ_U8 ? 0 : -8;
        desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &dims, 0);
        desc->src = problem_add_range(p, BRZ_SRC, "src", &s->src, &dims, low, low + 16);
    }
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    p->shape_data = shape_data;
    if (s->in_place) problem_set_in_place(p);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver softmax_driver = {"softmax", options, sizeof(settings), describe};

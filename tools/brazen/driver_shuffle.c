#include "driver.h"

typedef struct settings {
    attributes attributes;
    tensor_spec src, dst;
    int64_t axis, group_size;
    bool backward;
} settings;

static brz_status parse_direction(const char *text, void *backward) {
    int position;
    BRZ_TRY(parse_choice(text, "FWD_D, FWD_I, BWD_D", &position));
    *(bool *)backward = position == 2;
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
    {"axis", "1", parse_count, 1, {AT(axis)}},
    {"group", "1", parse_count, 1, {AT(group_size)}},
    {0},
};

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list dims;
    BRZ_TRY(parse_shapes(text, 1, 1, "a problem such as 8x64x32", &dims));
    if (s->axis >= dims.rank) return expected("a problem with more dims than --axis", text);
    const int64_t length = dims.at[s->axis];
    if (s->group_size == 0 || length % s->group_size)
        return expected("a problem whose dim at --axis is a multiple of --group", text);

    tensor_spec dst = s->dst;
    if (!dst.dtype) dst.dtype = s->src.dtype;
    brz_shuffle_desc *desc =
        BRZ_SHUFFLE(.axis = (int32_t)s->axis,
                    .group_size = s->backward ? length / s->group_size : s->group_size);
    desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &dst, &dims, 0);
    desc->src = problem_add(p, BRZ_SRC, ROLE_VALUES, "src", &s->src, &dims, 0);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver shuffle_driver = {"shuffle", options, sizeof(settings), describe};

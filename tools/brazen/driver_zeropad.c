#include "driver.h"

typedef struct settings {
    attributes attributes;
    tensor_spec dst;
} settings;

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"dt", "f32", parse_dtype, 1, {AT(dst.dtype)}},
    {"tag", "abx", parse_tag, 1, {AT(dst.tag)}},
    {"strides", "", parse_strides, 1, {AT(dst.strides)}},
    {0},
};

// dst starts with values in its elements and poison in its padding.
static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list dims;
    BRZ_TRY(parse_shapes(text, 1, 1, "a problem such as 8x19x32", &dims));
    const brz_tensor *dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &dims, 0);
    if (dst->layout == BRZ_ANY) problem_judge(p, VERDICT_SKIPPED, "zeropad needs a layout");
    if (problem_add_attributes(p, &s->attributes).count)
        problem_judge(p, VERDICT_SKIPPED, "zeropad takes no post-ops");
    problem_set_desc(p, BRZ_ZEROPAD(.dst = dst));
    return BRZ_OK;
}

const driver zeropad_driver = {"zeropad", options, sizeof(settings), describe};

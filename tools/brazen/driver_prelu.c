#include "driver.h"

enum { FWD_D, FWD_I, BWD_D, BWD_DW };

typedef struct settings {
    attributes attributes;
    tensor_spec src, weights, diff_src, diff_weights;
    tensor_spec dst; // going backward, diff_dst
    int direction;
    bool in_place;
} settings;

static brz_status parse_direction(const char *text, void *direction) {
    return parse_choice(text, "FWD_D, FWD_I, BWD_D, BWD_DW", direction);
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"dir", "FWD_D", parse_direction, 1, {AT(direction)}},
    {"sdt", "f32", parse_dtype, 2, {AT(src.dtype), AT(weights.dtype)}},
    {"stag", "abx:any", parse_tag, 2, {AT(src.tag), AT(weights.tag)}},
    {"strides", "", parse_strides, 2, {AT(src.strides), AT(weights.strides)}},
    {"dst-dt", "undef", parse_dtype_or_none, 1, {AT(dst.dtype)}},
    {"dst-tag", "any", parse_tag, 1, {AT(dst.tag)}},
    {"dst-strides", "", parse_strides, 1, {AT(dst.strides)}},
    {"diff-src-dt", "undef", parse_dtype_or_none, 1, {AT(diff_src.dtype)}},
    {"diff-src-tag", "any", parse_tag, 1, {AT(diff_src.tag)}},
    {"diff-src-strides", "", parse_strides, 1, {AT(diff_src.strides)}},
    {"diff-weights-dt", "undef", parse_dtype_or_none, 1, {AT(diff_weights.dtype)}},
    {"diff-weights-tag", "any", parse_tag, 1, {AT(diff_weights.tag)}},
    {"diff-weights-strides", "", parse_strides, 1, {AT(diff_weights.strides)}},
    {"inplace", "false", parse_bool, 1, {AT(in_place)}},
    {0},
};

static const brz_tensor *add(problem *p, brz_slot slot, role use, const char *name,
                             tensor_spec spec, brz_dtype fallback, const dim_list *dims) {
    if (!spec.dtype) spec.dtype = fallback;
    return problem_add(p, slot, use, name, &spec, dims, 0);
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list shapes[2];
    const dim_list *dims = &shapes[0];
    dim_list *weight_dims = &shapes[1];
    BRZ_TRY(parse_shapes(text, 2, 2, "a problem such as 8x64x32:1x64x1", shapes));
    while (weight_dims->rank < dims->rank) weight_dims->at[weight_dims->rank++] = 1;
    for (int dim = 0; dim < weight_dims->rank; dim++)
        if (dim >= dims->rank ||
            (weight_dims->at[dim] != 1 && weight_dims->at[dim] != dims->at[dim]))
            return expected("weights with src's dims, or 1 in their place", text);

    // In a sum, an infinity or NaN would hide all the other terms.
    const role values = s->direction == BWD_DW ? ROLE_OPERAND : ROLE_VALUES;
    const brz_dtype dtype = s->src.dtype;
    brz_prelu_desc *desc = BRZ_PRELU(.src = NULL);
    if (s->direction >= BWD_D) {
        desc->diff_src =
            add(p, BRZ_DIFF(BRZ_SRC), ROLE_OUTPUT, "diff_src", s->diff_src, dtype, dims);
        desc->diff_dst = add(p, BRZ_DIFF(BRZ_DST), values, "diff_dst", s->dst, dtype, dims);
        if (s->attributes.post_ops.count)
            problem_judge(p, VERDICT_SKIPPED, "a backward pass takes no post-ops");
    } else {
        desc->dst = add(p, BRZ_DST, ROLE_OUTPUT, "dst", s->dst, dtype, dims);
    }
    desc->src = problem_add(p, BRZ_SRC, values, "src", &s->src, dims, 0);
    desc->weights =
        problem_add(p, BRZ_WEIGHTS, ROLE_OPERAND, "weights", &s->weights, weight_dims, 0);
    if (s->direction == BWD_DW)
        desc->diff_weights = add(p, BRZ_DIFF(BRZ_WEIGHTS), ROLE_SIDE_OUTPUT, "diff_weights",
                                 s->diff_weights, s->weights.dtype, weight_dims);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    if (s->in_place) problem_set_in_place(p);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver prelu_driver = {"prelu", options, sizeof(settings), describe};

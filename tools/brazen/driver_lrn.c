#include "spatial.h"

// At the default alpha, smaller values would leave the neighbours no mark on a 16-bit result.
enum { LARGEST_SRC = 100 };

static brz_status parse_algorithm(const char *text, void *value) {
    return parse_choice(text, "ACROSS, WITHIN", value);
}

static const option options[] = {
    SPATIAL_OPTIONS,
    {"dt", "f32", parse_dtype, 1, {SPATIAL_AT(input.dtype)}},
    {"ddt", "undef", parse_dtype_or_none, 1, {SPATIAL_AT(output.dtype)}},
    {"alg", "ACROSS", parse_algorithm, 1, {SPATIAL_AT(algorithm)}},
    {"src-dt", "undef", parse_dtype_or_none, 1, {SPATIAL_AT(third.dtype)}},
    {"src-tag", "any", parse_tag, 1, {SPATIAL_AT(third.tag)}},
    {"src-strides", "", parse_strides, 1, {SPATIAL_AT(third.strides)}},
    {0},
};

static brz_status describe(const void *given, const char *text, problem *p) {
    spatial_settings s = *(const spatial_settings *)given;
    if (!s.output.dtype) s.output.dtype = s.input.dtype;
    if (!s.third.dtype) s.third.dtype = s.input.dtype;

    brz_lrn_desc *desc =
        BRZ_LRN(.algorithm = (uint32_t)s.algorithm, .alpha = 1.0f / 8192, .beta = 0.75f, .k = 1);
    int64_t local_size = 5;
    const keyed_extra extras[] = {{"ls", &local_size, NULL},
                                  {"alpha", NULL, &desc->alpha},
                                  {"beta", NULL, &desc->beta},
                                  {"k", NULL, &desc->k},
                                  {0}};
    keyed_problem keys;
    BRZ_TRY(parse_keyed(text, "i", extras, s.batch, &keys));
    if (local_size < 1 || local_size > UINT32_MAX) return expected("ls from 1 to 2^32 - 1", text);
    desc->local_size = (uint32_t)local_size;

    const dim_list dims = keyed_input_dims(&keys);
    const spatial_tensors t = spatial_add_tensors(p, &s, &dims, &dims);
    desc->dst = t.dst, desc->diff_src = t.diff_src, desc->diff_dst = t.diff_dst;
    desc->src = t.src ? t.src : problem_add(p, BRZ_SRC, ROLE_RANGE, "src", &s.third, &dims, 0);
    operand *src = &p->operands[p->operand_count - 1];
    src->role = ROLE_RANGE, src->low = -LARGEST_SRC, src->high = LARGEST_SRC;
    desc->post_ops = problem_add_attributes(p, &s.attributes);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver lrn_driver = {"lrn", options, sizeof(spatial_settings), describe};

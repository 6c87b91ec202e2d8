#include "spatial.h"

// benchdnn's names, short and long, in the order of brz_resampling_algorithm.
static brz_status parse_algorithm(const char *text, void *value) {
    BRZ_TRY(parse_choice(text, "nearest, linear, resampling_nearest, resampling_linear", value));
    *(int *)value %= 2;
    return BRZ_OK;
}

static const option options[] = {
    SPATIAL_OPTIONS,
    {"sdt", "f32", parse_dtype, 1, {SPATIAL_AT(input.dtype)}},
    {"ddt", "f32", parse_dtype, 1, {SPATIAL_AT(output.dtype)}},
    {"alg", "nearest", parse_algorithm, 1, {SPATIAL_AT(algorithm)}},
    {0},
};

static brz_status describe(const void *given, const char *text, problem *p) {
    const spatial_settings *s = given;
    keyed_problem keys;
    BRZ_TRY(parse_keyed(text, "io", NULL, s->batch, &keys));
    for (int i = 0; i < keys.rank; i++)
        if (!keys.axes[i].input && keys.axes[i].output)
            problem_judge(p, VERDICT_SKIPPED, "there is nothing to sample");
    const dim_list input = keyed_input_dims(&keys), output = keyed_output_dims(&keys);
    const spatial_tensors t = spatial_add_tensors(p, s, &input, &output);
    brz_resampling_desc *desc =
        BRZ_RESAMPLING(.src = t.src, .dst = t.dst, .diff_src = t.diff_src, .diff_dst = t.diff_dst,
                       .algorithm = (uint32_t)s->algorithm);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver resampling_driver = {"resampling", options, sizeof(spatial_settings), describe};

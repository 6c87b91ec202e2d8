#include <math.h>

#include "cpu/reference/elements.h"
#include "data.h"
#include "spatial.h"
#include "support.h"

enum { MAX_U8_TAPS = 256 };

// benchdnn's names, short and long, in the order of brz_pooling_algorithm.
static brz_status parse_algorithm(const char *text, void *value) {
    BRZ_TRY(parse_choice(text,
                         "max, avg_np, avg_p, pooling_max, pooling_avg_exclude_padding, "
                         "pooling_avg_include_padding",
                         value));
    *(int *)value %= 3;
    return BRZ_OK;
}

static const option options[] = {
    SPATIAL_OPTIONS,
    {"dt", "f32", parse_dtype, 2, {SPATIAL_AT(input.dtype), SPATIAL_AT(output.dtype)}},
    {"alg", "max", parse_algorithm, 1, {SPATIAL_AT(algorithm)}},
    {"ws-dt", "undef", parse_dtype_or_none, 1, {SPATIAL_AT(third.dtype)}},
    {"ws-tag", "any", parse_tag, 1, {SPATIAL_AT(third.tag)}},
    {"ws-strides", "", parse_strides, 1, {SPATIAL_AT(third.strides)}},
    {0},
};

typedef struct planting {
    const brz_tensor *tensor;
    void *data;
} planting;

// Scatters NaN and infinities, and fills the second channel's first image with -infinity.
static void plant_special(const int64_t *index, int64_t offset, bool is_padding, void *context) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, -INFINITY};
    const planting *in = context;
    const uint64_t draw = random_bits(0, (uint64_t)offset) % 1024;
    if (is_padding) return;
    if (index[0] == 0 && index[1] == 1)
        ref_store(in->tensor->dtype, in->data, offset, -INFINITY);
    else if (draw < BRZ_COUNT(specials))
        ref_store(in->tensor->dtype, in->data, offset, specials[draw]);
}

static void shape_data(const problem *p, const operand *o, bool is_timing, void *data) {
    if (o == &p->operands[1] && !is_timing && !ref_is_integer(o->actual.dtype))
        for_each_element(&o->actual, plant_special, &(planting){&o->actual, data});
}

static const brz_tensor *add_workspace(problem *p, const spatial_settings *s, const dim_list *dims,
                                       double taps) {
    tensor_spec spec = s->third;
    if (!spec.dtype) spec.dtype = taps > MAX_U8_TAPS ? BRZ_S32 : BRZ_U8;
    if (spec.dtype != BRZ_S32 && (spec.dtype != BRZ_U8 || taps > MAX_U8_TAPS))
        problem_judge(p, VERDICT_SKIPPED, "a workspace is s32 or, for up to 256 taps, u8");
    return s->pass == PASS_BACKWARD
               ? problem_add_range(p, BRZ_WORKSPACE, "workspace", &spec, dims, -0.49, taps - 0.51)
               : problem_add(p, BRZ_WORKSPACE, ROLE_SIDE_OUTPUT, "workspace", &spec, dims, 0);
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const spatial_settings *s = given;
    keyed_problem keys;
    BRZ_TRY(parse_keyed(text, "iokspd", NULL, s->batch, &keys));
    const dim_list input = keyed_input_dims(&keys), output = keyed_output_dims(&keys);
    const spatial_tensors t = spatial_add_tensors(p, s, &input, &output);
    brz_pooling_desc *desc =
        BRZ_POOLING(.src = t.src, .dst = t.dst, .diff_src = t.diff_src, .diff_dst = t.diff_dst,
                    .algorithm = (uint32_t)s->algorithm);
    double taps = 1;
    for (int i = 0; i < keys.rank; i++) {
        const keyed_axis *axis = &keys.axes[i];
        desc->window.kernel[i] = axis->kernel;
        desc->window.strides[i] = axis->stride;
        desc->window.dilations[i] = axis->gap + 1;
        desc->window.pad_before[i] = axis->pad;
        desc->window.pad_after[i] = axis->pad_after;
        taps *= (double)axis->kernel;
        if (axis->pad < 0 || !axis->input != !axis->output)
            problem_judge(p, VERDICT_SKIPPED, "no padding gives these sizes");
        if (s->algorithm == BRZ_POOL_AVERAGE &&
            brz_greater(axis->pad, axis->pad_after) > (axis->kernel - 1) * (axis->gap + 1))
            p->broken_rule = "avg_np needs pads that are smaller than the window";
    }
    if (s->algorithm == BRZ_POOL_MAX && s->pass != PASS_INFERENCE)
        desc->workspace = add_workspace(p, s, &output, taps);
    p->shape_data = shape_data;
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver pool_driver = {"pool", options, sizeof(spatial_settings), describe};

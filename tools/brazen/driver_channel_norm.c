// The bnorm and gnorm drivers.
#include <math.h>
#include <string.h>

#include "cpu/reference/elements.h"
#include "data.h"
#include "driver.h"
#include "keyed.h"

enum { FWD_D, FWD_I, FWD_B, BWD_D, BWD_DW };
enum { GIVEN = 1, SCALE = 2, SHIFT = 4, RELU = 8, ADD_RELU = 16 };

typedef struct settings {
    attributes attributes;
    tensor_spec src, dst; // their gradients are like them
    brz_dtype vector_dtype;
    int direction, flags;
    bool in_place;
    int64_t batch;
} settings;

static brz_status parse_direction(const char *text, void *value) {
    return parse_choice(text, "FWD_D, FWD_I, FWD_B, BWD_D, BWD_DW", value);
}

static brz_status parse_flags(const char *text, void *value) {
    static const char letters[] = "GCHRA";
    if (text[strspn(text, letters)]) return expected("letters from GCHRA", text);
    *(int *)value = 0;
    for (; *text; text++) *(int *)value |= 1 << (strchr(letters, *text) - letters);
    return BRZ_OK;
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"dir", "FWD_D", parse_direction, 1, {AT(direction)}},
    {"dt", "f32", parse_dtype, 2, {AT(src.dtype), AT(dst.dtype)}},
    {"ss_dt", "f32", parse_dtype, 1, {AT(vector_dtype)}},
    {"tag", "abx:any", parse_tag, 2, {AT(src.tag), AT(dst.tag)}},
    {"strides", "", parse_strides, 2, {AT(src.strides), AT(dst.strides)}},
    {"flags", "", parse_flags, 1, {AT(flags)}},
    {"inplace", "false", parse_bool, 1, {AT(in_place)}},
    {"mb", "0", parse_count, 1, {AT(batch)}},
    {0},
};

typedef struct shaping {
    const operand *operand;
    void *data;
    int64_t group_size;
} shaping;

// Of every eight groups, one has a large mean, one is constant, and one holds a NaN.
static void shape_element(const int64_t *index, int64_t offset, bool is_padding, void *context) {
    enum { LARGE_MEAN = 1, CONSTANT = 3, HOLDS_NAN = 6 };
    const shaping *s = context;
    const brz_tensor *tensor = &s->operand->actual;
    if (is_padding) return;
    const bool is_mean = s->operand->slot == BRZ_MEAN;
    const int64_t kind = (is_mean ? index[tensor->rank - 1] : index[1] / s->group_size) % 8;
    double x = ref_load(tensor->dtype, s->data, offset);
    if (kind == LARGE_MEAN) x = 1000 + x;
    if (kind == CONSTANT) x = 1000.1;
    if (kind == HOLDS_NAN && !is_mean && !index[0] && !index[tensor->rank - 1]) x = NAN;
    ref_store(tensor->dtype, s->data, offset, x);
}

static void shape_data(const problem *p, const operand *o, bool is_timing, void *data) {
    const brz_channel_norm_desc *desc = (const void *)p->desc;
    const brz_dtype dtype = desc->src->dtype;
    if (is_timing || (dtype != BRZ_F32 && dtype != BRZ_F16 && dtype != BRZ_BF16)) return;
    const int64_t group_size = desc->groups ? desc->src->dims[1] / desc->groups : 1;
    if (o->slot == BRZ_SRC || o->slot == BRZ_MEAN)
        for_each_element(&o->actual, shape_element, &(shaping){o, data, group_size});
}

// The fused relu, and the addition before it, are the first post-ops.
static brz_post_ops add_post_ops(const settings *s, problem *p) {
    attributes fused = s->attributes;
    chain_spec *chain = &fused.post_ops;
    const step_spec steps[] = {
        {.op = brz_add(NULL),
         .operand = {.dtype = s->src.dtype, .tag.layout = BRZ_ANY, .mask.bits = ALL_DIMS}},
        {.op = brz_relu()}};
    const int count = s->flags & ADD_RELU ? 2 : s->flags & RELU ? 1 : 0;
    if (chain->count + count > BRZ_MAX_POST_OPS) {
        problem_judge(p, VERDICT_SKIPPED, "with the relu there are too many post-ops");
        chain->count = 0;
    }
    memmove(chain->steps + count, chain->steps, (size_t)chain->count * sizeof *steps);
    memcpy(chain->steps, steps + 2 - count, (size_t)count * sizeof *steps);
    chain->count += count;
    return problem_add_attributes(p, &fused);
}

static void add_gradients(const settings *s, const dim_list *dims, problem *p,
                          brz_channel_norm_desc *desc) {
    desc->diff_src = problem_add(p, BRZ_DIFF(BRZ_SRC), ROLE_OUTPUT, "diff_src", &s->src, dims, 0);
    const bool follows_src = s->in_place && s->dst.tag.layout == BRZ_ANY;
    tensor_spec like_dst = follows_src ? s->src : s->dst;
    like_dst.dtype = s->dst.dtype;
    desc->diff_dst = problem_add_range(p, BRZ_DIFF(BRZ_DST), "diff_dst", &like_dst, dims, -1, 2);
    if (s->flags & (RELU | ADD_RELU))
        desc->dst = problem_add(p, BRZ_DST, ROLE_CONDITION, "dst", &like_dst, dims, 0);
    if (s->flags & ADD_RELU)
        desc->diff_src1 =
            problem_add(p, BRZ_DIFF(BRZ_SRC1), ROLE_SIDE_OUTPUT, "diff_src1", &s->src, dims, 0);
    const attributes *a = &s->attributes;
    if (a->post_ops.count || a->scales.count || a->zero_points.count)
        problem_judge(p, VERDICT_SKIPPED, "the backward pass takes no post-ops or scales");
}

static void add_vectors(const settings *s, int64_t channels, problem *p,
                        brz_channel_norm_desc *desc) {
    const tensor_spec spec = {.dtype = s->vector_dtype, .tag = ROW_MAJOR};
    const dim_list dims = {1, {channels}};
    if (s->flags & SCALE)
        desc->scale = problem_add_range(p, BRZ_SCALE, "scale", &spec, &dims, -2, 2);
    if (s->flags & SHIFT && s->direction < BWD_D)
        desc->shift = problem_add_range(p, BRZ_SHIFT, "shift", &spec, &dims, -2, 2);
    if (s->flags & SCALE && s->direction == BWD_DW)
        desc->diff_scale =
            problem_add(p, BRZ_DIFF(BRZ_SCALE), ROLE_SIDE_OUTPUT, "diff_scale", &spec, &dims, 0);
    if (s->flags & SHIFT && s->direction == BWD_DW)
        desc->diff_shift =
            problem_add(p, BRZ_DIFF(BRZ_SHIFT), ROLE_SIDE_OUTPUT, "diff_shift", &spec, &dims, 0);
}

static void add_statistics(const settings *s, const dim_list *dims, problem *p,
                           brz_channel_norm_desc *desc) {
    const tensor_spec spec = {.dtype = BRZ_F32, .tag = ROW_MAJOR};
    if (s->flags & GIVEN || s->direction >= BWD_D) {
        desc->mean = problem_add_range(p, BRZ_MEAN, "mean", &spec, dims, -1, 1);
        desc->variance = problem_add_range(p, BRZ_VARIANCE, "variance", &spec, dims, 0.25, 4);
    } else if (s->direction != FWD_I) {
        desc->mean = problem_add(p, BRZ_MEAN, ROLE_SIDE_OUTPUT, "mean", &spec, dims, 0);
        desc->variance = problem_add(p, BRZ_VARIANCE, ROLE_SIDE_OUTPUT, "variance", &spec, dims, 0);
    }
}

static brz_status describe(const settings *s, const char *text, bool has_groups, problem *p) {
    brz_channel_norm_desc *desc =
        has_groups ? BRZ_GROUP_NORM(.epsilon = 0.0625f) : BRZ_BATCH_NORM(.epsilon = 0.0625f);
    int64_t groups = 1;
    const keyed_extra extras[] = {
        {"eps", NULL, &desc->epsilon}, {has_groups ? "g" : NULL, &groups, NULL}, {0}};
    keyed_problem keyed;
    BRZ_TRY(parse_keyed(text, "i", extras, s->batch, &keyed));
    if (!groups || groups > UINT32_MAX || keyed.channels % groups)
        return expected("a g that divides ic", text);
    desc->groups = has_groups ? (uint32_t)groups : 0;
    desc->given_statistics = s->flags & GIVEN;

    const dim_list dims = keyed_input_dims(&keyed);
    if (s->direction >= BWD_D)
        add_gradients(s, &dims, p, desc);
    else
        desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &dims, 0);
    desc->src = problem_add_range(p, BRZ_SRC, "src", &s->src, &dims, -4, 5);
    add_vectors(s, keyed.channels, p, desc);
    add_statistics(
        s, has_groups ? &(dim_list){2, {keyed.batch, groups}} : &(dim_list){1, {keyed.channels}}, p,
        desc);
    if (s->direction < BWD_D) desc->post_ops = add_post_ops(s, p);
    if (s->in_place) problem_set_in_place(p);
    p->shape_data = shape_data;
    problem_set_desc(p, desc);
    return BRZ_OK;
}

static brz_status describe_batch(const void *given, const char *text, problem *p) {
    return describe(given, text, false, p);
}

static brz_status describe_groups(const void *given, const char *text, problem *p) {
    return describe(given, text, true, p);
}

const driver bnorm_driver = {"bnorm", options, sizeof(settings), describe_batch};
const driver gnorm_driver = {"gnorm", options, sizeof(settings), describe_groups};

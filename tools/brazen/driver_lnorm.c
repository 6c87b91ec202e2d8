#include <string.h>

#include "driver.h"
#include "row_data.h"

typedef enum direction { FWD_D, FWD_I, BWD_D, BWD_DW } direction;

// Bits, in the order of their letters. The last two are Brazen's own.
#define FLAG_LETTERS "GCHMAS"
enum { GIVEN = 1, SCALE = 2, SHIFT = 4, RMS = 8, ADDS = 16, STORES_SUM = 32 };

typedef struct settings {
    attributes attributes;
    tensor_spec src, dst, statistics;
    brz_dtype parameters;
    int direction;
    unsigned flags;
    float epsilon;
    bool in_place;
} settings;

static brz_status parse_direction(const char *text, void *value) {
    return parse_choice(text, "FWD_D, FWD_I, BWD_D, BWD_DW", value);
}

static brz_status parse_flags(const char *text, void *value) {
    static const char letters[] = FLAG_LETTERS;
    unsigned flags = 0;
    for (const char *letter = text; *letter; letter++) {
        const char *found = strchr(letters, *letter);
        if (!found) return expected("letters among " FLAG_LETTERS, text);
        flags |= 1u << (found - letters);
    }
    *(unsigned *)value = flags;
    return BRZ_OK;
}

// A lone tag is src's, and leaves dst to follow it.
static brz_status parse_tags(const char *text, void *value) {
    settings *s = value;
    fields parts;
    BRZ_TRY(split(text, ':', 1, 2, "SRC[:DST]", &parts));
    BRZ_TRY(parse_tag(parts.at[0], &s->src.tag));
    return parse_tag(parts.count > 1 ? parts.at[1] : "any", &s->dst.tag);
}

static brz_status parse_statistics_tag(const char *text, void *tag) {
    return parse_tag(strcmp(text, "undef") == 0 ? "any" : text, tag);
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"dir", "FWD_D", parse_direction, 1, {AT(direction)}},
    {"dt", "f32", parse_dtype, 2, {AT(src.dtype), AT(dst.dtype)}},
    {"tag", "abx", parse_tags, 1, {0}},
    {"strides", "", parse_strides, 2, {AT(src.strides), AT(dst.strides)}},
    {"stat_tag", "any", parse_statistics_tag, 1, {AT(statistics.tag)}},
    {"stat_dt", "f32", parse_dtype, 1, {AT(statistics.dtype)}},
    {"ss_dt", "f32", parse_dtype, 1, {AT(parameters)}},
    {"flags", "", parse_flags, 1, {AT(flags)}},
    {"eps", "0.0625", parse_float, 1, {AT(epsilon)}},
    {"inplace", "false", parse_bool, 1, {AT(in_place)}},
    {0},
};

// Backward, one NaN would hide every column's gradient.
static void shape_data(const problem *p, const operand *o, bool is_timing, void *data) {
    if (o->slot == BRZ_SRC && !is_timing && !((const brz_layer_norm_desc *)p->desc)->diff_dst)
        vary_rows(o, (int)o->actual.rank - 1, false, data);
}

static const brz_tensor *add_input(problem *p, brz_slot slot, const char *name,
                                   const tensor_spec *spec, const dim_list *dims) {
    const double low = spec->dtype == BRZ_U8 ? 0 : -3;
    return problem_add_range(p, slot, name, spec, dims, low, low + 8);
}

static const brz_tensor *add_side(problem *p, brz_slot slot, const char *name,
                                  const tensor_spec *spec, const dim_list *dims) {
    return problem_add(p, slot, ROLE_SIDE_OUTPUT, name, spec, dims, 0);
}

static void add_statistics(problem *p, const settings *s, dim_list dims,
                           brz_layer_norm_desc *desc) {
    const tensor_spec spec = s->statistics;
    dims.rank--;
    if (!dims.rank) dims = (dim_list){1, {1}};
    if (s->flags & GIVEN || s->direction >= BWD_D) {
        if (!desc->rms) desc->mean = problem_add_range(p, BRZ_MEAN, "mean", &spec, &dims, 0, 2);
        desc->variance = problem_add_range(p, BRZ_VARIANCE, "variance", &spec, &dims, 0.5, 8);
    } else if (s->direction == FWD_D) {
        if (!desc->rms) desc->mean = add_side(p, BRZ_MEAN, "mean", &spec, &dims);
        desc->variance = add_side(p, BRZ_VARIANCE, "variance", &spec, &dims);
    }
}

static void add_parameters(problem *p, const settings *s, int64_t length,
                           brz_layer_norm_desc *desc) {
    const tensor_spec spec = {.dtype = s->parameters, .tag = ROW_MAJOR};
    const dim_list dims = {1, {length}};
    if (s->flags & SCALE)
        desc->scale = problem_add_range(p, BRZ_SCALE, "scale", &spec, &dims, -2, 3);
    if (s->flags & SHIFT && s->direction < BWD_D)
        desc->shift = problem_add_range(p, BRZ_SHIFT, "shift", &spec, &dims, -2, 2);
    if (s->flags & SCALE && s->direction == BWD_DW)
        desc->diff_scale = add_side(p, BRZ_DIFF(BRZ_SCALE), "diff_scale", &spec, &dims);
    if (s->flags & SHIFT && s->direction == BWD_DW)
        desc->diff_shift = add_side(p, BRZ_DIFF(BRZ_SHIFT), "diff_shift", &spec, &dims);
}

static void add_data(problem *p, const settings *s, const dim_list *dims,
                     brz_layer_norm_desc *desc) {
    if (s->direction < BWD_D) {
        desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, dims, 0);
        desc->src = add_input(p, BRZ_SRC, "src", &s->src, dims);
        if (s->flags & ADDS) desc->src1 = add_input(p, BRZ_SRC1, "src1", &s->src, dims);
        if (s->flags & STORES_SUM) desc->dst1 = add_side(p, BRZ_DST1, "dst1", &s->src, dims);
        return;
    }
    tensor_spec dst = s->dst;
    if (dst.tag.layout == BRZ_ANY && !dst.strides.rank) dst.tag = s->src.tag;
    desc->diff_src = problem_add(p, BRZ_DIFF(BRZ_SRC), ROLE_OUTPUT, "diff_src", &s->src, dims, 0);
    desc->diff_dst = add_input(p, BRZ_DIFF(BRZ_DST), "diff_dst", &dst, dims);
    desc->src = add_input(p, BRZ_SRC, "src", &s->src, dims);
    if (s->flags & STORES_SUM)
        desc->diff_dst1 = add_input(p, BRZ_DIFF(BRZ_DST1), "diff_dst1", &s->src, dims);
}

static brz_post_ops add_attributes(problem *p, attributes given, int rank) {
    for (int i = 0; i < given.post_ops.count; i++) {
        dim_mask *mask = &given.post_ops.steps[i].operand.mask;
        if (mask->is_per_oc) mask->bits = 1u << (rank - 1);
    }
    return problem_add_attributes(p, &given);
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list dims;
    BRZ_TRY(parse_shapes(text, 1, 1, "a problem such as 128x768", &dims));
    if (s->direction < BWD_D && (s->flags & (ADDS | STORES_SUM)) == STORES_SUM)
        problem_judge(p, VERDICT_SKIPPED, "the flag S stores the sum that A makes");

    brz_layer_norm_desc *desc = BRZ_LAYER_NORM(.epsilon = s->epsilon, .rms = (s->flags & RMS) != 0,
                                               .given_statistics = (s->flags & GIVEN) != 0);
    add_data(p, s, &dims, desc);
    add_statistics(p, s, dims, desc);
    add_parameters(p, s, dims.at[dims.rank - 1], desc);
    desc->post_ops = add_attributes(p, s->attributes, dims.rank);
    p->shape_data = shape_data;
    if (s->in_place) problem_set_in_place(p);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver lnorm_driver = {"lnorm", options, sizeof(settings), describe};

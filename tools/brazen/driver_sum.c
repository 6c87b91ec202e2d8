#include "inputs.h"

typedef struct input_factors {
    int count;
    float at[BRZ_MAX_INPUTS];
} input_factors;

typedef struct settings {
    attributes attributes;
    input_specs tensors;
    input_factors factors;
    bool in_place;
} settings;

static brz_status parse_factors(const char *text, void *value) {
    input_factors *factors = value;
    return parse_each_input(text, parse_float, factors->at, sizeof *factors->at, &factors->count);
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    INPUT_OPTIONS("f32:f32"),
    {"scales", "1", parse_factors, 1, {AT(factors)}},
    {"inplace", "false", parse_bool, 1, {AT(in_place)}},
    {0},
};

// The factors are kept behind the descriptor.
typedef struct whole_desc {
    brz_sum_desc desc;
    float factors[BRZ_MAX_INPUTS];
} whole_desc;
_Static_assert(sizeof(whole_desc) <= MAX_DESC_BYTES, "it fits in a problem");

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    const int count = s->tensors.dtype_count;
    dim_list dims[BRZ_MAX_INPUTS];
    BRZ_TRY(parse_shapes(text, 1, 1, "a problem such as 8x64x32", dims));
    BRZ_TRY(check_field_count("scales", s->factors.count, count));
    whole_desc *whole = (whole_desc *)p->desc;
    for (int i = 0; i < count; i++) {
        dims[i] = dims[0];
        whole->factors[i] = s->factors.at[i % s->factors.count];
    }
    BRZ_TRY(problem_add_inputs(p, &s->tensors, dims, count, dims));
    whole->desc =
        *BRZ_SUM(.srcs = (const brz_tensor *const *)p->lists, .src_count = (uint32_t)count,
                 .factors = whole->factors, .dst = &p->operands[0].declared,
                 .post_ops = problem_add_attributes(p, &s->attributes));
    if (s->in_place) problem_set_in_place(p);
    return BRZ_OK;
}

const driver sum_driver = {"sum", options, sizeof(settings), describe};

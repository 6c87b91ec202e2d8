#include <string.h>

#include "driver.h"

typedef struct settings {
    attributes attributes;
    tensor_spec src, src1, condition, dst;
    brz_algorithm algorithm;
    bool in_place;
} settings;

// Without this option the condition is an s8 tensor of src's shape, which a type of 0 stands for.
static brz_status parse_condition(const char *text, void *value) {
    tensor_spec *spec = value;
    *spec = (tensor_spec){.tag.layout = BRZ_ANY, .mask.bits = ALL_DIMS};
    if (!*text) return BRZ_OK;
    fields parts;
    BRZ_TRY(split(text, '.', 1, 4, "DT[.MASK[.TAG[.STRIDES]]]", &parts));
    BRZ_TRY(parse_dtype(parts.at[0], &spec->dtype));
    return parse_spec(parts.at, spec);
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"sdt", "f32", parse_dtype, 2, {AT(src.dtype), AT(src1.dtype)}},
    {"ddt", "f32", parse_dtype, 1, {AT(dst.dtype)}},
    {"stag", "abx:any", parse_tag, 2, {AT(src.tag), AT(src1.tag)}},
    {"dtag", "any", parse_tag, 1, {AT(dst.tag)}},
    {"strides", "", parse_strides, 3, {AT(src.strides), AT(src1.strides), AT(dst.strides)}},
    {"alg", "add", parse_binary_algorithm, 1, {AT(algorithm)}},
    {"cond", "", parse_condition, 1, {AT(condition)}},
    {"inplace", "false", parse_bool, 1, {AT(in_place)}},
    {0},
};

// Extends shorter shapes with trailing ones, and derives dst's if it is not given.
static brz_status broadcast(dim_list shapes[3]) {
    const bool has_dst = shapes[2].rank > 0;
    const int rank = (int)brz_greater(brz_greater(shapes[0].rank, shapes[1].rank), shapes[2].rank);
    for (int i = 0; i < 3; i++)
        while (shapes[i].rank < rank) shapes[i].at[shapes[i].rank++] = 1;
    for (int dim = 0; dim < rank; dim++) {
        const int64_t a = shapes[0].at[dim], b = shapes[1].at[dim];
        if (!has_dst) shapes[2].at[dim] = a == 1 ? b : a;
        if ((a != 1 && a != shapes[2].at[dim]) || (b != 1 && b != shapes[2].at[dim]))
            return brz_fail(BRZ_INVALID, "expected dims that are equal or 1, but dim %d is neither",
                            dim);
    }
    return BRZ_OK;
}

static const brz_tensor *add_condition(const settings *s, const dim_list *src_dims, problem *p) {
    if (s->condition.dtype)
        return problem_add_masked(p, BRZ_CONDITION, ROLE_CONDITION, "condition", &s->condition);
    const tensor_spec spec = {.dtype = BRZ_S8, .tag.layout = BRZ_ANY};
    return problem_add(p, BRZ_CONDITION, ROLE_CONDITION, "condition", &spec, src_dims, 0);
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list shapes[3];
    BRZ_TRY(parse_shapes(text, 2, 3, "a problem such as 8x64x32:1x64", shapes));
    BRZ_TRY(broadcast(shapes));
    const size_t bytes = (size_t)shapes[0].rank * sizeof *shapes[0].at;
    const bool src_broadcasts = memcmp(shapes[0].at, shapes[2].at, bytes) != 0;
    if (chain_has(&s->attributes.post_ops, BRZ_SUM) && (s->in_place || src_broadcasts))
        p->broken_rule = "sum excludes running in place and broadcasting src";

    brz_binary_desc *desc = BRZ_BINARY(.algorithm = s->algorithm);
    desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &shapes[2], 0);
    desc->src = problem_add(p, BRZ_SRC, ROLE_VALUES, "src", &s->src, &shapes[0], 0);
    desc->src1 = problem_add(p, BRZ_SRC1, ROLE_VALUES, "src1", &s->src1, &shapes[1], 0);
    if (s->algorithm == BRZ_SELECT) desc->condition = add_condition(s, &shapes[0], p);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    if (s->in_place) problem_set_in_place(p);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver binary_driver = {"binary", options, sizeof(settings), describe};

#include <stdlib.h>
#include <string.h>

#include "inputs.h"
#include "support.h"

typedef struct settings {
    attributes attributes;
    input_specs tensors;
    int64_t axis;
} settings;

#define AT(field) offsetof(settings, field)
static const option options[] = {
    INPUT_OPTIONS("f32"),
    {"axis", "1", parse_count, 1, {AT(axis)}},
    {0},
};

static brz_status parse_shape(const char *text, void *dims) {
    return parse_shapes(text, 1, 1, "a problem such as 8x64x32:8x16x32", dims);
}

static brz_status join(const dim_list *shapes, int count, int64_t axis, dim_list *whole) {
    *whole = shapes[0];
    if (axis >= whole->rank) return brz_fail(BRZ_INVALID, "expected more dims than --axis");
    for (const dim_list *shape = shapes + 1; shape < shapes + count; shape++) {
        bool fits = shape->rank == whole->rank &&
                    !__builtin_add_overflow(whole->at[axis], shape->at[axis], &whole->at[axis]);
        for (int dim = 0; fits && dim < whole->rank; dim++)
            fits = dim == axis || shape->at[dim] == whole->at[dim];
        if (!fits) return brz_fail(BRZ_INVALID, "expected shapes that differ only along --axis");
    }
    return BRZ_OK;
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list shapes[BRZ_MAX_INPUTS], whole;
    int count;
    const size_t name_at = strcspn(text, "n"); // the name may hold a colon
    char *unnamed = must_have(strndup(text, name_at + (text[name_at] != '\0')));
    const brz_status parsed =
        parse_each_input(unnamed, parse_shape, shapes, sizeof *shapes, &count);
    free(unnamed);
    BRZ_TRY(parsed);
    BRZ_TRY(join(shapes, count, s->axis, &whole));
    BRZ_TRY(problem_add_inputs(p, &s->tensors, &whole, count, shapes));
    problem_set_desc(p, BRZ_CONCAT(.srcs = (const brz_tensor *const *)p->lists,
                                   .src_count = (uint32_t)count, .axis = (int32_t)s->axis,
                                   .dst = &p->operands[0].declared,
                                   .post_ops = problem_add_attributes(p, &s->attributes)));
    return BRZ_OK;
}

const driver concat_driver = {"concat", options, sizeof(settings), describe};

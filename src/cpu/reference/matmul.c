// Matmul: one dot product per element.
#include <stdlib.h>

#include "cpu/reference/lines.h"

typedef struct operands {
    ref_lines src, weights;
    double roundoff;
} operands;

static ref_range matmul_value(const ref_problem *problem, const int64_t *index) {
    const operands *o = problem->state;
    const ref_range product =
        ref_dot(&o->src, index, &o->weights, index, 0, o->src.depth, o->roundoff);
    if (!problem->bias) return product;
    return ref_pairwise(BRZ_ADD, ref_in_f32(product), ref_input(problem->bias, index));
}

bool ref_prepare_matmul(ref_problem *problem) {
    const brz_matmul_desc *desc = problem->desc;
    problem->value = matmul_value;
    problem->post_ops = desc->post_ops;
    operands *o = problem->state = calloc(1, sizeof *o);
    if (!o) return false;
    const bool gathered = ref_gather_lines(&o->src, problem->src, true) &&
                          ref_gather_lines(&o->weights, problem->weights, false);
    problem->rows = (void *)o->src.values;
    problem->columns = (void *)o->weights.values;
    if (gathered)
        o->roundoff = ref_product_roundoff(&o->src, &o->weights, desc->math, problem->exact_sums);
    return gathered;
}

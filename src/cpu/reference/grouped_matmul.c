// Grouped matmul, for ends that are in order and cover their dim.
#include <stdlib.h>

#include "cpu/reference/lines.h"

typedef struct groups {
    ref_lines src, weights;
    double roundoff;
    const ref_argument *ends;
    brz_tensor by_row[BRZ_MAX_POST_OPS]; // what stands in for operands that have values per group
    float values[];
} groups;

static int64_t end_of(const ref_argument *ends, int64_t g) {
    return g < 0 ? 0 : (int64_t)ref_load(BRZ_S32, ends->data, ref_offset(ends->tensor, &g));
}

static int64_t group_of(const ref_argument *ends, int64_t row) {
    int64_t g = 0;
    while (end_of(ends, g) <= row) g++;
    return g;
}

static ref_range over_m(const ref_problem *problem, const int64_t *index) {
    const groups *s = problem->state;
    const int64_t g = group_of(s->ends, index[0]);
    const ref_range product = ref_dot(&s->src, index, &s->weights, (int64_t[]){g, 0, index[1]}, 0,
                                      s->src.depth, s->roundoff);
    if (!problem->bias) return product;
    return ref_pairwise(BRZ_ADD, ref_in_f32(product),
                        ref_input(problem->bias, (int64_t[]){g, index[1]}));
}

static ref_range over_k(const ref_problem *problem, const int64_t *index) {
    const groups *s = problem->state;
    const int64_t first = end_of(s->ends, index[0] - 1);
    return ref_dot(&s->src, index + 1, &s->weights, index + 1, first,
                   end_of(s->ends, index[0]) - first, s->roundoff);
}

static bool is_per_group(const ref_problem *problem, const ref_argument *a) {
    return (a->slot & 255) == BRZ_POST_OP(0) && a->tensor->rank > problem->dst->tensor->rank;
}

// Repeats each group's values for its rows, so that the chain reads them like any other operand.
static void spread_operands(ref_problem *problem, groups *s) {
    const int64_t rows = problem->dst->tensor->dims[0];
    float *to = s->values;
    for (int i = 0; i < problem->argument_count; i++) {
        ref_argument *a = &problem->arguments[i];
        if (!is_per_group(problem, a)) continue;
        const int64_t cols = a->tensor->dims[2];
        for (int64_t at = 0; at < rows * cols; at++)
            to[at] =
                (float)ref_input(a, (int64_t[]){group_of(s->ends, at / cols), 0, at % cols}).exact;
        s->by_row[a->slot >> 8] =
            *BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(rows, cols), BRZ_STRIDES(cols, 1));
        a->tensor = &s->by_row[a->slot >> 8];
        a->data = to;
        to += rows * cols;
    }
}

bool ref_prepare_grouped_matmul(ref_problem *problem) {
    const brz_grouped_matmul_desc *desc = problem->desc;
    problem->value = problem->dst->tensor->rank == 2 ? over_m : over_k;
    problem->post_ops = desc->post_ops;
    int64_t spread = 0;
    for (int i = 0; i < problem->argument_count; i++)
        if (is_per_group(problem, &problem->arguments[i]))
            spread += problem->dst->tensor->dims[0] * problem->arguments[i].tensor->dims[2];
    groups *s = problem->state = calloc(1, sizeof *s + (size_t)spread * sizeof *s->values);
    if (!s || !ref_gather_operands(problem, &s->src, &s->weights)) return false;
    s->ends = ref_argument_in(problem, BRZ_GROUP_ENDS);
    s->roundoff = ref_result_roundoff(problem, &s->src, &s->weights, desc->math);
    spread_operands(problem, s);
    return true;
}

// Gated MLP. Each hidden value is a range, whose width carries into the last product.
#include <math.h>
#include <stdlib.h>

#include "cpu/reference/lines.h"

typedef struct layers {
    ref_lines down;
    double roundoff;
    ref_range hidden[]; // a row for each of dst's
} layers;

static int64_t count_rows(const brz_tensor *tensor) {
    int64_t rows = 1;
    for (uint32_t dim = 0; dim + 1 < tensor->rank; dim++) rows *= tensor->dims[dim];
    return rows;
}

static int64_t row_at(const brz_tensor *dst, const int64_t *index) {
    int64_t row = 0;
    for (uint32_t dim = 0; dim + 1 < dst->rank; dim++) row = row * dst->dims[dim] + index[dim];
    return row;
}

static ref_range hidden_value(const ref_problem *problem, const int64_t *index) {
    const layers *s = problem->state;
    const brz_tensor *dst = problem->dst->tensor;
    return s->hidden[row_at(dst, index) * dst->dims[dst->rank - 1] + index[dst->rank - 1]];
}

static ref_range gated_value(const ref_problem *problem, const int64_t *index) {
    const layers *s = problem->state;
    const brz_tensor *dst = problem->dst->tensor;
    const int64_t row = row_at(dst, index), depth = s->down.depth;
    double exact = 0, middle = 0, radius = 0, magnitude = 0;
    for (int64_t k = 0; k < depth; k++) {
        const ref_range *h = &s->hidden[row * depth + k];
        const double weight = ref_line_value(&s->down, (int64_t[]){k, index[dst->rank - 1]});
        exact += h->exact * weight;
        middle += (h->low + h->high) / 2 * weight;
        radius += (h->high - h->low) / 2 * fabs(weight);
        magnitude += fmax(fabs(h->low), fabs(h->high)) * fabs(weight);
    }
    if (!isfinite(magnitude)) return (ref_range){exact, -INFINITY, INFINITY, .may_be_nan = true};
    ref_range sum = ref_widened(ref_exactly(middle),
                                radius + 4 * sqrt((double)depth) * s->roundoff * magnitude);
    sum.exact = exact;
    return sum;
}

// `inputs` are src, gate and up.
static void compute_hidden(const ref_problem *problem, const ref_lines inputs[3], brz_dtype dtype,
                           layers *s) {
    const brz_gated_mlp_desc *desc = problem->desc;
    const brz_tensor *src = problem->src->tensor;
    const int64_t width = inputs[1].operand->tensor->dims[1], count = count_rows(src) * width;
#pragma omp parallel for if (count * inputs->depth > 1 << 22)
    for (int64_t at = 0; at < count; at++) {
        int64_t index[BRZ_MAX_RANK] = {0}, row = at / width;
        for (int dim = (int)src->rank - 2; dim >= 0; row /= src->dims[dim--])
            index[dim] = row % src->dims[dim];
        ref_range products[2];
        for (int i = 0; i < 2; i++) {
            const ref_lines *weights = &inputs[1 + i];
            const double roundoff =
                ref_product_roundoff(inputs, weights, desc->math, problem->exact_sums);
            products[i] = ref_in_f32(ref_dot(inputs, index, weights, (int64_t[]){0, at % width}, 0,
                                             inputs->depth, roundoff));
        }
        const ref_range gate =
            ref_eltwise(desc->activation, products[0], desc->activation == BRZ_SWISH, 0, false);
        const ref_range product = ref_pairwise(BRZ_MUL, gate, ref_stored(products[1], dtype));
        s->hidden[at] = desc->down ? ref_stored(product, dtype) : product;
    }
}

bool ref_prepare_gated_mlp(ref_problem *problem) {
    const brz_gated_mlp_desc *desc = problem->desc;
    const ref_argument *down = ref_argument_in(problem, BRZ_DOWN_WEIGHTS);
    const brz_tensor *src = problem->src->tensor;
    const ref_argument *gate = ref_argument_in(problem, BRZ_GATE_WEIGHTS);
    problem->value = down ? gated_value : hidden_value;
    problem->post_ops = desc->post_ops;
    layers *s = problem->state = calloc(
        1, sizeof *s + (size_t)(count_rows(src) * gate->tensor->dims[1]) * sizeof *s->hidden);
    if (!s || (down && !ref_gather_lines(&s->down, down, false))) return false;
    problem->columns = (void *)s->down.values;

    const brz_tensor hidden = {.dtype = ref_bits(src->dtype) == 16 ? src->dtype : BRZ_F32};
    if (down)
        s->roundoff =
            ref_product_roundoff(&(ref_lines){.operand = &(ref_argument){.tensor = &hidden}},
                                 &s->down, desc->math, false);
    ref_lines inputs[3] = {{0}};
    const bool gathered =
        ref_gather_lines(&inputs[0], problem->src, true) &&
        ref_gather_lines(&inputs[1], gate, false) &&
        ref_gather_lines(&inputs[2], ref_argument_in(problem, BRZ_UP_WEIGHTS), false);
    if (gathered) compute_hidden(problem, inputs, hidden.dtype, s);
    for (int i = 0; i < 3; i++) free(inputs[i].values);
    return gathered;
}

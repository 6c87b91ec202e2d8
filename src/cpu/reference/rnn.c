// The RNN's reference: its arrays, products and results.
#include "cpu/reference/rnn.h"

#include <stdlib.h>

enum { PARALLEL_TERMS = 1 << 22, MAX_RESULTS = 16 };

// One allocation: each output's values follow those of the one before.
typedef struct results {
    int count;
    brz_slot slots[MAX_RESULTS];
    ball *values[MAX_RESULTS];
    ball room[];
} results;

static int64_t count_of(const brz_tensor *tensor) {
    int64_t count = 1;
    for (uint32_t dim = 0; dim < tensor->rank; dim++) count *= tensor->dims[dim];
    return count;
}

static int64_t dim_from_last(const ref_problem *problem, brz_slot slot, uint32_t back) {
    const brz_tensor *tensor = ref_argument_in(problem, slot)->tensor;
    return back < tensor->rank ? tensor->dims[tensor->rank - 1 - back] : 1;
}

static double only_value(const ref_argument *argument) {
    return argument ? ref_load(argument->tensor->dtype, argument->data, 0) : 0;
}

ball *ref_rnn_array(ref_network *net, int64_t count) {
    void **link = calloc(1, sizeof *link + (size_t)count * sizeof(ball));
    net->out_of_memory |= !link;
    if (!link) return NULL;
    *link = net->allocations;
    net->allocations = link;
    return (ball *)(link + 1);
}

static void load(const ref_argument *argument, ball *values) {
    const brz_tensor *tensor = argument->tensor;
    int64_t index[BRZ_MAX_RANK] = {0};
    for (int64_t i = 0, count = count_of(tensor); i < count; i++) {
        if (argument->scales) {
            const ref_range x = ref_input(argument, index);
            values[i] = ball_between(x.exact, x.low, x.high);
        } else {
            values[i] = ball_of(ref_load(tensor->dtype, argument->data, ref_offset(tensor, index)));
        }
        for (int dim = (int)tensor->rank - 1; dim >= 0 && ++index[dim] == tensor->dims[dim]; dim--)
            index[dim] = 0;
    }
}

ball *ref_rnn_input(ref_network *net, brz_slot slot, int64_t count) {
    const ref_argument *argument = ref_argument_in(net->problem, slot);
    ball *values = ref_rnn_array(net, count);
    if (argument && values) load(argument, values);
    return values;
}

static ball *result_in(const ref_problem *problem, brz_slot slot) {
    const results *r = problem->state;
    for (int i = 0; i < r->count; i++)
        if (r->slots[i] == slot) return r->values[i];
    return NULL;
}

ball *ref_rnn_output(ref_network *net, brz_slot slot, int64_t count) {
    ball *values = result_in(net->problem, slot);
    return values ? values : ref_rnn_array(net, count);
}

// An int8 product sums the stored integers, which are larger than their values by the zero point.
static double slack(const ref_network *net) { return 2 * fabs(net->zero_point * net->scale); }

void ref_rnn_multiply(const ref_network *net, int64_t rows, int64_t depth, int64_t cols, ref_grid a,
                      ref_grid b, ball *to, int64_t pitch) {
    const double error = ball_sum_error(depth) + net->roundoff;
#pragma omp parallel for if (rows * depth * cols > PARALLEL_TERMS)
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t k = 0; k < depth; k++) {
            const ball x = a.at[i * a.down + k * a.across];
            const double reach = ball_reach(x) + error * (ball_reach(x) + slack(net));
            for (int64_t j = 0; j < cols; j++) {
                const ball y = b.at[k * b.down + j * b.across];
                ball *sum = &to[i * pitch + j];
                sum->exact += x.exact * y.exact;
                sum->middle += x.middle * y.middle;
                sum->radius += reach * ball_reach(y) - fabs(x.middle * y.middle);
            }
        }
    }
}

static ball rounded(brz_dtype dtype, ball x) {
    return ball_between(ref_round(dtype, x.exact, REF_NEAREST_EVEN),
                        ref_round(dtype, x.middle - x.radius, REF_NEAREST_EVEN),
                        ref_round(dtype, x.middle + x.radius, REF_NEAREST_EVEN));
}

static ball quantised(ball x, double scale, double zero_point) {
    ball quotient = ball_mul(x, ball_of(1 / scale));
    quotient.radius += BALL_FUNCTION_ULPS * BALL_ULP * ball_reach(quotient);
    return ball_add(quotient, ball_of(zero_point));
}

// Rounding usually takes a whole range to one value, and so stops errors from spreading.
ball ref_rnn_as_state(const ref_network *net, ball x) {
    if (net->dtype == BRZ_F32) return x;
    if (!ref_is_integer(net->dtype)) return rounded(net->dtype, x);
    const ball stored = rounded(net->dtype, quantised(x, net->scale, net->zero_point));
    return ball_mul(ball_sub(stored, ball_of(net->zero_point)), ball_of(net->scale));
}

static ball result_at(const ref_problem *problem, const ref_argument *output,
                      const int64_t *index) {
    int64_t position = 0;
    for (uint32_t dim = 0; dim < output->tensor->rank; dim++)
        position = position * output->tensor->dims[dim] + index[dim];
    return result_in(problem, output->slot)[position];
}

static ref_range main_value(const ref_problem *problem, const int64_t *index) {
    return ball_range(result_at(problem, problem->dst, index));
}

// The workspace's contents are the library's own affair.
static ref_range side_value(const ref_problem *problem, brz_slot slot, const int64_t *index) {
    if (slot == BRZ_WORKSPACE) return ball_anything(0);
    const ref_argument *output = ref_argument_in(problem, slot);
    const ball x = result_at(problem, output, index);
    if (!output->scales) return ball_range(x);
    return ball_range(quantised(x, only_value(output->scales), only_value(output->zero_points)));
}

static bool is_result(brz_slot slot) {
    const brz_slot base = slot & ~BRZ_DIFF(0);
    const bool is_dst = base == BRZ_DST || base == BRZ_RNN_DST_STATE || base == BRZ_RNN_DST_CELL;
    return is_dst == (base == slot);
}

static bool is_accumulated(const brz_rnn_desc *desc, brz_slot slot) {
    const brz_slot base = slot ^ BRZ_DIFF(0);
    return desc->accumulate && (base == BRZ_WEIGHTS || base == BRZ_BIAS ||
                                (base >= BRZ_RNN_STATE_WEIGHTS && base <= BRZ_RNN_PROJECTION));
}

static results *allocate_results(const ref_problem *problem) {
    const ref_argument *end = problem->arguments + problem->argument_count;
    int64_t total = 0;
    for (const ref_argument *a = problem->arguments; a < end; a++)
        if (is_result(a->slot)) total += count_of(a->tensor);
    results *r = calloc(1, sizeof *r + (size_t)total * sizeof(ball));
    total = 0;
    for (const ref_argument *a = problem->arguments; a < end && r; a++) {
        if (!is_result(a->slot)) continue;
        r->slots[r->count] = a->slot;
        r->values[r->count++] = r->room + total;
        total += count_of(a->tensor);
    }
    return r;
}

static bool add_old_gradients(ref_network *net) {
    const results *r = net->problem->state;
    for (int i = 0; i < r->count; i++) {
        if (!is_accumulated(net->desc, r->slots[i])) continue;
        const int64_t count = count_of(ref_argument_in(net->problem, r->slots[i])->tensor);
        const ball *old = ref_rnn_input(net, r->slots[i], count);
        if (!old) return false;
        for (int64_t at = 0; at < count; at++)
            r->values[i][at] = ball_add(r->values[i][at], old[at]);
    }
    return true;
}

// Both operands may be rounded, or cut short, to the least exact type that is allowed.
static double operand_roundoff(const brz_rnn_desc *desc) {
    const bool has_f32 = desc->src->dtype == BRZ_F32 || desc->weights->dtype == BRZ_F32 ||
                         desc->state_weights->dtype == BRZ_F32 ||
                         (desc->projection && desc->projection->dtype == BRZ_F32);
    if (!has_f32 || desc->math == BRZ_MATH_STRICT) return 0;
    return desc->math == BRZ_MATH_TF32 || desc->math == BRZ_MATH_F16 ? 0x1p-9 : 0x1p-7;
}

bool ref_prepare_rnn(ref_problem *problem) {
    const brz_rnn_desc *desc = problem->desc;
    const brz_slot last_matrix = desc->projection ? BRZ_RNN_PROJECTION : BRZ_WEIGHTS;
    ref_network net = {.problem = problem,
                       .desc = desc,
                       .layers = dim_from_last(problem, BRZ_WEIGHTS, 4),
                       .directions = dim_from_last(problem, BRZ_WEIGHTS, 3),
                       .steps = dim_from_last(problem, BRZ_SRC, 2),
                       .batch = dim_from_last(problem, BRZ_SRC, 1),
                       .gates = dim_from_last(problem, BRZ_WEIGHTS, 1),
                       .inputs = dim_from_last(problem, BRZ_SRC, 0),
                       .states = dim_from_last(problem, BRZ_RNN_STATE_WEIGHTS, 2),
                       .hidden = dim_from_last(problem, BRZ_WEIGHTS, 0),
                       .outputs = dim_from_last(problem, last_matrix, 0),
                       .update = desc->reset_first,
                       .reset = !desc->reset_first,
                       .dtype = problem->src->tensor->dtype,
                       .scale = only_value(problem->src->scales),
                       .zero_point = only_value(problem->src->zero_points),
                       .roundoff = operand_roundoff(desc)};
    net.bias_rows = net.gates + (desc->cell == BRZ_RNN_LBR_GRU && !desc->state_bias);
    problem->value = main_value;
    problem->side_value = side_value;
    problem->post_ops = desc->post_ops;
    problem->state = allocate_results(problem);
    net.tracks = calloc((size_t)(net.layers * net.directions), sizeof *net.tracks);
    const bool done = problem->state && net.tracks && ref_rnn_forward(&net) &&
                      (!desc->diff_dst || (ref_rnn_backward(&net) && add_old_gradients(&net)));
    free(net.tracks);
    for (void **next; net.allocations; net.allocations = next) {
        next = *net.allocations;
        free(net.allocations);
    }
    return done;
}

// The post-op chain, which follows each primitive's own value.
#include <stdlib.h>
#include <string.h>

#include "cpu/reference/problem.h"

static double load_as(brz_dtype dtype, const ref_argument *argument, const int64_t *index) {
    return ref_load(dtype, argument->data, ref_offset(argument->tensor, index));
}

static double load(const ref_argument *argument, const int64_t *index) {
    return load_as(argument->tensor->dtype, argument, index);
}

static ref_range entering(const ref_argument *argument, double x) {
    return ref_in_f32(ref_held(ref_exactly(x), argument->in_f64));
}

// The scale or zero point of one element of `owner`. They have the same rank.
static ref_range factor_of(const ref_argument *factors, const ref_argument *owner,
                           const int64_t *index) {
    int64_t group[BRZ_MAX_RANK] = {0};
    for (uint32_t dim = 0; dim < factors->tensor->rank; dim++)
        group[dim] = index[dim] / (owner->tensor->dims[dim] / factors->tensor->dims[dim]);
    return entering(factors, load(factors, group));
}

ref_range ref_input(const ref_argument *argument, const int64_t *index) {
    ref_range x = entering(argument, load(argument, index));
    if (argument->zero_points)
        x = ref_pairwise(BRZ_SUB, x, factor_of(argument->zero_points, argument, index));
    if (argument->scales)
        x = ref_pairwise(BRZ_MUL, x, factor_of(argument->scales, argument, index));
    return x;
}

ref_range ref_quantised(ref_range x, const ref_argument *dst, const int64_t *index) {
    if (dst->scales) x = ref_pairwise(BRZ_DIV, ref_in_f32(x), factor_of(dst->scales, dst, index));
    if (dst->zero_points)
        x = ref_pairwise(BRZ_ADD, ref_in_f32(x), factor_of(dst->zero_points, dst, index));
    return x;
}

ref_range ref_binary(brz_algorithm algorithm, ref_range x, const ref_argument *operand,
                     const ref_argument *condition, const int64_t *index) {
    const ref_range y = ref_input(operand, index);
    if (algorithm == BRZ_SELECT) return load(condition, index) != 0 ? x : y;
    return ref_pairwise(algorithm, x, y);
}

static ref_range sum_step(const brz_post_op *op, ref_range x, const ref_argument *dst,
                          const int64_t *index) {
    if (op->alpha == 0) return x; // the old destination is not read
    const double raw = load_as(op->dtype ? op->dtype : dst->tensor->dtype, dst, index);
    const ref_range old =
        ref_pairwise(BRZ_SUB, entering(dst, raw), entering(dst, (float)op->zero_point));
    return ref_pairwise(BRZ_ADD, x, ref_pairwise(BRZ_MUL, old, ref_exactly(op->alpha)));
}

ref_range ref_chain(const ref_problem *problem, const int64_t *index, ref_range *outputs) {
    ref_range x = ref_held(problem->value(problem, index), problem->in_f64);
    int stores = 0;
    for (int i = 0; i < problem->step_count; i++) {
        const ref_step *step = &problem->steps[i];
        const brz_post_op *op = step->op;
        x = ref_in_f32(x);
        if (op->algorithm == BRZ_STORE)
            outputs[++stores] = ref_stored(x, step->operand->tensor->dtype);
        else if (op->algorithm == BRZ_SUM)
            x = sum_step(op, x, problem->dst, index);
        else if (op->algorithm == BRZ_DROPOUT)
            x = ref_dropout(problem, x, index);
        else if (step->operand)
            x = ref_binary(op->algorithm, x, step->operand, step->condition, index);
        else
            x = ref_eltwise(op->algorithm, x, op->alpha, op->beta, step->coarse);
    }
    return x;
}

void ref_evaluate(const ref_problem *problem, const int64_t *index, ref_range *outputs) {
    ref_range x = ref_chain(problem, index, outputs);
    x = problem->narrowed ? problem->narrowed(problem, x, index)
                          : ref_quantised(x, problem->dst, index);
    // An s32 that no step has touched reaches an s32 destination whole.
    const brz_dtype dtype = problem->dst->tensor->dtype;
    outputs[0] = ref_stored(dtype == BRZ_S32 ? x : ref_in_f32(x), dtype);
}

ref_range ref_evaluate_side(const ref_problem *problem, brz_slot slot, const int64_t *index) {
    if (slot == BRZ_DROPOUT_MASK) return ref_exactly(ref_dropout_keeps(problem, index));
    const brz_dtype dtype = ref_argument_in(problem, slot)->tensor->dtype;
    const ref_range x = ref_held(problem->side_value(problem, slot, index), problem->in_f64);
    return ref_stored(ref_in_f32(x), dtype);
}

const ref_argument *ref_argument_in(const ref_problem *problem, brz_slot slot) {
    for (int i = 0; i < problem->argument_count; i++)
        if (problem->arguments[i].slot == slot) return &problem->arguments[i];
    return NULL;
}

static bool is_narrow(const ref_argument *output) {
    return output && ref_bytes(output->tensor->dtype) <= 2;
}

static void bind_steps(ref_problem *problem) {
    const brz_post_ops post_ops = problem->post_ops;
    problem->step_count = (int)post_ops.count;
    problem->coarse = is_narrow(problem->dst);
    for (int i = problem->step_count - 1; i >= 0; i--) {
        ref_step *step = &problem->steps[i];
        step->op = &post_ops.steps[i];
        step->operand = ref_argument_in(problem, BRZ_POST_OP(i));
        step->condition = ref_argument_in(problem, BRZ_POST_OP_CONDITION(i));
        if (step->op->algorithm == BRZ_STORE && !is_narrow(step->operand)) problem->coarse = false;
        step->coarse = problem->coarse;
    }
}

static bool (*const preparers[])(ref_problem *) = {
    [BRZ_KIND_MATMUL] = ref_prepare_matmul,
    [BRZ_KIND_ELTWISE] = ref_prepare_eltwise,
    [BRZ_KIND_BINARY] = ref_prepare_binary,
    [BRZ_KIND_REORDER] = ref_prepare_reorder,
    [BRZ_KIND_PRELU] = ref_prepare_prelu,
    [BRZ_KIND_SUM] = ref_prepare_sum,
    [BRZ_KIND_CONCAT] = ref_prepare_concat,
    [BRZ_KIND_SHUFFLE] = ref_prepare_shuffle,
    [BRZ_KIND_SOFTMAX] = ref_prepare_softmax,
    [BRZ_KIND_LAYER_NORM] = ref_prepare_layer_norm,
    [BRZ_KIND_BATCH_NORM] = ref_prepare_batch_norm,
    [BRZ_KIND_GROUP_NORM] = ref_prepare_group_norm,
    [BRZ_KIND_REDUCTION] = ref_prepare_reduction,
    [BRZ_KIND_POOLING] = ref_prepare_pooling,
    [BRZ_KIND_RESAMPLING] = ref_prepare_resampling,
    [BRZ_KIND_LRN] = ref_prepare_lrn,
    [BRZ_KIND_ZEROPAD] = ref_prepare_zeropad,
    [BRZ_KIND_CONVOLUTION] = ref_prepare_convolution,
    [BRZ_KIND_DECONVOLUTION] = ref_prepare_deconvolution,
    [BRZ_KIND_INNER_PRODUCT] = ref_prepare_inner_product,
    [BRZ_KIND_GROUPED_MATMUL] = ref_prepare_grouped_matmul,
    [BRZ_KIND_GATED_MLP] = ref_prepare_gated_mlp,
    [BRZ_KIND_ATTENTION] = ref_prepare_attention,
    [BRZ_KIND_RNN] = ref_prepare_rnn,
    [BRZ_KIND_SPARSE_MATMUL] = ref_prepare_sparse_matmul,
};

ref_problem *ref_create(const void *desc, const ref_argument *arguments, int argument_count,
                        ref_sums sums) {
    ref_problem *problem = malloc(sizeof *problem + (size_t)argument_count * sizeof *arguments);
    if (!problem) return NULL;
    *problem = (ref_problem){.desc = desc,
                             .argument_count = argument_count,
                             .dst = problem->arguments,
                             .exact_sums = sums == REF_EXACT_SUMS,
                             .short_sums = sums == REF_SHORT_SUMS};
    memcpy(problem->arguments, arguments, (size_t)argument_count * sizeof *arguments);
    for (int i = 0; i < argument_count; i++)
        problem->in_f64 |= arguments[i].tensor->dtype == BRZ_F64;
    for (ref_argument *a = problem->arguments; a < problem->arguments + argument_count; a++) {
        a->in_f64 = problem->in_f64;
        if (a->slot & BRZ_SCALES(BRZ_ZERO_POINTS(0))) continue;
        a->scales = ref_argument_in(problem, BRZ_SCALES(a->slot));
        a->zero_points = ref_argument_in(problem, BRZ_ZERO_POINTS(a->slot));
    }
    problem->src = ref_argument_in(problem, BRZ_SRC);
    problem->src1 = ref_argument_in(problem, BRZ_SRC1);
    problem->weights = ref_argument_in(problem, BRZ_WEIGHTS);
    problem->bias = ref_argument_in(problem, BRZ_BIAS);
    problem->condition = ref_argument_in(problem, BRZ_CONDITION);
    const bool prepared = preparers[((const uint32_t *)desc)[1]](problem);
    bind_steps(problem);
    if (prepared) return problem;
    ref_destroy(problem);
    return NULL;
}

void ref_destroy(ref_problem *problem) {
    if (!problem) return;
    free(problem->state);
    free(problem->rows);
    free(problem->columns);
    free(problem);
}

// The post-op chain, and the primitives that are no more than one of its steps.
#include <stdlib.h>

#include "cpu/reference/problem.h"

static double load_as(brz_dtype dtype, const ref_argument *argument, const int64_t *index) {
    return ref_load(dtype, argument->data, ref_offset(argument->tensor, index));
}

static double load(const ref_argument *argument, const int64_t *index) {
    return load_as(argument->tensor->dtype, argument, index);
}

ref_range ref_input(const ref_argument *argument, const int64_t *index) {
    return ref_in_f32(ref_exactly(load(argument, index)));
}

static ref_range binary_step(brz_algorithm algorithm, ref_range x, const ref_argument *operand,
                             const ref_argument *condition, const int64_t *index) {
    const ref_range y = ref_input(operand, index);
    if (algorithm == BRZ_SELECT) return load(condition, index) != 0 ? x : y;
    return ref_pairwise(algorithm, x, y);
}

static ref_range sum_step(const brz_post_op *op, ref_range x, const ref_argument *dst,
                          const int64_t *index) {
    if (op->alpha == 0) return x; // the old destination is not read
    const double raw = load_as(op->dtype ? op->dtype : dst->tensor->dtype, dst, index);
    const ref_range old = ref_pairwise(BRZ_SUB, ref_in_f32(ref_exactly(raw)),
                                       ref_in_f32(ref_exactly(op->zero_point)));
    return ref_pairwise(BRZ_ADD, x, ref_pairwise(BRZ_MUL, old, ref_exactly(op->alpha)));
}

void ref_evaluate(const ref_problem *problem, const int64_t *index, ref_range *outputs) {
    ref_range x = problem->value(problem, index);
    int stores = 0;
    for (int i = 0; i < problem->step_count; i++) {
        const ref_step *step = &problem->steps[i];
        const brz_post_op *op = step->op;
        x = ref_in_f32(x);
        if (op->algorithm == BRZ_STORE)
            outputs[++stores] = ref_stored(x, step->operand->tensor->dtype);
        else if (op->algorithm == BRZ_SUM)
            x = sum_step(op, x, problem->dst, index);
        else if (step->operand)
            x = binary_step(op->algorithm, x, step->operand, step->condition, index);
        else
            x = ref_eltwise(op->algorithm, x, op->alpha, op->beta, step->coarse);
    }
    // An s32 that no step has touched reaches an s32 destination whole.
    const brz_dtype dtype = problem->dst->tensor->dtype;
    outputs[0] = ref_stored(dtype == BRZ_S32 ? x : ref_in_f32(x), dtype);
}

static ref_range eltwise_value(const ref_problem *problem, const int64_t *index) {
    const brz_eltwise_desc *desc = problem->desc;
    return ref_eltwise(desc->algorithm, ref_input(problem->src, index), desc->alpha, desc->beta,
                       problem->coarse);
}

static ref_range binary_value(const ref_problem *problem, const int64_t *index) {
    const brz_binary_desc *desc = problem->desc;
    return binary_step(desc->algorithm, ref_input(problem->src, index), problem->src1,
                       problem->condition, index);
}

static ref_range reorder_value(const ref_problem *problem, const int64_t *index) {
    return ref_exactly(load(problem->src, index));
}

static const ref_argument *find(const ref_argument *arguments, int count, brz_slot slot) {
    for (int i = 0; i < count; i++)
        if (arguments[i].slot == slot) return &arguments[i];
    return NULL;
}

static bool is_narrow(const ref_argument *output) {
    return output && ref_bytes(output->tensor->dtype) <= 2;
}

static void bind_steps(ref_problem *problem, brz_post_ops post_ops, const ref_argument *arguments,
                       int count) {
    problem->step_count = (int)post_ops.count;
    problem->coarse = is_narrow(problem->dst);
    for (int i = problem->step_count - 1; i >= 0; i--) {
        ref_step *step = &problem->steps[i];
        step->op = &post_ops.steps[i];
        step->operand = find(arguments, count, BRZ_POST_OP(i));
        step->condition = find(arguments, count, BRZ_POST_OP_CONDITION(i));
        if (step->op->algorithm == BRZ_STORE && !is_narrow(step->operand)) problem->coarse = false;
        step->coarse = problem->coarse;
    }
}

ref_problem *ref_create(const void *desc, const ref_argument *arguments, int argument_count,
                        bool exact_sums) {
    ref_problem *problem = malloc(sizeof *problem);
    if (!problem) return NULL;
    *problem = (ref_problem){
        .desc = desc,
        .src = find(arguments, argument_count, BRZ_SRC),
        .src1 = find(arguments, argument_count, BRZ_SRC1),
        .weights = find(arguments, argument_count, BRZ_WEIGHTS),
        .bias = find(arguments, argument_count, BRZ_BIAS),
        .condition = find(arguments, argument_count, BRZ_CONDITION),
        .dst = find(arguments, argument_count, BRZ_DST),
        .exact_sums = exact_sums,
    };
    brz_post_ops post_ops = {0};
    bool prepared = true;
    switch ((brz_kind)((const uint32_t *)desc)[1]) {
    case BRZ_KIND_MATMUL:
        post_ops = ((const brz_matmul_desc *)desc)->post_ops;
        prepared = ref_prepare_matmul(problem);
        break;
    case BRZ_KIND_ELTWISE:
        post_ops = ((const brz_eltwise_desc *)desc)->post_ops;
        problem->value = eltwise_value;
        break;
    case BRZ_KIND_BINARY:
        post_ops = ((const brz_binary_desc *)desc)->post_ops;
        problem->value = binary_value;
        break;
    case BRZ_KIND_REORDER:
        post_ops = ((const brz_reorder_desc *)desc)->post_ops;
        problem->value = reorder_value;
        break;
    }
    bind_steps(problem, post_ops, arguments, argument_count);
    if (prepared) return problem;
    ref_destroy(problem);
    return NULL;
}

void ref_destroy(ref_problem *problem) {
    if (!problem) return;
    free(problem->rows);
    free(problem->columns);
    free(problem);
}

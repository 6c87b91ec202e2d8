// Validation of post-op chains.
#include <stdio.h>

#include "ops/dropout.h"

#define FIRST_POST_OP_SIZE 40

static brz_status add_operand(brz_operation *op, brz_slot slot, const char *step_name,
                              const char *role, const brz_tensor *tensor, unsigned use,
                              int *index) {
    char name[sizeof op->operands[0].name];
    snprintf(name, sizeof name, "%s's %s", step_name, role);
    *index = op->operand_count;
    return brz_operation_add(op, slot, name, tensor, use);
}

static brz_status check_sum(const brz_operation *op, const char *name, uint32_t dtype) {
    const brz_dtype dst = op->operands[0].tensor.dtype;
    if (dtype >= BRZ_DTYPE_END)
        return brz_fail(BRZ_INVALID, "%s has dtype %u, which is not a brz_dtype", name, dtype);
    if (dtype && brz_dtype_bits(dtype) != brz_dtype_bits(dst))
        return brz_fail(BRZ_INVALID, "%s sums dst as %s, which is not as wide as its %s", name,
                        brz_dtype_name(dtype), brz_dtype_name(dst));
    if (dtype && !brz_dtype_is_implemented(dtype))
        return brz_fail(BRZ_UNSUPPORTED, "%s sums dst as %s, which is not supported", name,
                        brz_dtype_name(dtype));
    return BRZ_OK;
}

static brz_status add_step(brz_operation *op, int i, const char *name, const brz_post_op *theirs) {
    const uint32_t algorithm = theirs->algorithm;
    if (!brz_algorithm_name(algorithm))
        return brz_fail(BRZ_INVALID, "%s has algorithm %u, which is not a brz_algorithm", name,
                        algorithm);
    if (theirs->unused) return brz_fail(BRZ_INVALID, "%s sets `unused`, which must be 0", name);
    const bool has_operand = !brz_is_eltwise(algorithm) && algorithm != BRZ_SUM;
    if ((theirs->operand && !has_operand) || (theirs->condition && algorithm != BRZ_SELECT))
        return brz_fail(BRZ_INVALID, "%s is %s, which takes no %s", name,
                        brz_algorithm_name(algorithm), theirs->condition ? "condition" : "operand");
    if ((theirs->seed || theirs->offset || theirs->mask) && algorithm != BRZ_DROPOUT)
        return brz_fail(BRZ_INVALID, "%s is %s, which takes no seed, offset or mask", name,
                        brz_algorithm_name(algorithm));

    brz_post_step *step = &op->steps[op->step_count++];
    *step = (brz_post_step){.algorithm = algorithm,
                            .alpha = theirs->alpha,
                            .beta = theirs->beta,
                            .operand = BRZ_NO_OPERAND,
                            .condition = BRZ_NO_OPERAND};
    if (algorithm == BRZ_SUM) {
        BRZ_TRY(check_sum(op, name, theirs->dtype));
        step->dtype = theirs->dtype ? theirs->dtype : op->operands[0].tensor.dtype;
        step->zero_point = theirs->zero_point;
    }
    if (has_operand)
        BRZ_TRY(add_operand(op, BRZ_POST_OP(i), name, "operand", theirs->operand,
                            BRZ_BROADCASTS | (algorithm == BRZ_STORE ? BRZ_WRITTEN : BRZ_READ),
                            &step->operand));
    if (algorithm == BRZ_SELECT)
        BRZ_TRY(add_operand(op, BRZ_POST_OP_CONDITION(i), name, "condition", theirs->condition,
                            BRZ_BROADCASTS, &step->condition));
    return algorithm == BRZ_DROPOUT ? brz_dropout_import(op, name, theirs) : BRZ_OK;
}

brz_status brz_operation_add_post_ops(brz_operation *op, brz_post_ops post_ops) {
    if (post_ops.count > BRZ_MAX_POST_OPS)
        return brz_fail(BRZ_INVALID, "there are %u post-ops; the most is %d", post_ops.count,
                        BRZ_MAX_POST_OPS);
    if (post_ops.count && !post_ops.steps)
        return brz_fail(BRZ_INVALID, "post_ops has count %u, but its steps are NULL",
                        post_ops.count);
    if (op->operands[0].slot == BRZ_DST) op->operands[0].may_be_quantised = true;
    for (uint8_t i = 0; i < (uint8_t)post_ops.count; i++) {
        char name[12];
        snprintf(name, sizeof name, "post-op %d", i);
        const void *theirs = (const char *)post_ops.steps + (size_t)i * post_ops.step_size;
        brz_post_op step;
        BRZ_TRY(
            brz_import(name, &step, sizeof step, theirs, post_ops.step_size, FIRST_POST_OP_SIZE));
        BRZ_TRY(add_step(op, i, name, &step));
    }
    return BRZ_OK;
}

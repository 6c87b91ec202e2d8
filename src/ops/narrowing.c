#include "ops/narrowing.h"

#include <math.h>

#include "ops/f64.h"
#include "ops/lower.h"
#include "plan/map.h"
#include "plan/reduce.h"
#include "plan/rounding.h"

static const float LEAST_E4M3_SCALE = 0.125f; // as in oneDNN

static const brz_float_format formats[BRZ_DTYPE_END] = {
    [BRZ_F16] = {10, 0x1p-14f, 65504},
    [BRZ_BF16] = {7, 0x1p-126f, 0x1.fep127f},
    [BRZ_F8_E5M2] = {2, 0x1p-14f, 57344},
    [BRZ_F8_E4M3] = {3, 0x1p-6f, 448},
    [BRZ_F4_E2M1] = {1, 1, 6},
};

static int computed_scales(const brz_operation *op) {
    const int index = brz_operation_find(op, BRZ_SCALES(BRZ_DST));
    return index != BRZ_NO_OPERAND && op->operands[index].written ? index : BRZ_NO_OPERAND;
}

static brz_status import_scales(brz_operation *op) {
    brz_operand *dst = &op->operands[0];
    if (!dst->scales || dst->zero_points)
        return brz_fail(
            BRZ_INVALID,
            "dst_scaling is BRZ_SCALES_COMPUTED, so dst needs scales and no zero points");
    BRZ_TRY(brz_operation_add(op, BRZ_SCALES(BRZ_DST), "dst's scales", dst->scales, BRZ_WRITTEN));
    dst->scales = NULL;
    brz_tensor *scales = &op->operands[op->operand_count - 1].tensor;
    if (scales->layout == BRZ_ANY) brz_tensor_pack(scales, NULL);
    return BRZ_OK;
}

brz_status brz_narrowing_import(brz_operation *op, uint32_t scaling, const brz_tensor *seed) {
    if (scaling > BRZ_SCALES_COMPUTED)
        return brz_fail(BRZ_INVALID, "dst_scaling is %u, which is not a brz_scaling", scaling);
    if (scaling) BRZ_TRY(import_scales(op));
    if (!seed) return BRZ_OK;
    BRZ_TRY(brz_operation_add(op, BRZ_ROUNDING_SEED, "the rounding seed", seed, BRZ_BROADCASTS));
    const brz_operand *added = &op->operands[op->operand_count - 1];
    if (added->tensor.dtype == BRZ_S32 && added->fixed_ones == (1u << added->tensor.rank) - 1)
        return BRZ_OK;
    return brz_fail(BRZ_INVALID, "the rounding seed is %s of %s, but must be one s32",
                    BRZ_DIMS_OF(&added->tensor), brz_dtype_name(added->tensor.dtype));
}

static brz_status check_scales(const brz_tensor *scales, const brz_tensor *dst) {
    if ((scales->dtype != BRZ_E8M0 && scales->dtype != BRZ_F8_E4M3) ||
        !formats[dst->dtype].largest || brz_dtype_bits(dst->dtype) > 8)
        return brz_fail(BRZ_UNSUPPORTED,
                        "dst is %s with scales of %s, but computed scales are e8m0 or f8_e4m3, for "
                        "floats of 8 or 4 bits",
                        brz_dtype_name(dst->dtype), brz_dtype_name(scales->dtype));
    bool fits = scales->rank == dst->rank && dst->rank < BRZ_MAX_RANK;
    for (uint32_t d = 0; fits && d + 1 < dst->rank; d++) fits = scales->dims[d] == dst->dims[d];
    if (fits && (brz_tensor_is_empty(scales) || !brz_tensor_is_empty(dst))) return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED,
                    "dst is %s and its scales %s, but computed scales have groups along the last "
                    "dim only, none empty, and a rank under %d",
                    BRZ_DIMS_OF(dst), BRZ_DIMS_OF(scales), BRZ_MAX_RANK);
}

brz_status brz_narrowing_check(const brz_operation *op) {
    const brz_tensor *dst = &op->operands[0].tensor;
    const int scales = computed_scales(op);
    if (scales != BRZ_NO_OPERAND) BRZ_TRY(check_scales(&op->operands[scales].tensor, dst));
    if (brz_operation_find(op, BRZ_ROUNDING_SEED) == BRZ_NO_OPERAND) return BRZ_OK;
    if (brz_f64_operand(op))
        return brz_fail(BRZ_UNSUPPORTED, "%s is f64, which rules out a rounding seed",
                        brz_f64_operand(op)->name);
    if (formats[dst->dtype].largest && !brz_dtype_is_nibble(dst->dtype)) return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED, "dst is %s, but only floats of 16 or 8 bits round at random",
                    brz_dtype_name(dst->dtype));
}

bool brz_narrows_apart(const brz_operation *op) {
    return brz_dtype_is_nibble(op->operands[0].tensor.dtype) ||
           computed_scales(op) != BRZ_NO_OPERAND ||
           brz_operation_find(op, BRZ_ROUNDING_SEED) != BRZ_NO_OPERAND;
}

brz_view brz_narrowing_input(const brz_operation *op, brz_plan *plan) {
    const brz_space space = brz_lower_space(op, 0);
    const int64_t bytes = brz_space_count(&space) * (int64_t)sizeof(float);
    return brz_view_dense(brz_plan_scratch(plan, bytes), BRZ_F32, &space);
}

// A new last axis runs through each group. Storing to e8m0 keeps only the exponent.
static brz_status plan_scales(const brz_operation *op, int operand, const brz_view *values,
                              brz_plan *plan) {
    const brz_tensor *dst = &op->operands[0].tensor;
    const float largest = formats[dst->dtype].largest;
    brz_space space = brz_lower_space(op, operand);
    const brz_view scales = brz_lower_view_on(op, operand, NULL);
    brz_reduce reduce = {.fold = BRZ_FOLD_MAX};
    space.dims[space.rank++] = 1;
    brz_chain_init(&reduce.chain, &space, &scales);
    space.dims[dst->rank] = dst->dims[dst->rank - 1] / space.dims[dst->rank - 1];
    const brz_view groups = brz_view_dense(values->place, BRZ_F32, &space);
    brz_chain_init(&reduce.term, &space, &groups);
    brz_chain_append(&reduce.term, BRZ_ABS, 0, 0, NULL, NULL);

    const bool is_mx = scales.dtype == BRZ_E8M0;
    const float factor = is_mx ? ldexpf(1, -ilogbf(largest)) : 1 / largest;
    brz_chain_append(&reduce.chain, BRZ_LINEAR, factor, 0, NULL, NULL);
    if (!is_mx)
        brz_chain_append(&reduce.chain, BRZ_CLIP, LEAST_E4M3_SCALE, formats[BRZ_F8_E4M3].largest,
                         NULL, NULL);
    return brz_plan_reduce(plan, &reduce);
}

// Copies the values to `to`, divided by the computed scales unless that is BRZ_NO_OPERAND.
static brz_status plan_copy(const brz_operation *op, int scales, const brz_view *values,
                            const brz_view *to, brz_plan *plan) {
    const brz_space space = brz_lower_space(op, 0);
    brz_map map = {.has_src = true, .src = *values};
    brz_chain_init(&map.chain, &space, to);
    if (scales != BRZ_NO_OPERAND) {
        const brz_view view = brz_lower_view(op, scales);
        const float largest = formats[op->operands[0].tensor.dtype].largest;
        brz_chain_append(&map.chain, BRZ_DIV, 0, 0, &view, NULL);
        brz_chain_append(&map.chain, BRZ_CLIP, -largest, largest, NULL, NULL);
    }
    return brz_plan_map(plan, &map);
}

brz_status brz_narrowing_lower(const brz_operation *op, const brz_view *values, brz_plan *plan) {
    const int scales = computed_scales(op), seed = brz_operation_find(op, BRZ_ROUNDING_SEED);
    const brz_view dst = brz_lower_view(op, 0);
    if (scales != BRZ_NO_OPERAND) BRZ_TRY(plan_scales(op, scales, values, plan));
    if (seed == BRZ_NO_OPERAND) return plan_copy(op, scales, values, &dst, plan);

    if (scales != BRZ_NO_OPERAND) BRZ_TRY(plan_copy(op, scales, values, values, plan));
    brz_rounding rounding = {.space = brz_lower_space(op, 0),
                             .values = values->place,
                             .dst = dst,
                             .seed = brz_lower_view(op, seed),
                             .format = formats[dst.dtype]};
    rounding.seed.dtype = BRZ_F32;
    BRZ_TRY(brz_plan_rounding(plan, &rounding));
    return plan_copy(op, BRZ_NO_OPERAND, values, &dst, plan);
}

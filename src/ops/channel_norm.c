// Batch and group norm: their descriptor's rules, and their text form.
#include "ops/channel_norm.h"

#include <math.h>
#include <string.h>

#include "ops/print.h"

#define FIRST_DESC_SIZE 128

enum { MAX_NORM_RANK = 5 };

static const brz_tensor *tensor_in(const brz_operation *op, brz_slot slot) {
    const int index = brz_operation_find(op, slot);
    return index == BRZ_NO_OPERAND ? NULL : &op->operands[index].tensor;
}

static brz_status add_optional(brz_operation *op, brz_slot slot, const char *name,
                               const brz_tensor *tensor, unsigned use) {
    return tensor ? brz_operation_add(op, slot, name, tensor, use) : BRZ_OK;
}

static brz_status add_forward(const brz_channel_norm_desc *desc, brz_operation *op) {
    if (desc->diff_src || desc->diff_src1 || desc->diff_scale || desc->diff_shift)
        return brz_fail(BRZ_INVALID, "a gradient is asked for, but diff_dst is NULL");
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc->dst, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc->src, BRZ_READ));
    return add_optional(op, BRZ_SHIFT, "shift", desc->shift, BRZ_READ);
}

static brz_status add_backward(const brz_channel_norm_desc *desc, brz_operation *op) {
    if (desc->shift || desc->post_ops.count)
        return brz_fail(BRZ_INVALID, "diff_dst asks for the backward pass, which takes no %s",
                        desc->shift ? "shift" : "post-ops");
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_SRC), "diff_src", desc->diff_src, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_DST), "diff_dst", desc->diff_dst, BRZ_READ));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc->src, BRZ_READ));
    BRZ_TRY(add_optional(op, BRZ_DST, "dst", desc->dst, BRZ_READ));
    BRZ_TRY(add_optional(op, BRZ_DIFF(BRZ_SRC1), "diff_src1", desc->diff_src1, BRZ_WRITTEN));
    BRZ_TRY(add_optional(op, BRZ_DIFF(BRZ_SCALE), "diff_scale", desc->diff_scale, BRZ_WRITTEN));
    return add_optional(op, BRZ_DIFF(BRZ_SHIFT), "diff_shift", desc->diff_shift, BRZ_WRITTEN);
}

brz_status brz_channel_norm_describe(const void *theirs, brz_operation *op) {
    brz_channel_norm_desc desc;
    BRZ_TRY(brz_import("the norm's descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    const brz_channel_norm norm = {.per_sample = desc.kind == BRZ_KIND_GROUP_NORM,
                                   .backward = desc.diff_dst != NULL,
                                   .given_statistics = desc.given_statistics,
                                   .epsilon = desc.epsilon,
                                   .groups = desc.groups ? desc.groups : 1};
    *(brz_channel_norm *)op->settings = norm;
    if (!(desc.epsilon >= 0 && isfinite(desc.epsilon)))
        return brz_fail(BRZ_INVALID, "epsilon is %g; it must be finite and not negative",
                        desc.epsilon);
    if (desc.given_statistics > 1)
        return brz_fail(BRZ_INVALID, "given_statistics is %u; it must be 0 or 1",
                        desc.given_statistics);
    if (desc.groups && !norm.per_sample)
        return brz_fail(BRZ_INVALID, "groups is %u, but batch norm has none", desc.groups);

    BRZ_TRY(norm.backward ? add_backward(&desc, op) : add_forward(&desc, op));
    BRZ_TRY(add_optional(op, BRZ_SCALE, "scale", desc.scale, BRZ_READ));
    const bool reads_statistics = norm.backward || norm.given_statistics;
    if (reads_statistics || desc.mean || desc.variance) {
        const unsigned use = reads_statistics ? BRZ_READ : BRZ_WRITTEN;
        BRZ_TRY(brz_operation_add(op, BRZ_MEAN, "mean", desc.mean, use));
        BRZ_TRY(brz_operation_add(op, BRZ_VARIANCE, "variance", desc.variance, use));
    }
    return norm.backward ? BRZ_OK : brz_operation_add_post_ops(op, desc.post_ops);
}

static brz_status check_dims(const brz_operation *op, brz_slot slot, uint32_t rank,
                             const int64_t *dims) {
    const brz_tensor *tensor = tensor_in(op, slot);
    if (!tensor || (tensor->rank == rank && !memcmp(tensor->dims, dims, rank * sizeof *dims)))
        return BRZ_OK;
    return brz_fail(BRZ_INVALID, "%s is %s, but src is %s, so it must be %s",
                    op->operands[brz_operation_find(op, slot)].name, BRZ_DIMS_OF(tensor),
                    BRZ_DIMS_OF(tensor_in(op, BRZ_SRC)), brz_dims_format(dims, (int)rank).chars);
}

static brz_status check_types(const brz_operation *op, brz_slot slot, bool takes_halves) {
    const brz_tensor *tensor = tensor_in(op, slot);
    if (!tensor || tensor->dtype == BRZ_F32 ||
        (takes_halves && (tensor->dtype == BRZ_F16 || tensor->dtype == BRZ_BF16)))
        return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED, "%s is %s; it must be %s",
                    op->operands[brz_operation_find(op, slot)].name, brz_dtype_name(tensor->dtype),
                    takes_halves ? "f32, f16 or bf16" : "f32");
}

brz_status brz_channel_norm_check(const brz_operation *op) {
    const brz_channel_norm *norm = brz_channel_norm_of(op);
    const brz_tensor *src = tensor_in(op, BRZ_SRC);
    if (src->rank < 2 || src->rank > MAX_NORM_RANK)
        return brz_fail(BRZ_INVALID, "src is %s; it must be N x C, and up to three spatial dims",
                        BRZ_DIMS_OF(src));
    const int64_t channels = src->dims[1], per_group[] = {src->dims[0], norm->groups};
    if (channels % norm->groups)
        return brz_fail(BRZ_INVALID, "groups is %" PRId64 ", which must divide C = %" PRId64,
                        norm->groups, channels);
    if (norm->per_sample && channels / norm->groups > INT32_MAX)
        return brz_fail(BRZ_UNSUPPORTED, "a group has 2^31 channels or more");

    const brz_slot whole[] = {BRZ_DST, BRZ_DIFF(BRZ_DST), BRZ_DIFF(BRZ_SRC), BRZ_DIFF(BRZ_SRC1)};
    const brz_slot vectors[] = {BRZ_SCALE, BRZ_SHIFT, BRZ_DIFF(BRZ_SCALE), BRZ_DIFF(BRZ_SHIFT)};
    for (int i = 0; i < BRZ_COUNT(whole); i++)
        BRZ_TRY(check_dims(op, whole[i], src->rank, src->dims));
    for (int i = 0; i < BRZ_COUNT(vectors); i++) {
        BRZ_TRY(check_dims(op, vectors[i], 1, &channels));
        BRZ_TRY(check_types(op, vectors[i], true));
    }
    for (brz_slot slot = BRZ_MEAN; slot <= BRZ_VARIANCE; slot++) {
        BRZ_TRY(norm->per_sample ? check_dims(op, slot, 2, per_group)
                                 : check_dims(op, slot, 1, &channels));
        BRZ_TRY(check_types(op, slot, false));
    }
    return BRZ_OK;
}

void brz_channel_norm_choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    const brz_tensor *src = tensor_in(op, BRZ_SRC);
    brz_layout_like(&op->operands[0].tensor,
                    src->layout == BRZ_ANY ? &op->operands[1].tensor : src);
    for (brz_operand *o = op->operands; o < op->operands + op->operand_count; o++)
        if ((o->slot == BRZ_MEAN || o->slot == BRZ_VARIANCE) && o->tensor.layout == BRZ_ANY)
            brz_tensor_pack(&o->tensor, NULL);
}

static void print_options(const brz_operation *op, brz_text *text) {
    const brz_channel_norm *norm = brz_channel_norm_of(op);
    const brz_tensor *scale = tensor_in(op, BRZ_SCALE), *shift = tensor_in(op, BRZ_SHIFT);
    const brz_tensor *diff_scale = tensor_in(op, BRZ_DIFF(BRZ_SCALE));
    const brz_tensor *diff_shift = tensor_in(op, BRZ_DIFF(BRZ_SHIFT));
    const char *forward = tensor_in(op, BRZ_MEAN) && !norm->given_statistics ? "FWD_D" : "FWD_I";
    const char *backward = diff_scale || diff_shift ? "BWD_DW" : "BWD_D";
    const char *relu = norm->backward && tensor_in(op, BRZ_DST) ? "R" : "";
    if (!scale) scale = diff_scale;
    if (!shift) shift = diff_shift;
    brz_text_join(text, " --dir=", norm->backward ? backward : forward,
                  " --flags=", norm->given_statistics ? "G" : "", scale ? "C" : "",
                  shift ? "H" : "", tensor_in(op, BRZ_DIFF(BRZ_SRC1)) ? "A" : relu, NULL);
    if (scale || shift)
        brz_text_printf(text, " --ss_dt=%s", brz_dtype_name((scale ? scale : shift)->dtype));
}

void brz_channel_norm_print(const brz_operation *op, const brz_operation *declared,
                            brz_text *text) {
    (void)declared;
    const brz_channel_norm *norm = brz_channel_norm_of(op);
    const brz_tensor tensors[] = {*tensor_in(op, BRZ_SRC), op->operands[norm->backward].tensor};
    print_options(op, text);
    brz_text_printf(text, " --dt=%s:%s", brz_dtype_name(tensors[0].dtype),
                    brz_dtype_name(tensors[1].dtype));
    brz_print_tag(text, " --tag=", &tensors[0]);
    brz_print_tag(text, ":", &tensors[1]);
    brz_print_strides(text, " --strides=", 2, tensors);
    brz_print_post_ops(text, op);

    const int64_t *dims = tensors[0].dims;
    brz_text_put(text, " ");
    if (norm->per_sample) brz_text_printf(text, "g%" PRId64, norm->groups);
    brz_text_printf(text, "mb%" PRId64 "ic%" PRId64, dims[0], dims[1]);
    for (uint32_t dim = 2; dim < tensors[0].rank; dim++)
        brz_text_printf(text, "i%c%" PRId64, "whd"[tensors[0].rank - 1 - dim], dims[dim]);
    brz_text_put(text, "eps");
    brz_text_float(text, norm->epsilon);
}

#include "ops/arguments.h"

#include <string.h>

#define FIRST_ARG_SIZE 16

static const char *argument_name(const brz_operation *op, int index) {
    return index == BRZ_SCRATCH_ARG ? "the scratch" : op->operands[index - 1].name;
}

static brz_status sort_one(const brz_primitive *primitive, brz_arg arg, brz_arguments *sorted) {
    const brz_operation *op = primitive->declared;
    const brz_slot modifier = arg.slot >> 32 << 32, slot = arg.slot - modifier;
    const int index = brz_operation_find(op, slot) + 1;
    const bool is_shape = modifier == BRZ_SHAPE(0), in_buffer = modifier == BRZ_IN_BUFFER(0);
    if ((index == BRZ_SCRATCH_ARG && (slot != BRZ_SCRATCH || is_shape)) ||
        (modifier && !is_shape && !in_buffer))
        return brz_fail(BRZ_INVALID, "this %s takes no argument in slot %#" PRIx64, op->kind->name,
                        arg.slot);

    brz_ref *ref = &sorted->refs[index];
    if (is_shape ? sorted->shapes[index] != NULL : ref->buffer || ref->at)
        return brz_fail(BRZ_INVALID, "%s is given twice", argument_name(op, index));
    if (is_shape) {
        sorted->shapes[index] = arg.data;
    } else if (in_buffer && arg.data) {
        const bool on_host = index && op->operands[index - 1].tensor.layout == BRZ_HOST_SCALAR;
        if (on_host || strcmp(primitive->device->backend->name, "opencl") != 0)
            return brz_fail(BRZ_INVALID, "%s is given in a buffer, but on %s it takes a pointer",
                            argument_name(op, index), primitive->device->id);
        const brz_buffer *buffer = arg.data;
        if (buffer->handle) *ref = (brz_ref){buffer->handle, buffer->offset};
    } else {
        *ref = brz_ref_to(arg.data);
    }
    return BRZ_OK;
}

brz_status brz_arguments_sort(const brz_primitive *primitive, brz_args args,
                              brz_arguments *sorted) {
    for (int i = 0; i <= primitive->declared->operand_count; i++) {
        sorted->refs[i] = (brz_ref){0};
        sorted->shapes[i] = NULL;
    }
    if (args.count && !args.items)
        return brz_fail(BRZ_INVALID, "args has count %u, but its items are NULL", args.count);
    for (uint32_t i = 0; i < args.count; i++) {
        brz_arg arg;
        BRZ_TRY(brz_import("an argument", &arg, sizeof arg,
                           (const char *)args.items + (size_t)i * args.item_size, args.item_size,
                           FIRST_ARG_SIZE));
        BRZ_TRY(sort_one(primitive, arg, sorted));
    }
    return BRZ_OK;
}

// What in `given` contradicts `declared`, or NULL.
static const char *shape_conflict(const brz_tensor *declared, const brz_tensor *given) {
    if (given->layout != BRZ_STRIDED || brz_tensor_is_dynamic(given))
        return "has sizes or a layout that are not fixed";
    if (given->dtype != declared->dtype) return "has another dtype";
    if (given->rank != declared->rank) return "has another rank";
    if (memcmp(given->blocks, declared->blocks, sizeof given->blocks) != 0)
        return "has other blocks";
    brz_tensor expected = *declared;
    for (uint32_t d = 0; d < given->rank; d++) {
        if (expected.dims[d] == BRZ_DYNAMIC) expected.dims[d] = given->dims[d];
        if (expected.dims[d] != given->dims[d]) return "changes a fixed dim";
    }
    if (expected.layout == BRZ_DENSE) brz_tensor_pack(&expected, NULL);
    for (uint32_t d = 0; d < given->rank && !brz_tensor_is_empty(given); d++)
        if (given->dims[d] > 1 && expected.strides[d] != BRZ_DYNAMIC &&
            expected.strides[d] != given->strides[d])
            return "changes a stride that is not BRZ_DYNAMIC";
    return NULL;
}

brz_status brz_arguments_fix_sizes(const brz_primitive *primitive, const brz_arguments *sorted,
                                   brz_operation *op) {
    memcpy(op, primitive->declared, brz_operation_bytes(primitive->declared));
    for (int i = 0; i < op->operand_count; i++) {
        brz_operand *operand = &op->operands[i];
        const brz_tensor *shape = sorted->shapes[i + 1];
        if (!brz_tensor_is_dynamic(&operand->tensor)) continue;
        if (!shape)
            return brz_fail(BRZ_INVALID, "%s has dynamic sizes, so the run needs its BRZ_SHAPE",
                            operand->name);
        brz_tensor given;
        BRZ_TRY(brz_tensor_import(operand->name, shape, &given));
        const char *conflict = shape_conflict(&operand->tensor, &given);
        if (conflict)
            return brz_fail(BRZ_INVALID, "%s was declared as %s, but its BRZ_SHAPE, %s, %s",
                            operand->name, BRZ_DIMS_OF(&operand->tensor), BRZ_DIMS_OF(&given),
                            conflict);
        given.alignment = operand->tensor.alignment;
        operand->tensor = given;
    }
    return brz_operation_check(op);
}

static uint32_t relied_alignment(const brz_tensor *tensor) {
    if (tensor->layout == BRZ_HOST_SCALAR) return 1;
    return tensor->alignment && tensor->alignment < 16 ? tensor->alignment : 16;
}

brz_status brz_arguments_check(const brz_operation *op, const brz_arguments *sorted,
                               bool *misaligned) {
    if (sorted->refs[BRZ_SCRATCH_ARG].at % 256)
        return brz_fail(BRZ_INVALID, "the scratch is not aligned to 256 bytes");
    *misaligned = false;
    for (int i = 0; i < op->operand_count; i++) {
        const brz_operand *operand = &op->operands[i];
        const brz_ref ref = sorted->refs[i + 1];
        if (!ref.buffer && !ref.at && !brz_tensor_is_empty(&operand->tensor) &&
            brz_operation_writes(op))
            return brz_fail(BRZ_INVALID, "%s is missing from the arguments, or NULL",
                            operand->name);
        const int bytes = brz_dtype_bytes(operand->tensor.dtype);
        if (ref.at & (uint64_t)(bytes - 1))
            return brz_fail(BRZ_INVALID, "%s is not aligned to its %d-byte elements", operand->name,
                            bytes);
        if (ref.at & (relied_alignment(&operand->tensor) - 1)) *misaligned = true;
    }
    return BRZ_OK;
}

void brz_arguments_fix_alignments(const brz_arguments *sorted, brz_operation *op) {
    for (int i = 0; i < op->operand_count; i++) {
        brz_tensor *tensor = &op->operands[i].tensor;
        // Down to the element at once: each alignment in between would be a kernel of its own.
        if (sorted->refs[i + 1].at & (relied_alignment(tensor) - 1))
            tensor->alignment = (uint32_t)brz_dtype_bytes(tensor->dtype);
    }
}

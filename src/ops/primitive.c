// Creating, querying and destroying primitives.
#include "ops/primitive.h"

#include <stdlib.h>
#include <string.h>

#include "core/float_mode.h"
#include "ops/print.h"
#include "ops/variant.h"

// So that `create` compiles, and the commonest runs do not have to.
static brz_status assume_typical_sizes(brz_operation *op) {
    enum { TYPICAL_SIZE = 1024, TYPICAL_BATCH = 2 };
    for (int i = 0; i < op->operand_count; i++) {
        brz_tensor *tensor = &op->operands[i].tensor;
        if (!brz_tensor_is_dynamic(tensor)) continue;
        bool has_strides = tensor->layout == BRZ_STRIDED;
        for (uint32_t d = 0; d < tensor->rank; d++) {
            if (tensor->dims[d] == BRZ_DYNAMIC)
                tensor->dims[d] = d + 2 < tensor->rank ? TYPICAL_BATCH : TYPICAL_SIZE;
            has_strides &= tensor->strides[d] != BRZ_DYNAMIC;
        }
        BRZ_TRY(brz_tensor_check_size(op->operands[i].name, tensor));
        if (has_strides) continue;
        // Dynamic strides are taken to lie outside the fixed ones.
        int order[BRZ_MAX_RANK];
        for (uint32_t d = 0; d < tensor->rank; d++)
            if (tensor->strides[d] == BRZ_DYNAMIC) tensor->strides[d] = INT64_MAX;
        brz_tensor_order(tensor, order);
        brz_tensor_pack(tensor, order);
    }
    return BRZ_OK;
}

static brz_status plan_first(brz_primitive *primitive, const void *desc, brz_text *trace,
                             brz_text *sources) {
    brz_operation op;
    BRZ_TRY(brz_operation_describe(&primitive->device->hw, desc, &op));
    primitive->declared = brz_operation_clone(&op);
    primitive->variants = malloc(sizeof *primitive->variants);
    if (primitive->variants)
        *primitive->variants = (brz_variants){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!primitive->declared || !primitive->variants) return brz_out_of_memory();
    primitive->dynamic = brz_operation_is_dynamic(&op);
    BRZ_TRY(assume_typical_sizes(&op));
    return brz_variant_create(primitive->device, &op, trace, sources, &primitive->first);
}

static brz_status create(brz_device *device, const void *desc, brz_text *trace, brz_text *sources,
                         brz_primitive **primitive) {
    if (!primitive) return brz_fail(BRZ_INVALID, "primitive is NULL; it must point to the result");
    *primitive = NULL;
    if (!device) return brz_fail(BRZ_INVALID, "device is NULL");
    brz_primitive *made = calloc(1, sizeof *made);
    if (!made) return brz_out_of_memory();
    made->device = device;
    brz_device_retain(device);
    const femode_t callers = brz_float_mode_enter();
    const brz_status status = plan_first(made, desc, trace, sources);
    brz_float_mode_leave(callers);
    if (status)
        brz_primitive_destroy(made);
    else
        *primitive = made;
    return status;
}

brz_status brz_primitive_create(brz_device *device, const void *desc, brz_primitive **primitive) {
    return create(device, desc, NULL, NULL, primitive);
}

brz_status brz_explain(brz_device *device, const void *desc, brz_text *trace, brz_text *sources) {
    brz_primitive *primitive;
    BRZ_TRY(create(device, desc, trace, sources, &primitive));
    const int64_t scratch = primitive->first->plan.scratch_bytes;
    if (scratch) brz_text_printf(trace, "  scratch: %" PRId64 " bytes\n", scratch);
    brz_primitive_destroy(primitive);
    return brz_text_status(trace);
}

brz_status brz_create_kind(brz_device *device, const void *desc, brz_kind kind,
                           brz_primitive **primitive) {
    const uint32_t given = desc ? ((const uint32_t *)desc)[1] : kind;
    if (given == kind) return brz_primitive_create(device, desc, primitive);
    if (primitive) *primitive = NULL;
    return brz_fail(BRZ_INVALID, "the descriptor has kind %u, but this function takes kind %d",
                    given, kind);
}

void brz_primitive_destroy(brz_primitive *primitive) {
    if (!primitive) return;
    brz_variant *next = primitive->variants ? primitive->variants->recent : NULL;
    while (next) {
        brz_variant *variant = next;
        next = variant->next;
        brz_variant_destroy(variant);
    }
    brz_variant_destroy(primitive->first);
    free(primitive->variants);
    free(primitive->declared);
    brz_device_close(primitive->device);
    free(primitive);
}

const char *brz_primitive_impl(const brz_primitive *primitive) {
    return primitive ? primitive->first->plan.impl : "";
}

void brz_primitive_print(const brz_primitive *primitive, brz_text *text) {
    brz_operation_print(primitive->first->op, primitive->declared, text);
}

static brz_status export_tensor(const brz_operation *op, brz_slot slot, brz_tensor *tensor) {
    const int index = brz_operation_find(op, slot);
    if (index == BRZ_NO_OPERAND)
        return brz_fail(BRZ_INVALID, "this %s has no tensor in slot %#" PRIx64, op->kind->name,
                        slot);
    if (!tensor) return brz_fail(BRZ_INVALID, "tensor is NULL; it must point to the result");
    const uint32_t size = tensor->size;
    if (size < BRZ_FIRST_TENSOR_SIZE)
        return brz_fail(BRZ_INVALID, "tensor has size %u; set it to the size of its struct, %zu",
                        size, sizeof *tensor);
    const uint32_t known = size < sizeof *tensor ? BRZ_FIRST_TENSOR_SIZE : sizeof *tensor;
    memcpy(tensor, &op->operands[index].tensor, known);
    tensor->size = known;
    return BRZ_OK;
}

brz_status brz_query_tensor(brz_device *device, const void *desc, brz_slot slot,
                            brz_tensor *tensor) {
    if (!device) return brz_fail(BRZ_INVALID, "device is NULL");
    brz_operation op;
    const femode_t callers = brz_float_mode_enter();
    const brz_status status = brz_operation_describe(&device->hw, desc, &op);
    brz_float_mode_leave(callers);
    return status ? status : export_tensor(&op, slot, tensor);
}

brz_status brz_primitive_tensor(const brz_primitive *primitive, brz_slot slot, brz_tensor *tensor) {
    if (!primitive) return brz_fail(BRZ_INVALID, "primitive is NULL");
    return export_tensor(primitive->declared, slot, tensor);
}

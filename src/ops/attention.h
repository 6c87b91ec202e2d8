// What attention's validation, lowering and text form share.
#pragma once

#include <string.h>

#include "ops/operation.h"

typedef struct brz_attention_settings {
    int64_t window;
    brz_causal causal;
    float scale, soft_cap;
    bool has_scale, backward;
} brz_attention_settings;

static inline brz_attention_settings brz_attention_settings_of(const brz_operation *op) {
    brz_attention_settings settings;
    memcpy(&settings, op->settings, sizeof settings);
    return settings;
}

// NULL if it is absent.
static inline const brz_tensor *brz_attention_tensor_in(const brz_operation *op, brz_slot slot) {
    const int index = brz_operation_find(op, slot);
    return index == BRZ_NO_OPERAND ? NULL : &op->operands[index].tensor;
}

// Of the query, the key or the value, which are never absent.
static inline const int64_t *brz_attention_dims(const brz_operation *op, brz_slot slot) {
    return op->operands[brz_operation_find(op, slot)].tensor.dims;
}

// How many keys a sequence has room for.
int64_t brz_attention_keys(const brz_operation *op);

brz_status brz_attention_lower(const brz_operation *op, brz_plan *plan);
void brz_attention_print(const brz_operation *op, const brz_operation *declared, brz_text *text);

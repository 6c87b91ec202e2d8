// What batch norm and group norm share, which is all but the shape of their statistics.
#pragma once

#include "ops/operation.h"

typedef struct brz_channel_norm {
    bool per_sample; // group norm
    bool backward, given_statistics;
    float epsilon;
    int64_t groups; // group norm's
} brz_channel_norm;

static inline const brz_channel_norm *brz_channel_norm_of(const brz_operation *op) {
    return (const brz_channel_norm *)op->settings;
}

brz_status brz_channel_norm_describe(const void *theirs, brz_operation *op);
brz_status brz_channel_norm_check(const brz_operation *op);
void brz_channel_norm_choose_layouts(const brz_hw *hw, brz_operation *op);
brz_status brz_channel_norm_lower(const brz_operation *op, brz_plan *plan);
void brz_channel_norm_print(const brz_operation *op, const brz_operation *declared, brz_text *text);

// What convolution and deconvolution share: one is the other with its images exchanged.
#pragma once

#include "ops/weighted.h"

typedef struct brz_convolution_settings {
    brz_window window; // with its defaults filled in
    int64_t groups;
    bool has_groups_dim;
} brz_convolution_settings;

static inline const brz_convolution_settings *brz_convolution_settings_of(const brz_operation *op) {
    return (const void *)op->settings;
}

// Parts of a brz_operation_kind. The check leaves out the images' spatial dims.
brz_status brz_convolution_describe(const void *theirs, brz_operation *op);
brz_status brz_convolution_check(const brz_operation *op);
void brz_convolution_choose_layouts(const brz_hw *hw, brz_operation *op);
brz_status brz_convolution_lower(const brz_operation *op, brz_plan *plan);
void brz_convolution_print(const brz_operation *op, const brz_operation *declared, brz_text *text);

// The sliding window of a convolution or a pooling.
#pragma once

#include "pd.h"

// As oneDNN takes it: a dilation of 0 is dense. `dilations` and `after` may be NULL.
typedef struct window {
    const dnnl_dim_t *kernel, *strides, *dilations, *before, *after;
} window;

// The window slides over `input`, and `positions` has an element for each place that it stops.
dnnl_status_t window_convert(window given, const memory_desc *input, const memory_desc *positions,
                             brz_window *ours);
void window_add_parameters(primitive_desc *pd, window given, int count);

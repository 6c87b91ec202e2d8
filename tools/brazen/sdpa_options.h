// The options of --sdpa: benchdnn's, and those that docs/attention.md adds.
#pragma once

#include "driver.h"

enum { SDPA_QUERY, SDPA_KEY, SDPA_VALUE, SDPA_DST, SDPA_TENSORS };
enum { SDPA_INFERENCE, SDPA_TRAINING, SDPA_BACKWARD };
enum { SDPA_NO_LENGTHS, SDPA_FULL, SDPA_MIXED };

typedef struct sdpa_mask {
    bool is_present;
    int causal;
    tensor_spec tensor;
} sdpa_mask;

typedef struct sdpa_lengths {
    int kind;
    dim_list stride;
} sdpa_lengths;

typedef struct sdpa_pages {
    bool is_present, has_count;
    int64_t size, count;
    tensor_spec table;
} sdpa_pages;

typedef struct sdpa_scale {
    bool is_given;
    float value;
} sdpa_scale;

typedef struct sdpa_settings {
    attributes attributes;
    int direction, causal;
    tensor_spec main[SDPA_TENSORS], diff[SDPA_TENSORS], log_sum_exp;
    sdpa_mask mask;
    brz_dtype mask_dtype;
    sdpa_lengths query_lengths, key_lengths;
    sdpa_pages pages;
    sdpa_scale scale;
    int64_t window;
    float soft_cap;
} sdpa_settings;

extern const option sdpa_options[];

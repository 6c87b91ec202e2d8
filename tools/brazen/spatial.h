// What the drivers of pooling, resampling and LRN share.
#pragma once

#include "driver.h"
#include "keyed.h"

typedef enum spatial_pass { PASS_TRAINING, PASS_INFERENCE, PASS_BACKWARD } spatial_pass;

typedef struct spatial_settings {
    attributes attributes;
    tensor_spec input, output; // src or diff_src; dst or diff_dst
    tensor_spec third;         // pooling's workspace, or the src of LRN's backward pass
    spatial_pass pass;
    int algorithm;
    int64_t batch;
} spatial_settings;

brz_status parse_spatial_pass(const char *text, void *value); // spatial_pass

#define SPATIAL_AT(field) offsetof(spatial_settings, field)
// clang-format off
#define SPATIAL_OPTIONS \
    {"dir", "FWD_D", parse_spatial_pass, 1, {SPATIAL_AT(pass)}}, \
    {"tag", "abx", parse_tag, 1, {SPATIAL_AT(input.tag)}}, \
    {"dtag", "any", parse_tag, 1, {SPATIAL_AT(output.tag)}}, \
    {"strides", "", parse_strides, 2, {SPATIAL_AT(input.strides), SPATIAL_AT(output.strides)}}, \
    {"mb", "0", parse_count, 1, {SPATIAL_AT(batch)}}
// clang-format on

// The two that the pass lacks are NULL.
typedef struct spatial_tensors {
    const brz_tensor *src, *dst, *diff_src, *diff_dst;
} spatial_tensors;

// Adds the tensor that the pass writes, then the one that it reads.
spatial_tensors spatial_add_tensors(problem *p, const spatial_settings *s, const dim_list *input,
                                    const dim_list *output);

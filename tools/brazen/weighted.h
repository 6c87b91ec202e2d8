// What the drivers of convolution, deconvolution and inner product share.
#pragma once

#include "driver.h"
#include "keyed.h"

// benchdnn's, in the order of their names.
typedef enum weighted_pass { FWD_B, FWD_D, FWD_I, BWD_D, BWD_W, BWD_WB } weighted_pass;

// Each tensor stands for its gradient too.
typedef struct weighted_settings {
    attributes attributes;
    tensor_spec src, weights, bias, dst;
    weighted_pass pass;
    int algorithm;
    bool groups_dim;
    int64_t batch;
} weighted_settings;

brz_status parse_weighted_pass(const char *text, void *value); // weighted_pass

#define WEIGHTED_AT(field) offsetof(weighted_settings, field)
#define WEIGHTED_EACH(field)                                                                       \
    { WEIGHTED_AT(src.field), WEIGHTED_AT(weights.field), WEIGHTED_AT(dst.field) }
// clang-format off
#define WEIGHTED_OPTIONS \
    {"dir", "FWD_B", parse_weighted_pass, 1, {WEIGHTED_AT(pass)}}, \
    {"dt", "f32", parse_dtype, 3, WEIGHTED_EACH(dtype)}, \
    {"stag", "any", parse_tag, 1, {WEIGHTED_AT(src.tag)}}, \
    {"wtag", "any", parse_tag, 1, {WEIGHTED_AT(weights.tag)}}, \
    {"dtag", "any", parse_tag, 1, {WEIGHTED_AT(dst.tag)}}, \
    {"strides", "", parse_strides, 3, WEIGHTED_EACH(strides)}, \
    {"bia-dt", "undef", parse_dtype_or_none, 1, {WEIGHTED_AT(bias.dtype)}}, \
    {"bia-tag", "a", parse_tag, 1, {WEIGHTED_AT(bias.tag)}}, \
    {"bia-strides", "", parse_strides, 1, {WEIGHTED_AT(bias.strides)}}, \
    {"mb", "0", parse_count, 1, {WEIGHTED_AT(batch)}}
// clang-format on

typedef struct weighted_dims {
    dim_list src, weights, dst;
    bool transposed; // the window's positions are src's, not dst's
} weighted_dims;

// Adds the pass's tensors and attributes, and gives them in a convolution's descriptor.
brz_convolution_desc weighted_describe(problem *p, const weighted_settings *s,
                                       const weighted_dims *dims);

// The --attr-* options, which every driver takes.
#pragma once

#include "layout.h"

typedef struct step_spec {
    brz_post_op op; // without its tensors
    tensor_spec operand, condition;
} step_spec;

typedef struct dropout_spec {
    bool is_present, has_mask, on_host;
    float probability;
    int64_t seed, offset; // an offset of 0 means an s32 seed
    tensor_spec mask;
} dropout_spec;

typedef struct chain_spec {
    int count;
    dropout_spec dropout; // of its BRZ_DROPOUT step
    bool has_depthwise;
    step_spec steps[BRZ_MAX_POST_OPS];
} chain_spec;

// One tensor's scales or zero points.
typedef struct factor_spec {
    brz_slot owner;
    tensor_spec tensor;
    dim_list groups; // along the last dims
    int matmul_dims; // if not 0, a matmul's mask is its last so many dims
    bool has_value, is_computed;
    float value;
} factor_spec;

typedef struct factor_list {
    int count;
    factor_spec items[BRZ_MAX_POST_OPS];
} factor_list;

typedef struct attributes {
    chain_spec post_ops;
    brz_math math;
    factor_list scales, zero_points;
    dropout_spec dropout;
    bool stochastic_rounding;
    bool ignored;
} attributes;

typedef struct eltwise_algorithm {
    brz_algorithm algorithm;
    bool uses_dst; // for backward
} eltwise_algorithm;

brz_status parse_eltwise_algorithm(const char *text, void *value); // eltwise_algorithm
brz_status parse_binary_algorithm(const char *text, void *value);  // brz_algorithm
brz_status parse_post_ops(const char *text, void *value);          // chain_spec
brz_status parse_dropout(const char *text, void *value);           // dropout_spec
brz_status parse_scales(const char *text, void *value);            // factor_list
brz_status parse_zero_points(const char *text, void *value);       // factor_list

// NULL if the tensor has none.
const factor_spec *factors_of(const factor_list *list, brz_slot owner);
bool chain_has(const chain_spec *chain, brz_algorithm algorithm);

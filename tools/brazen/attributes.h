// The --attr-* options, which every driver takes.
#pragma once

#include "layout.h"

typedef struct step_spec {
    brz_post_op op; // without its tensors
    tensor_spec operand, condition;
} step_spec;

typedef struct chain_spec {
    int count;
    bool has_depthwise, has_grouped;
    step_spec steps[BRZ_MAX_POST_OPS];
} chain_spec;

enum { ON_SRC = 1, ON_WEIGHTS = 2, ON_DST = 4 };

typedef struct attributes {
    chain_spec post_ops;
    brz_math math;
    int scales, zero_points; // the tensors that have them: ON_SRC and so on
    bool reductions, dropout, stochastic_rounding, narrow_accumulation;
    bool ignored;
} attributes;

typedef struct eltwise_algorithm {
    brz_algorithm algorithm;
    bool uses_dst; // for backward
} eltwise_algorithm;

brz_status parse_eltwise_algorithm(const char *text, void *value); // eltwise_algorithm
brz_status parse_binary_algorithm(const char *text, void *value);  // brz_algorithm
brz_status parse_post_ops(const char *text, void *value);          // chain_spec

bool chain_has(const chain_spec *chain, brz_algorithm algorithm);

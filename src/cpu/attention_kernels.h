// Attention's vector kernels, which turn a row of products into weights. simd/ builds the table.
#pragma once

#include "cpu/kernels.h"

// The arrays have room for whole vectors, and those that are not needed are NULL.
typedef struct brz_score_row {
    float *scores;
    const float *added;   // an additive mask
    const float *allowed; // a boolean one
    const float *present; // 0 for a key that no row sees
    const float *kept;    // 0 for a weight that dropout drops, else 1
    int from, to;         // what to write; `from` is a multiple of BRZ_MAX_LANES
    int first, end;       // the keys within the row's reach; the others weigh 0
    float scale, soft_cap;
} brz_score_row;

// The online softmax of one row, so far.
typedef struct brz_softmax_state {
    float max, sum;
} brz_softmax_state;

typedef struct brz_row_gradient {
    float log_sum_exp;
    float mean; // of the weights' gradients: diff_dst . dst
} brz_row_gradient;

typedef struct brz_attention_table {
    // Scores become e^(score - max). Returns the factor that brings earlier ones to the new max.
    float (*soften)(const brz_score_row *row, brz_softmax_state *state);
    // Scores become weights, and the weights' gradients become those of the products.
    void (*differentiate)(const brz_score_row *row, brz_row_gradient given, float dropout_factor,
                          float *gradients);
    // Multiplies a row of a panel.
    void (*rescale)(float *sums, float factor);
} brz_attention_table;

BRZ_DECLARE_FOR_EACH_ISA(brz_attention_table, brz_attention_kernels);

// The options of the rnn driver.
#pragma once

#include "driver.h"
#include "ops/rnn.h"

typedef enum rnn_pass { RNN_INFERENCE, RNN_TRAINING, RNN_BACKWARD } rnn_pass;

// The first four are the brz_rnn_cell.
enum { RNN_VANILLA_AUGRU = BRZ_RNN_LBR_GRU + 1, RNN_LBR_AUGRU };

// Bits, in the order of their letters. All but the first are Brazen's own.
#define RNN_FLAG_LETTERS "ORBW"
enum { RNN_OVERWRITES = 1, RNN_RESET_FIRST = 2, RNN_STATE_BIAS = 4, RNN_READS_WORKSPACE = 8 };

typedef struct rnn_types {
    brz_dtype src_state, src, dst_state, dst, weights;
    brz_dtype bias; // and the cell
} rnn_types;

// For each member, its value's and its gradient's; a dtype of 0 is absent.
typedef struct rnn_specs {
    bool is_given;
    tensor_spec at[BRZ_RNN_MEMBERS][2];
} rnn_specs;

typedef struct rnn_settings {
    attributes attributes;
    int pass, algorithm, direction, per_column;
    brz_algorithm activation;
    float alpha;
    rnn_types types;
    layout_tag src, weights, dst;
    rnn_specs tensors;
    unsigned flags;
    bool peephole, projection, is_dense, ignored;
    int64_t layers, steps, batch;
} rnn_settings;

extern const option rnn_options[];

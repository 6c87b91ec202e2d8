// A recurrent network, forward or backward.
#pragma once

#include "plan/dispatch.h"

// All that the workspace's layout depends on.
typedef struct brz_rnn_shape {
    brz_rnn_cell cell;
    brz_rnn_direction direction;
    brz_dtype dtype; // of src, and so of the state
    bool projects;
    int64_t layers, directions, steps, batch, gates;
    int64_t inputs, hidden, outputs; // channels: of src, of a gate, of a new state
    int64_t states;                  // of an old state: `outputs`, unless there is one step
} brz_rnn_shape;

// A view whose dtype is 0 is absent. Sequences have the axes step, batch, channel. The others have
// five: layer, direction, the channel that a product sums over, gate or batch, channel.
typedef struct brz_rnn_views {
    brz_view src, dst, attention;
    brz_view src_state, dst_state, src_cell, dst_cell;
    brz_view weights, state_weights, projection, bias, state_bias, peephole;
} brz_rnn_views;

typedef struct brz_rnn {
    brz_rnn_shape shape;
    brz_algorithm activation;
    float alpha;
    bool reset_first, accumulates;
    brz_math math;
    int argument_count; // of a run, the scratch included
    brz_rnn_views values, diffs, scales, zero_points;
    brz_view workspace;
    brz_chain chain; // forward: ends in dst
} brz_rnn;

static inline bool brz_rnn_is_backward(const brz_rnn *rnn) { return rnn->diffs.dst.dtype; }
static inline bool brz_rnn_is_gru(brz_rnn_cell cell) {
    return cell == BRZ_RNN_GRU || cell == BRZ_RNN_LBR_GRU;
}

int64_t brz_rnn_workspace_bytes(const brz_rnn_shape *shape);

// Resolves BRZ_ANY for weights of all five axes, alike for both passes.
void brz_rnn_weights_layout(const brz_hw *hw, brz_tensor *weights);

// Takes every valid problem: products, maps and cell updates, in a loop over the steps.
extern const brz_impl brz_rnn_by_steps;

brz_status brz_plan_rnn(brz_plan *plan, const brz_rnn *problem);

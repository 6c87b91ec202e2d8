// Recurrent networks.
#ifndef BRAZEN_PRIMITIVES_RNN_H
#define BRAZEN_PRIMITIVES_RNN_H

#include <brazen/primitive.h>

// x is a layer's input, h its state and s the logistic function. Unless noted, a gate's argument is
// weights x + bias + state_weights h + state_bias. Gates are listed in their order.
typedef enum brz_rnn_cell {
    BRZ_RNN_VANILLA = 0, // h = activation(gate)
    BRZ_RNN_LSTM = 1,    // i, f, g, o: c = s(f) c + s(i) tanh(g), then h = s(o) tanh(c)
    BRZ_RNN_GRU = 2,     // u, r, o: h = s(u) h + (1 - s(u)) tanh(o), where o sees s(r) h for h
    BRZ_RNN_LBR_GRU = 3, // PyTorch's GRU: s(r) multiplies o's state_weights h + state_bias instead
} brz_rnn_cell;

// Two directions are two stacks of layers, which meet only in dst.
typedef enum brz_rnn_direction {
    BRZ_RNN_LEFT_TO_RIGHT = 0,
    BRZ_RNN_RIGHT_TO_LEFT = 1,
    BRZ_RNN_BOTH_CONCAT = 2,
    BRZ_RNN_BOTH_SUM = 3,
} brz_rnn_direction;

enum {
    BRZ_RNN_SRC_STATE = 64,
    BRZ_RNN_SRC_CELL = 65,
    BRZ_RNN_DST_STATE = 66,
    BRZ_RNN_DST_CELL = 67,
    BRZ_RNN_STATE_WEIGHTS = 68,
    BRZ_RNN_STATE_BIAS = 69,
    BRZ_RNN_PEEPHOLE = 70,
    BRZ_RNN_PROJECTION = 71,
    BRZ_RNN_ATTENTION = 72,
};

// T steps of a batch of N pass through L layers in D directions, with G gates of H channels each.
// The state has P channels: H, unless there is a projection. A missing leading L or D counts as 1.
//
// Forward needs src, weights, state_weights and dst. Backward takes the same inputs, needs diff_dst
// and diff_src, and computes whichever other gradients are given. An absent state, bias or incoming
// gradient is zero. dst, dst_state and dst_cell may be the memory of src, src_state and src_cell.
//
// The state is held in src's type, and the cell in f32. With an int8 src, which is for inference,
// all weights but the peephole are s8, and every int8 tensor has scales (docs/rnn.md).
typedef struct brz_rnn_desc {
    uint32_t size, kind;
    uint32_t cell;                           // a brz_rnn_cell
    uint32_t direction;                      // a brz_rnn_direction
    const brz_tensor *src;                   // [T, N, I]; I = P if there are several layers
    const brz_tensor *dst;                   // [T, N, P], or 2 P for BRZ_RNN_BOTH_CONCAT
    const brz_tensor *src_state, *dst_state; // [L, D, N, P]: before the first step, after the last
    const brz_tensor *src_cell, *dst_cell;   // [L, D, N, H]: the LSTM's c
    const brz_tensor *weights;               // [L, D, I, G, H]
    const brz_tensor *state_weights;         // [L, D, P, G, H]
    // [L, D, G, H]. Without a state_bias, BRZ_RNN_LBR_GRU's bias has o's part of it as a fourth
    // row.
    const brz_tensor *bias, *state_bias;
    const brz_tensor *peephole;   // [L, D, 3, H]: times the old c into i and f, the new into o
    const brz_tensor *projection; // [L, D, H, P]: multiplies the LSTM's h
    const brz_tensor *attention;  // [T, N, 1]: makes either GRU an AUGRU, with (1 - attention) s(u)
    const brz_tensor *diff_src, *diff_dst, *diff_src_state, *diff_dst_state;
    const brz_tensor *diff_src_cell, *diff_dst_cell, *diff_weights, *diff_state_weights;
    const brz_tensor *diff_bias, *diff_state_bias, *diff_peephole, *diff_projection;
    const brz_tensor *diff_attention;
    brz_post_ops post_ops; // applied to dst alone: no later step sees them
    uint32_t activation;   // the vanilla cell's: BRZ_RELU, BRZ_TANH or BRZ_LOGISTIC; 0: BRZ_TANH
    float alpha;           // BRZ_RELU's slope
    uint32_t reset_first;  // 1: a GRU's gates are r, u, o, as in PyTorch
    // 1: forward writes BRZ_WORKSPACE, whose size brz_query_tensor gives, and backward reads it.
    // 0: there is none, so backward repeats the forward pass.
    uint32_t has_workspace;
    uint32_t accumulate; // 1: backward adds to the gradients of all weights and biases
    uint32_t math;       // a brz_math
} brz_rnn_desc;
#define BRZ_RNN(...) BRZ_DESC_(brz_rnn_desc, BRZ_KIND_RNN, __VA_ARGS__)
BRZ_API brz_status brz_rnn_create(brz_device *device, const brz_rnn_desc *desc,
                                  brz_primitive **primitive);

#endif

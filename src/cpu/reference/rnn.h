// The RNN's reference computes the whole network at once, on row-major arrays of balls.
#pragma once

#include "cpu/reference/problem.h"
#include "cpu/reference/rnn_balls.h"

// One layer in one direction: its share of the parameters, and what the forward pass leaves.
typedef struct ref_track {
    int64_t index; // layer D + direction
    bool reversed;
    const ball *weights, *state_weights, *projection, *bias, *state_bias, *peephole;
    // [T, N, ...], in the order of src
    ball *input, *old_states, *states, *old_cells, *cells;
    ball *gates;   // activated; a vanilla cell's argument
    ball *factors; // h before a projection, a GRU's reset state, or an LBR GRU's state's share of o
} ref_track;

typedef struct ref_network {
    const ref_problem *problem;
    const brz_rnn_desc *desc;
    int64_t layers, directions, steps, batch, gates, bias_rows;
    int64_t inputs, states, hidden, outputs; // channels
    int64_t update, reset;                   // a GRU's gates
    brz_dtype dtype;                         // src's
    double scale, zero_point;                // of an int8 state, or 0
    double roundoff; // of a product's operands, where the descriptor's math allows any
    const ball *attention;
    ref_track *tracks;
    void **allocations; // a list, linked through the first word of each
    bool out_of_memory;
} ref_network;

// Element (i, j) is at[i down + j across].
typedef struct ref_grid {
    const ball *at;
    int64_t down, across;
} ref_grid;

// Zeros, which last until the reference is prepared. NULL, and `out_of_memory`, if there is no
// room.
ball *ref_rnn_array(ref_network *net, int64_t count);
// An input with its scales applied, or `count` zeros if it is absent.
ball *ref_rnn_input(ref_network *net, brz_slot slot, int64_t count);
// Where an output's values go, whether or not the problem has it. They start as zeros.
ball *ref_rnn_output(ref_network *net, brz_slot slot, int64_t count);

// Adds a b to `to`, whose rows are `pitch` apart.
void ref_rnn_multiply(const ref_network *net, int64_t rows, int64_t depth, int64_t cols, ref_grid a,
                      ref_grid b, ball *to, int64_t pitch);
// After rounding to the type that states are held in.
ball ref_rnn_as_state(const ref_network *net, ball x);

// Each returns false if memory runs out.
bool ref_rnn_forward(ref_network *net);
bool ref_rnn_backward(ref_network *net);

// The values of one channel of a recurrent cell, which rnn_formulas.h updates. This file is
// embedded in kernels as well as included.
#ifndef BRZ_RNN_VALUES_H
#define BRZ_RNN_VALUES_H

// An update reads any of these and writes some of the first BRZ_CELL_OUTPUTS. What it writes is the
// new value or, backward, the gradient. An input that is absent reads as zero.
enum {
    // Forward, the input's share of each gate comes in, and the activated gate goes out. Backward,
    // that comes back in. A GRU's are u, r, o and, for linear-before-reset, the state's share of o.
    BRZ_CELL_GATE = 0,
    BRZ_CELL_RECURRENT = BRZ_CELL_GATE + 4, // the state's share of each gate
    BRZ_CELL_H = BRZ_CELL_RECURRENT + 4,    // the state before this step
    BRZ_CELL_C,                             // and the LSTM's cell
    BRZ_CELL_ATTENTION,
    BRZ_CELL_CARRY, // the gradient that reaches the step before without a product: c's, or h's
    BRZ_CELL_OUTPUTS,

    BRZ_CELL_PEEPHOLE = BRZ_CELL_OUTPUTS,
    BRZ_CELL_BIAS = BRZ_CELL_PEEPHOLE + 3, // linear-before-reset's fourth
    BRZ_CELL_SCALE,                        // of a quantised state
    BRZ_CELL_ZERO_POINT,
    BRZ_CELL_NEW_C,
    BRZ_CELL_FROM_ABOVE, // the new state's gradient has these two parts
    BRZ_CELL_FROM_LATER,
    BRZ_CELL_INPUTS,
};

#endif

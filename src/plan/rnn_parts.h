// What both passes of brz_rnn_by_steps are made of. Views here have three axes: step, batch and
// channel for sequences; summed channel, gate and channel for weights. Functions on views pass an
// absent one through, and functions that plan do nothing for an empty space.
#pragma once

#include "plan/contraction.h"
#include "plan/loop.h"
#include "plan/rnn.h"
#include "plan/rnn_update.h"

// What a forward pass leaves of one layer in one direction. Sequences are in the order of src.
typedef struct brz_rnn_record {
    brz_view states, cells; // after each step; steps -1 and T hold those before the first
    brz_view gates;         // as BRZ_CELL_GATE says, or a vanilla cell's argument; for training
    brz_view factors;       // of a step's second product: a GRU's reset state, or h unprojected
} brz_rnn_record;

// One layer in one direction.
typedef struct brz_rnn_track {
    brz_plan *plan;
    const brz_rnn *rnn;
    const brz_rnn_shape *shape;
    int64_t layer, direction;
    bool reversed;
    brz_view input, attention; // without blocks; steps and the batch make evenly spaced rows
    brz_rnn_record record;
} brz_rnn_track;

// Where the records lie. Unless they are kept, all tracks share one, of the latest step only but
// for the states.
typedef struct brz_rnn_records {
    brz_view memory;
    bool kept;
} brz_rnn_records;

int64_t brz_rnn_records_bytes(const brz_rnn_shape *shape, bool kept);
// The second direction's states follow the first's, in the same rows.
brz_rnn_record brz_rnn_record_of(const brz_rnn_shape *shape, const brz_rnn_records *records,
                                 int64_t layer, int64_t direction);
// A sequence of `steps` in scratch. With one step, it stands still.
brz_view brz_rnn_scratch(brz_plan *plan, const brz_rnn_shape *shape, brz_dtype dtype, int64_t steps,
                         int64_t channels);

// The view whose index 0 along `axis` is this one's `index`.
brz_view brz_rnn_from(brz_view view, int axis, int64_t index);
// The view whose axes go to these, which may be BRZ_NO_AXIS or BRZ_AXIS_K.
brz_view brz_rnn_arrange(brz_view view, int first, int second, int third);
// The track's part of a five-axis view.
brz_view brz_rnn_part(const brz_rnn_track *track, brz_view view);
// A gate or bias row of such a part, the same at every step and for all the batch.
brz_view brz_rnn_row(brz_view part, int64_t row);
// A record's sequence as each step finds it, and as the last step leaves it.
brz_view brz_rnn_before(const brz_rnn_track *track, brz_view after);
brz_view brz_rnn_last(const brz_rnn_track *track, brz_view after);
// Spreads the first `count` gates of a sequence over an update's values, in the formulas' order.
void brz_rnn_spread_gates(const brz_rnn_track *track, brz_view gates, int64_t count,
                          brz_view *values);

static inline brz_space brz_rnn_space(int64_t first, int64_t second, int64_t third) {
    return (brz_space){3, {first, second, third}};
}
static inline brz_space brz_rnn_step_space(const brz_rnn_shape *shape, int64_t channels) {
    return brz_rnn_space(1, shape->batch, channels);
}
static inline brz_space brz_rnn_sequence_space(const brz_rnn_shape *shape, int64_t channels) {
    return brz_rnn_space(shape->steps, shape->batch, channels);
}

// Appends a step with this operand, unless it is absent.
void brz_rnn_append(brz_chain *chain, brz_algorithm algorithm, brz_view operand);
// An absent `from` gives zeros; an absent destination, nothing.
brz_status brz_rnn_map(brz_plan *plan, brz_view from, const brz_chain *chain);
brz_status brz_rnn_copy(brz_plan *plan, brz_space space, brz_view from, brz_view to);
brz_status brz_rnn_contract(brz_plan *plan, brz_contraction *product);
// Takes views of one step.
brz_status brz_rnn_update_cells(const brz_rnn_track *track, brz_rnn_update *update);

// Some gates of a track's weights as the `b` of a product, with what turns its sums into values.
typedef struct brz_rnn_matrix {
    int64_t depth, columns;
    brz_view weights;
    brz_view offsets, scales, bias; // (sum - offset) scale + bias; each may be absent
} brz_rnn_matrix;

// Views of five axes, and which gates to take of them.
typedef struct brz_rnn_matrix_spec {
    brz_view weights, scales, bias;
    int64_t depth, first_gate, gates, width; // `width` is one gate's
    bool transposed;                         // so that the product sums over the gates
    bool per_step;                           // it is used often enough to be worth packing
} brz_rnn_matrix_spec;

brz_status brz_rnn_matrix_of(const brz_rnn_track *track, const brz_rnn_matrix_spec *spec,
                             brz_rnn_matrix *matrix);
// A step's matrices: the state's weights, then the projection or a GRU's weights for its reset
// state, if there is either.
brz_status brz_rnn_step_matrices(const brz_rnn_track *track, bool transposed, brz_rnn_matrix *first,
                                 brz_rnn_matrix *second);
// Starts to = from matrix, over `steps` steps. The caller may append to its chain.
void brz_rnn_product(const brz_rnn_track *track, int64_t steps, brz_view from,
                     const brz_rnn_matrix *matrix, brz_view to, brz_contraction *product);
brz_status brz_rnn_multiply(const brz_rnn_track *track, int64_t steps, brz_view from,
                            const brz_rnn_matrix *matrix, brz_view to);

// A track's gradients at every step. Those that products read are in src's type, the rest in f32.
typedef struct brz_rnn_gradients {
    brz_view gates, recurrent; // of the input's and the state's shares: alike but for LBR GRU
    brz_view projected;        // of an LSTM's states, where it has a projection
    brz_view attention;        // each channel's term of it
    brz_view from_above;
} brz_rnn_gradients;

// Sums them into the gradients of the weights, the biases and the attention.
brz_status brz_rnn_sum_gradients(const brz_rnn_track *track, const brz_rnn_gradients *diffs);

brz_status brz_rnn_forward(const brz_rnn_track *track);
// `flow` has the gradient of the track's states, and receives that of a lower layer's. `spare`
// holds the first direction's part of diff_src until the second adds its own.
brz_status brz_rnn_backward(const brz_rnn_track *track, brz_view flow, brz_view spare);

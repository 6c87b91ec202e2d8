// The RNN's reference, backward, from what its forward pass leaves.
#include <string.h>

#include "cpu/reference/rnn.h"

// A track's gradients, each [T, N, ...].
typedef struct gradients {
    ball *states;            // at first, only what comes from above
    ball *gates, *recurrent; // of the input's and the state's shares of them
    ball *attention;
} gradients;

// One row of the batch at one step.
typedef struct cell {
    const ref_network *net;
    const ref_track *track;
    int64_t row;
    const ball *gates;
    ball *d_state, *d_gates, *d_recurrent, *d_attention;
    ball *d_old_state, *d_cell, *d_factors;
} cell;

// A gradient that a product reads may first be rounded to src's type.
static ball narrowed(const ref_network *net, ball x) {
    if (net->dtype != BRZ_F32) x.radius += ref_ulp(net->dtype, ball_reach(x)) / 2;
    return x;
}

static ball product3(ball a, ball b, ball c) { return ball_mul(ball_mul(a, b), c); }

static void clear(ball *values, int64_t count) { memset(values, 0, (size_t)count * sizeof(ball)); }

// to = row times the transpose of `matrix`, whose rows are `pitch` apart.
static void pull_back(const ref_network *net, const ball *row, int64_t depth, const ball *matrix,
                      int64_t pitch, int64_t cols, ball *to) {
    clear(to, cols);
    ref_rnn_multiply(net, 1, depth, cols, (ref_grid){row, 0, 1}, (ref_grid){matrix, 1, pitch}, to,
                     0);
}

static ball activation_slope(const brz_rnn_desc *desc, ball x) {
    if (desc->activation == BRZ_LOGISTIC) return ball_logistic_slope(ball_logistic(x));
    if (desc->activation != BRZ_RELU) return ball_tanh_slope(ball_tanh(x));
    return ball_between(x.exact > 0 ? 1 : desc->alpha, x.middle > x.radius ? 1 : desc->alpha,
                        x.middle > -x.radius ? 1 : desc->alpha);
}

static void step_vanilla(const cell *c) {
    for (int64_t j = 0; j < c->net->hidden; j++)
        c->d_gates[j] = c->d_recurrent[j] =
            narrowed(c->net, ball_mul(c->d_state[j], activation_slope(c->net->desc, c->gates[j])));
    pull_back(c->net, c->d_gates, c->net->hidden, c->track->state_weights, c->net->hidden,
              c->net->states, c->d_old_state);
}

static void step_lstm(const cell *c) {
    const ref_network *net = c->net;
    const int64_t hidden = net->hidden;
    if (net->desc->projection) {
        for (int64_t j = 0; j < net->outputs; j++) c->d_state[j] = narrowed(net, c->d_state[j]);
        pull_back(net, c->d_state, net->outputs, c->track->projection, net->outputs, hidden,
                  c->d_factors);
    }
    for (int64_t j = 0; j < hidden; j++) {
        const ball *at = c->gates + j, *peep = c->track->peephole + j;
        const ball i = at[0], f = at[hidden], g = at[2 * hidden], o = at[3 * hidden];
        const ball dh = net->desc->projection ? c->d_factors[j] : c->d_state[j];
        const ball squashed = ball_tanh(c->track->cells[c->row * hidden + j]);
        const ball d_o = product3(dh, squashed, ball_logistic_slope(o));
        const ball dc = ball_add(ball_add(c->d_cell[j], product3(dh, o, ball_tanh_slope(squashed))),
                                 ball_mul(d_o, peep[2 * hidden]));
        const ball d[] = {
            product3(dc, g, ball_logistic_slope(i)),
            product3(dc, c->track->old_cells[c->row * hidden + j], ball_logistic_slope(f)),
            product3(dc, i, ball_tanh_slope(g)), d_o};
        c->d_cell[j] = ball_add(ball_add(ball_mul(dc, f), ball_mul(d[0], peep[0])),
                                ball_mul(d[1], peep[hidden]));
        for (int gate = 0; gate < 4; gate++)
            c->d_gates[gate * hidden + j] = c->d_recurrent[gate * hidden + j] =
                narrowed(net, d[gate]);
    }
    pull_back(net, c->d_gates, 4 * hidden, c->track->state_weights, 4 * hidden, net->states,
              c->d_old_state);
}

static void step_gru(const cell *c) {
    const ref_network *net = c->net;
    const int64_t hidden = net->hidden, u = net->update * hidden, r = net->reset * hidden;
    const int64_t o = 2 * hidden;
    const bool is_lbr = net->desc->cell == BRZ_RNN_LBR_GRU;
    const ball *h = c->track->old_states + c->row * hidden, *gates = c->gates;
    const ball heed = ball_one_minus(net->attention[c->row]);
    ball *direct = c->d_cell; // what reaches the old state without its weights
    ball terms = ball_of(0);
    for (int64_t j = 0; j < hidden; j++) {
        const ball kept = ball_mul(heed, gates[u + j]), dh = c->d_state[j];
        const ball d_kept = ball_mul(dh, ball_sub(h[j], gates[o + j]));
        const ball d_o = product3(dh, ball_one_minus(kept), ball_tanh_slope(gates[o + j]));
        c->d_gates[u + j] = c->d_recurrent[u + j] =
            narrowed(net, product3(d_kept, heed, ball_logistic_slope(gates[u + j])));
        c->d_gates[o + j] = narrowed(net, d_o);
        c->d_recurrent[o + j] = narrowed(net, is_lbr ? ball_mul(d_o, gates[r + j]) : d_o);
        c->d_factors[j] = d_o;
        direct[j] = ball_mul(dh, kept);
        ball_add_term(&terms, ball_mul(d_kept, gates[u + j]), hidden);
    }
    *c->d_attention = ball_sub(ball_of(0), terms);
    if (!is_lbr)
        pull_back(net, c->d_gates + o, hidden, c->track->state_weights + o, 3 * hidden, hidden,
                  c->d_factors);
    for (int64_t j = 0; j < hidden; j++) {
        const ball reset = is_lbr ? c->track->factors[c->row * hidden + j] : h[j];
        c->d_gates[r + j] = c->d_recurrent[r + j] =
            narrowed(net, product3(c->d_factors[j], reset, ball_logistic_slope(gates[r + j])));
        if (!is_lbr) direct[j] = ball_add(direct[j], ball_mul(c->d_factors[j], gates[r + j]));
    }
    pull_back(net, c->d_recurrent, (is_lbr ? 3 : 2) * hidden, c->track->state_weights, 3 * hidden,
              hidden, c->d_old_state);
    for (int64_t j = 0; j < hidden; j++) c->d_old_state[j] = ball_add(c->d_old_state[j], direct[j]);
}

// The gradients of all tracks' first and last states and cells.
typedef struct ends {
    const ball *dst_state, *dst_cell;
    ball *src_state, *src_cell;
    ball *room; // for one row's factors and state
} ends;

static void run_row(const ref_network *net, const ref_track *track, const gradients *d,
                    const ends *e, int64_t n) {
    const int64_t at = track->index * net->batch + n, columns = net->gates * net->hidden;
    ball *later = e->room + net->hidden, *d_cell = e->src_cell + at * net->hidden;
    memcpy(later, e->dst_state + at * net->outputs, (size_t)net->outputs * sizeof(ball));
    memcpy(d_cell, e->dst_cell + at * net->hidden, (size_t)net->hidden * sizeof(ball));
    for (int64_t turn = 0; turn < net->steps; turn++) {
        const int64_t row = (track->reversed ? turn : net->steps - 1 - turn) * net->batch + n;
        const cell c = {.net = net,
                        .track = track,
                        .row = row,
                        .gates = track->gates + row * columns,
                        .d_state = d->states + row * net->outputs,
                        .d_gates = d->gates + row * columns,
                        .d_recurrent = d->recurrent + row * columns,
                        .d_attention = d->attention + row,
                        .d_old_state = later,
                        .d_cell = d_cell,
                        .d_factors = e->room};
        for (int64_t j = 0; j < net->outputs; j++) c.d_state[j] = ball_add(c.d_state[j], later[j]);
        const uint32_t kind = net->desc->cell;
        (kind == BRZ_RNN_VANILLA ? step_vanilla : kind == BRZ_RNN_LSTM ? step_lstm : step_gru)(&c);
    }
    memcpy(e->src_state + at * net->states, later, (size_t)net->states * sizeof(ball));
}

// The track's part of a parameter's gradient, of `count` elements.
static ball *part_of(ref_network *net, const ref_track *track, brz_slot slot, int64_t count) {
    if (!ref_argument_in(net->problem, BRZ_DIFF(slot))) return ref_rnn_array(net, count);
    return ref_rnn_output(net, BRZ_DIFF(slot), 0) + track->index * count;
}

static bool sum_parameters(ref_network *net, const ref_track *track, const gradients *d) {
    const int64_t rows = net->steps * net->batch, hidden = net->hidden;
    const int64_t columns = net->gates * hidden, states = net->states, outputs = net->outputs;
    ball *weights = part_of(net, track, BRZ_WEIGHTS, net->inputs * columns);
    ball *recurrent = part_of(net, track, BRZ_RNN_STATE_WEIGHTS, states * columns);
    ball *projection = part_of(net, track, BRZ_RNN_PROJECTION, hidden * outputs);
    ball *bias = part_of(net, track, BRZ_BIAS, net->bias_rows * hidden);
    ball *state_bias = part_of(net, track, BRZ_RNN_STATE_BIAS, columns);
    ball *peephole = part_of(net, track, BRZ_RNN_PEEPHOLE, 3 * hidden);
    if (net->out_of_memory) return false;

    const int64_t plain = net->desc->cell == BRZ_RNN_GRU ? 2 * hidden : columns;
    const ref_grid factors = {track->factors, 1, hidden};
    ref_rnn_multiply(net, net->inputs, rows, columns, (ref_grid){track->input, 1, net->inputs},
                     (ref_grid){d->gates, columns, 1}, weights, columns);
    ref_rnn_multiply(net, states, rows, plain, (ref_grid){track->old_states, 1, states},
                     (ref_grid){d->recurrent, columns, 1}, recurrent, columns);
    if (plain < columns)
        ref_rnn_multiply(net, hidden, rows, hidden, factors,
                         (ref_grid){d->recurrent + plain, columns, 1}, recurrent + plain, columns);
    if (net->desc->projection)
        ref_rnn_multiply(net, hidden, rows, outputs, factors, (ref_grid){d->states, outputs, 1},
                         projection, outputs);

    for (int64_t row = 0; row < rows; row++) {
        const ball *gates = d->gates + row * columns, *shares = d->recurrent + row * columns;
        for (int64_t j = 0; j < net->bias_rows * hidden; j++)
            ball_add_term(&bias[j], j < columns ? gates[j] : shares[j - hidden], rows);
        for (int64_t j = 0; j < columns; j++) ball_add_term(&state_bias[j], shares[j], rows);
        for (int64_t j = 0; j < 3 * hidden && net->desc->peephole; j++) {
            const bool is_o = j >= 2 * hidden;
            const ball seen = (is_o ? track->cells : track->old_cells)[row * hidden + j % hidden];
            ball_add_term(&peephole[j], ball_mul(gates[is_o ? j + hidden : j], seen), rows);
        }
    }
    return true;
}

// One direction, from the top layer down. Adds to diff_src.
static bool run_stack(ref_network *net, int64_t direction, const ball *diff_dst, const ends *e,
                      ball *diff_src) {
    const int64_t rows = net->steps * net->batch, columns = net->gates * net->hidden;
    const int64_t width = net->outputs, sides = net->desc->direction == BRZ_RNN_BOTH_CONCAT ? 2 : 1;
    gradients d = {.states = ref_rnn_array(net, rows * (width + net->inputs)),
                   .gates = ref_rnn_array(net, rows * columns),
                   .recurrent = ref_rnn_array(net, rows * columns),
                   .attention = ref_rnn_output(net, BRZ_DIFF(BRZ_RNN_ATTENTION), rows)};
    if (net->out_of_memory) return false;
    for (int64_t row = 0; row < rows; row++)
        memcpy(d.states + row * width, diff_dst + (row * sides + direction % sides) * width,
               (size_t)width * sizeof(ball));
    for (int64_t layer = net->layers - 1; layer >= 0; layer--) {
        const ref_track *track = &net->tracks[layer * net->directions + direction];
        for (int64_t n = 0; n < net->batch; n++) run_row(net, track, &d, e, n);
        if (!sum_parameters(net, track, &d)) return false;
        clear(d.states, rows * net->inputs);
        ref_rnn_multiply(net, rows, columns, net->inputs, (ref_grid){d.gates, columns, 1},
                         (ref_grid){track->weights, 1, columns}, d.states, net->inputs);
    }
    for (int64_t i = 0; i < rows * net->inputs; i++)
        diff_src[i] = ball_add(diff_src[i], d.states[i]);
    return true;
}

bool ref_rnn_backward(ref_network *net) {
    const int64_t rows = net->layers * net->directions * net->batch;
    const ends e = {ref_rnn_input(net, BRZ_DIFF(BRZ_RNN_DST_STATE), rows * net->outputs),
                    ref_rnn_input(net, BRZ_DIFF(BRZ_RNN_DST_CELL), rows * net->hidden),
                    ref_rnn_output(net, BRZ_DIFF(BRZ_RNN_SRC_STATE), rows * net->states),
                    ref_rnn_output(net, BRZ_DIFF(BRZ_RNN_SRC_CELL), rows * net->hidden),
                    ref_rnn_array(net, net->hidden + net->outputs + net->states)};
    const ball *diff_dst =
        ref_rnn_input(net, BRZ_DIFF(BRZ_DST), net->steps * net->batch * 2 * net->outputs);
    ball *diff_src = ref_rnn_output(net, BRZ_DIFF(BRZ_SRC), 0);
    for (int64_t direction = 0; direction < net->directions; direction++)
        if (!run_stack(net, direction, diff_dst, &e, diff_src)) return false;
    return true;
}

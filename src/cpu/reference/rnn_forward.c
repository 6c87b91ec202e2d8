// The RNN's reference, forward: one row of the batch at a time, step by step.
#include <string.h>

#include "cpu/reference/rnn.h"

// One row of the batch at one step.
typedef struct cell {
    const ref_network *net;
    const ref_track *track;
    const ball *old_state, *old_cell;
    ball *state, *new_cell, *gates, *factors;
    ball *recurrent; // the state's share of the gates
    ball attention;
} cell;

static void add_product(const ref_network *net, const ball *row, int64_t depth, const ball *matrix,
                        int64_t pitch, int64_t cols, ball *to) {
    ref_rnn_multiply(net, 1, depth, cols, (ref_grid){row, 0, 1}, (ref_grid){matrix, pitch, 1}, to,
                     0);
}

// The state's share of some gates, from `state`.
static void share_gates(const cell *c, const ball *state, int64_t first, int64_t count) {
    const int64_t hidden = c->net->hidden, left = first * hidden;
    memset(c->recurrent + left, 0, (size_t)(count * hidden) * sizeof(ball));
    add_product(c->net, state, c->net->states, c->track->state_weights + left,
                c->net->gates * hidden, count * hidden, c->recurrent + left);
    for (int64_t j = left; j < left + count * hidden; j++)
        c->recurrent[j] = ball_add(c->recurrent[j], c->track->state_bias[j]);
}

static ball argument(const cell *c, int64_t gate, int64_t j) {
    return ball_add(c->gates[gate * c->net->hidden + j], c->recurrent[gate * c->net->hidden + j]);
}

static double leaky(double x, double alpha) { return x > 0 ? x : alpha * x; }

static ball activated(const brz_rnn_desc *desc, ball x) {
    if (desc->activation == BRZ_LOGISTIC) return ball_logistic(x);
    if (desc->activation != BRZ_RELU) return ball_tanh(x);
    const double low = x.middle - x.radius, high = x.middle + x.radius;
    const double a = leaky(low, desc->alpha), b = leaky(high, desc->alpha);
    const double kink = low < 0 && 0 < high ? 0 : a;
    ball y = ball_between(leaky(x.exact, desc->alpha), fmin(fmin(a, b), kink), fmax(a, b));
    y.radius += BALL_ULP * ball_reach(y);
    return y;
}

static void step_vanilla(const cell *c) {
    share_gates(c, c->old_state, 0, 1);
    for (int64_t j = 0; j < c->net->hidden; j++) {
        c->gates[j] = argument(c, 0, j);
        c->state[j] = activated(c->net->desc, c->gates[j]);
    }
}

static void step_lstm(const cell *c) {
    const ref_network *net = c->net;
    const int64_t hidden = net->hidden;
    share_gates(c, c->old_state, 0, 4);
    for (int64_t j = 0; j < hidden; j++) {
        const ball *peep = c->track->peephole + j, old = c->old_cell[j];
        const ball i = ball_logistic(ball_add(argument(c, 0, j), ball_mul(peep[0], old)));
        const ball f = ball_logistic(ball_add(argument(c, 1, j), ball_mul(peep[hidden], old)));
        const ball g = ball_tanh(argument(c, 2, j));
        const ball kept = c->new_cell[j] = ball_add(ball_mul(f, old), ball_mul(i, g));
        const ball o = ball_logistic(ball_add(argument(c, 3, j), ball_mul(peep[2 * hidden], kept)));
        const ball h = ball_mul(o, ball_tanh(kept)), gates[] = {i, f, g, o};
        for (int gate = 0; gate < 4; gate++) c->gates[gate * hidden + j] = gates[gate];
        if (net->desc->projection)
            c->factors[j] = ref_rnn_as_state(net, h);
        else
            c->state[j] = h;
    }
    if (net->desc->projection)
        add_product(net, c->factors, hidden, c->track->projection, net->outputs, net->outputs,
                    c->state);
}

static void step_gru(const cell *c) {
    const ref_network *net = c->net;
    const int64_t hidden = net->hidden;
    const bool is_lbr = net->desc->cell == BRZ_RNN_LBR_GRU;
    ball *u = c->gates + net->update * hidden, *r = c->gates + net->reset * hidden;
    ball *o = c->gates + 2 * hidden;
    share_gates(c, c->old_state, 0, is_lbr ? 3 : 2);
    for (int64_t j = 0; j < hidden; j++) {
        u[j] = ball_logistic(argument(c, net->update, j));
        r[j] = ball_logistic(argument(c, net->reset, j));
        c->factors[j] = is_lbr ? c->recurrent[2 * hidden + j]
                               : ref_rnn_as_state(net, ball_mul(r[j], c->old_state[j]));
        if (net->bias_rows == 4)
            c->factors[j] = ball_add(c->factors[j], c->track->bias[3 * hidden + j]);
    }
    if (!is_lbr) share_gates(c, c->factors, 2, 1);
    for (int64_t j = 0; j < hidden; j++) {
        o[j] =
            ball_tanh(is_lbr ? ball_add(o[j], ball_mul(r[j], c->factors[j])) : argument(c, 2, j));
        const ball kept = ball_mul(ball_one_minus(c->attention), u[j]);
        c->state[j] =
            ball_add(ball_mul(kept, c->old_state[j]), ball_mul(ball_one_minus(kept), o[j]));
    }
}

static void copy(ball *to, const ball *from, int64_t count) {
    memcpy(to, from, (size_t)count * sizeof *to);
}

// Takes one row of the batch from its first state and cell to its last, both of which have room.
static void run_row(const ref_network *net, const ref_track *track, int64_t n, ball *state,
                    ball *memory, ball *recurrent) {
    const int64_t hidden = net->hidden, columns = net->gates * hidden;
    for (int64_t turn = 0; turn < net->steps; turn++) {
        const int64_t row = (track->reversed ? net->steps - 1 - turn : turn) * net->batch + n;
        copy(track->old_states + row * net->states, state, net->states);
        copy(track->old_cells + row * hidden, memory, hidden);
        const cell c = {.net = net,
                        .track = track,
                        .old_state = state,
                        .old_cell = memory,
                        .state = track->states + row * net->outputs,
                        .new_cell = track->cells + row * hidden,
                        .gates = track->gates + row * columns,
                        .factors = track->factors + row * hidden,
                        .recurrent = recurrent,
                        .attention = net->attention[row]};
        add_product(net, track->input + row * net->inputs, net->inputs, track->weights, columns,
                    columns, c.gates);
        for (int64_t j = 0; j < columns; j++) c.gates[j] = ball_add(c.gates[j], track->bias[j]);
        const uint32_t kind = net->desc->cell;
        (kind == BRZ_RNN_VANILLA ? step_vanilla : kind == BRZ_RNN_LSTM ? step_lstm : step_gru)(&c);
        for (int64_t j = 0; j < net->outputs; j++)
            state[j] = c.state[j] = ref_rnn_as_state(net, c.state[j]);
        copy(memory, c.new_cell, hidden);
    }
}

static bool prepare_tracks(ref_network *net) {
    const int64_t count = net->layers * net->directions, rows = net->steps * net->batch;
    const int64_t hidden = net->hidden, columns = net->gates * hidden;
    ball *src = ref_rnn_input(net, BRZ_SRC, rows * net->inputs);
    const ball *weights = ref_rnn_input(net, BRZ_WEIGHTS, count * net->inputs * columns);
    const ball *recurrent =
        ref_rnn_input(net, BRZ_RNN_STATE_WEIGHTS, count * net->states * columns);
    const ball *projection = ref_rnn_input(net, BRZ_RNN_PROJECTION, count * hidden * net->outputs);
    const ball *bias = ref_rnn_input(net, BRZ_BIAS, count * net->bias_rows * hidden);
    const ball *state_bias = ref_rnn_input(net, BRZ_RNN_STATE_BIAS, count * columns);
    const ball *peephole = ref_rnn_input(net, BRZ_RNN_PEEPHOLE, count * 3 * hidden);
    net->attention = ref_rnn_input(net, BRZ_RNN_ATTENTION, rows);
    for (int64_t i = 0; i < count && !net->out_of_memory; i++)
        net->tracks[i] = (ref_track){
            .index = i,
            .reversed = i % net->directions || net->desc->direction == BRZ_RNN_RIGHT_TO_LEFT,
            .weights = weights + i * net->inputs * columns,
            .state_weights = recurrent + i * net->states * columns,
            .projection = projection + i * hidden * net->outputs,
            .bias = bias + i * net->bias_rows * hidden,
            .state_bias = state_bias + i * columns,
            .peephole = peephole + i * 3 * hidden,
            .input = i < net->directions ? src : net->tracks[i - net->directions].states,
            .old_states = ref_rnn_array(net, rows * net->states),
            .states = ref_rnn_array(net, rows * net->outputs),
            .old_cells = ref_rnn_array(net, rows * hidden),
            .cells = ref_rnn_array(net, rows * hidden),
            .gates = ref_rnn_array(net, rows * columns),
            .factors = ref_rnn_array(net, rows * hidden)};
    return !net->out_of_memory;
}

static void join_directions(const ref_network *net, ball *dst) {
    const ref_track *last = &net->tracks[(net->layers - 1) * net->directions];
    for (int64_t row = 0; row < net->steps * net->batch; row++) {
        const int64_t width = net->outputs, left = row * width;
        if (net->desc->direction == BRZ_RNN_BOTH_SUM)
            for (int64_t at = left; at < left + width; at++)
                dst[at] = ball_add(last[0].states[at], last[1].states[at]);
        else
            for (int64_t d = 0; d < net->directions; d++)
                copy(dst + (row * net->directions + d) * width, last[d].states + left, width);
    }
}

bool ref_rnn_forward(ref_network *net) {
    const int64_t batch = net->batch, rows = net->layers * net->directions * batch;
    const int64_t hidden = net->hidden, room = net->states + net->outputs + net->gates * hidden;
    const ball *src_state = ref_rnn_input(net, BRZ_RNN_SRC_STATE, rows * net->states);
    const ball *src_cell = ref_rnn_input(net, BRZ_RNN_SRC_CELL, rows * hidden);
    ball *dst_state = ref_rnn_output(net, BRZ_RNN_DST_STATE, rows * net->outputs);
    ball *dst_cell = ref_rnn_output(net, BRZ_RNN_DST_CELL, rows * hidden);
    ball *dst = ref_rnn_output(net, BRZ_DST, net->steps * batch * 2 * net->outputs);
    ball *rooms = ref_rnn_array(net, batch * room);
    if (!prepare_tracks(net)) return false;

    copy(dst_cell, src_cell, rows * hidden);
#pragma omp parallel for if (net->steps * batch * room * room > 1 << 26)
    for (int64_t n = 0; n < batch; n++) {
        ball *state = rooms + n * room;
        for (int64_t row = n; row < rows; row += batch) {
            for (int64_t j = 0; j < net->states; j++)
                state[j] = ref_rnn_as_state(net, src_state[row * net->states + j]);
            run_row(net, &net->tracks[row / batch], n, state, dst_cell + row * hidden,
                    state + net->states + net->outputs);
            copy(dst_state + row * net->outputs, state, net->outputs);
        }
    }
    join_directions(net, dst);
    return true;
}

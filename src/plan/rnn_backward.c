// One layer in one direction, backward. A loop goes back through the steps, and leaves the gradient
// of every gate. All else is then one product or one sum over all the steps.
#include "plan/rnn_parts.h"

typedef struct stepper {
    const brz_rnn_track *track;
    brz_rnn_matrix first, second; // the forward pass's, transposed
    // These are one step's.
    brz_rnn_gradients diffs;
    brz_view from_later, carry, factors; // the last is the gradient of the record's
    brz_view gates, attention, old_state, old_cell, new_cell;
} stepper;

static brz_rnn_update start_update(const stepper *s, brz_cell_formula formula) {
    const int64_t gates = s->track->shape->gates;
    brz_rnn_update update = {
        .formula = formula,
        .in = {[BRZ_CELL_FROM_ABOVE] = s->diffs.from_above, [BRZ_CELL_FROM_LATER] = s->from_later},
        .out = {[BRZ_CELL_CARRY] = s->carry, [BRZ_CELL_ATTENTION] = s->diffs.attention}};
    brz_rnn_spread_gates(s->track, s->gates, gates + (formula == BRZ_UPDATE_LBR_GRU_BACKWARD),
                         &update.in[BRZ_CELL_GATE]);
    brz_rnn_spread_gates(s->track, s->diffs.gates, gates, &update.out[BRZ_CELL_GATE]);
    if (!brz_rnn_is_gru(s->track->shape->cell)) return update;
    update.in[BRZ_CELL_H] = s->old_state;
    update.in[BRZ_CELL_ATTENTION] = s->attention;
    return update;
}

static brz_status step_lstm(const stepper *s) {
    const brz_rnn_track *track = s->track;
    brz_rnn_update update = start_update(s, BRZ_UPDATE_LSTM_BACKWARD);
    if (track->shape->projects) {
        const brz_space space = brz_rnn_step_space(track->shape, track->shape->outputs);
        brz_chain sum;
        brz_chain_init(&sum, &space, &s->diffs.projected);
        brz_rnn_append(&sum, BRZ_ADD, s->from_later);
        BRZ_TRY(brz_rnn_map(track->plan, s->diffs.from_above, &sum));
        BRZ_TRY(brz_rnn_multiply(track, 1, s->diffs.projected, &s->second, s->factors));
        update.in[BRZ_CELL_FROM_ABOVE] = s->factors;
        update.in[BRZ_CELL_FROM_LATER] = (brz_view){0};
    }
    update.in[BRZ_CELL_C] = s->old_cell;
    update.in[BRZ_CELL_NEW_C] = s->new_cell;
    update.in[BRZ_CELL_CARRY] = s->carry;
    for (int row = 0; row < 3; row++)
        update.in[BRZ_CELL_PEEPHOLE + row] =
            brz_rnn_row(brz_rnn_part(track, track->rnn->values.peephole), row);
    return brz_rnn_update_cells(track, &update);
}

static brz_status step_gru(const stepper *s) {
    const brz_view candidate = brz_rnn_from(s->diffs.gates, 2, 2 * s->track->shape->hidden);
    brz_rnn_update update = start_update(s, BRZ_UPDATE_GRU_BACKWARD);
    brz_rnn_update reset = {
        .formula = BRZ_UPDATE_RESET_BACKWARD,
        .in = {[BRZ_CELL_GATE + 1] = update.in[BRZ_CELL_GATE + 1],
               [BRZ_CELL_H] = s->old_state,
               [BRZ_CELL_CARRY] = s->carry,
               [BRZ_CELL_FROM_ABOVE] = s->factors},
        .out = {[BRZ_CELL_GATE + 1] = update.out[BRZ_CELL_GATE + 1], [BRZ_CELL_CARRY] = s->carry}};
    update.out[BRZ_CELL_GATE + 1] = (brz_view){0};
    BRZ_TRY(brz_rnn_update_cells(s->track, &update));
    BRZ_TRY(brz_rnn_multiply(s->track, 1, candidate, &s->second, s->factors));
    return brz_rnn_update_cells(s->track, &reset);
}

static brz_status step_gates(const stepper *s) {
    const brz_rnn_cell cell = s->track->shape->cell;
    if (cell == BRZ_RNN_LSTM) return step_lstm(s);
    if (cell == BRZ_RNN_GRU) return step_gru(s);
    const bool is_vanilla = cell == BRZ_RNN_VANILLA;
    brz_rnn_update update =
        start_update(s, is_vanilla ? BRZ_UPDATE_VANILLA_BACKWARD : BRZ_UPDATE_LBR_GRU_BACKWARD);
    if (!is_vanilla)
        brz_rnn_spread_gates(s->track, s->diffs.recurrent, 3, &update.out[BRZ_CELL_RECURRENT]);
    return brz_rnn_update_cells(s->track, &update);
}

static brz_status plan_step(const stepper *s) {
    BRZ_TRY(step_gates(s));
    brz_contraction product;
    brz_rnn_product(s->track, 1, s->diffs.recurrent, &s->first, s->from_later, &product);
    if (brz_rnn_is_gru(s->track->shape->cell)) brz_rnn_append(&product.chain, BRZ_ADD, s->carry);
    return brz_rnn_contract(s->track->plan, &product);
}

// The gates that the updates read. For a vanilla cell, that is its activation's slope.
static brz_status prepare_gates(const brz_rnn_track *track, brz_view *gates) {
    const brz_rnn *rnn = track->rnn;
    *gates = track->record.gates;
    if (rnn->shape.cell != BRZ_RNN_VANILLA) return BRZ_OK;
    const int slope = rnn->activation == BRZ_RELU   ? BRZ_D_RELU
                      : rnn->activation == BRZ_TANH ? BRZ_D_TANH
                                                    : BRZ_D_LOGISTIC;
    const brz_space space = brz_rnn_sequence_space(track->shape, rnn->shape.hidden);
    *gates = brz_rnn_scratch(track->plan, track->shape, BRZ_F32, space.dims[0], space.dims[2]);
    brz_chain chain;
    brz_chain_init(&chain, &space, gates);
    brz_chain_append(&chain, slope, rnn->alpha, 0, NULL, NULL);
    return brz_rnn_map(track->plan, track->record.gates, &chain);
}

static brz_status plan_steps(stepper *s, const brz_rnn_gradients *diffs) {
    const brz_rnn_track *track = s->track;
    brz_view gates;
    BRZ_TRY(prepare_gates(track, &gates));
    BRZ_TRY(brz_rnn_step_matrices(track, true, &s->first, &s->second));
    brz_loop loop = brz_loop_begin(track->plan, track->rnn->argument_count, track->shape->steps,
                                   !track->reversed);
    s->diffs.gates = brz_loop_view(&loop, diffs->gates);
    s->diffs.recurrent = brz_loop_view(&loop, diffs->recurrent);
    s->diffs.projected = brz_loop_view(&loop, diffs->projected);
    s->diffs.attention = brz_loop_view(&loop, diffs->attention);
    s->diffs.from_above = brz_loop_view(&loop, diffs->from_above);
    s->gates = brz_loop_view(&loop, gates);
    s->attention = brz_loop_view(&loop, track->attention);
    s->old_state = brz_loop_view(&loop, brz_rnn_before(track, track->record.states));
    s->old_cell = brz_loop_view(&loop, brz_rnn_before(track, track->record.cells));
    s->new_cell = brz_loop_view(&loop, track->record.cells);
    BRZ_TRY(plan_step(s));
    return brz_loop_end(track->plan, &loop);
}

// From the gradients of the last state and cell to those of the first, filling in `diffs`.
static brz_status go_back(const brz_rnn_track *track, const brz_rnn_gradients *diffs) {
    brz_plan *plan = track->plan;
    const brz_rnn_shape *shape = track->shape;
    const brz_rnn_views *given = &track->rnn->diffs;
    const brz_space cells = brz_rnn_step_space(shape, shape->hidden);
    stepper s = {.track = track};
    s.from_later =
        brz_rnn_scratch(plan, shape, BRZ_F32, 1, brz_greater(shape->outputs, shape->states));
    if (shape->cell != BRZ_RNN_VANILLA)
        s.carry = brz_rnn_scratch(plan, shape, BRZ_F32, 1, shape->hidden);
    if (track->record.factors.dtype)
        s.factors = brz_rnn_scratch(plan, shape, BRZ_F32, 1, shape->hidden);

    BRZ_TRY(brz_rnn_copy(plan, brz_rnn_step_space(shape, shape->outputs),
                         brz_rnn_part(track, given->dst_state), s.from_later));
    if (shape->cell == BRZ_RNN_LSTM)
        BRZ_TRY(brz_rnn_copy(plan, cells, brz_rnn_part(track, given->dst_cell), s.carry));
    if (shape->steps) BRZ_TRY(plan_steps(&s, diffs));
    BRZ_TRY(brz_rnn_copy(plan, brz_rnn_step_space(shape, shape->states), s.from_later,
                         brz_rnn_part(track, given->src_state)));
    return brz_rnn_copy(plan, cells, s.carry, brz_rnn_part(track, given->src_cell));
}

static brz_status pass_down(const brz_rnn_track *track, brz_view gates, brz_view flow,
                            brz_view spare) {
    const brz_rnn_shape *shape = track->shape;
    const brz_rnn_matrix_spec spec = {.weights = track->rnn->values.weights,
                                      .depth = shape->inputs,
                                      .gates = shape->gates,
                                      .width = shape->hidden,
                                      .transposed = true};
    brz_rnn_matrix weights;
    BRZ_TRY(brz_rnn_matrix_of(track, &spec, &weights));
    if (track->layer || track->direction + 1 < shape->directions)
        return brz_rnn_multiply(track, shape->steps, gates, &weights, track->layer ? flow : spare);
    brz_contraction product;
    brz_rnn_product(track, shape->steps, gates, &weights, track->rnn->diffs.src, &product);
    brz_rnn_append(&product.chain, BRZ_ADD, spare);
    return brz_rnn_contract(track->plan, &product);
}

brz_status brz_rnn_backward(const brz_rnn_track *track, brz_view flow, brz_view spare) {
    brz_plan *plan = track->plan;
    const brz_rnn_shape *shape = track->shape;
    const int64_t steps = shape->steps, columns = shape->gates * shape->hidden;
    brz_rnn_gradients diffs = {.from_above = flow};
    diffs.gates = diffs.recurrent = brz_rnn_scratch(plan, shape, shape->dtype, steps, columns);
    if (shape->cell == BRZ_RNN_LBR_GRU)
        diffs.recurrent = brz_rnn_scratch(plan, shape, shape->dtype, steps, columns);
    if (shape->projects)
        diffs.projected = brz_rnn_scratch(plan, shape, shape->dtype, steps, shape->outputs);
    if (track->rnn->diffs.attention.dtype)
        diffs.attention = brz_rnn_scratch(plan, shape, BRZ_F32, steps, shape->hidden);
    BRZ_TRY(go_back(track, &diffs));
    BRZ_TRY(brz_rnn_sum_gradients(track, &diffs));
    return pass_down(track, diffs.gates, flow, spare);
}

// One layer in one direction, forward: the input's product for all steps at once, then a loop. A
// vanilla step is one product; a step of the other cells is a product and an update, and twice that
// for the GRU that resets first. A projection adds a product.
#include "plan/rnn_parts.h"

typedef struct stepper {
    const brz_rnn_track *track;
    brz_rnn_matrix first, second;
    // These are one step's.
    brz_view inputs, recurrent; // the two shares of the gates
    brz_view attention, old_state, old_cell;
    brz_rnn_record record;
} stepper;

static void append_quantise(brz_chain *chain, brz_view scale, brz_view zero_point) {
    brz_rnn_append(chain, BRZ_DIV, scale);
    brz_rnn_append(chain, BRZ_ADD, zero_point);
}

static void append_dequantise(brz_chain *chain, brz_view scale, brz_view zero_point) {
    brz_rnn_append(chain, BRZ_SUB, zero_point);
    brz_rnn_append(chain, BRZ_MUL, scale);
}

// Ends a product in the new state.
static brz_status contract_to_state(const stepper *s, brz_contraction *product) {
    const brz_rnn *rnn = s->track->rnn;
    append_quantise(&product->chain, rnn->scales.src, rnn->zero_points.src);
    return brz_rnn_contract(s->track->plan, product);
}

static brz_status step_vanilla(const stepper *s) {
    const brz_rnn *rnn = s->track->rnn;
    brz_contraction product;
    brz_rnn_product(s->track, 1, s->old_state, &s->first, s->record.states, &product);
    brz_rnn_append(&product.chain, BRZ_ADD, s->inputs);
    brz_rnn_append(&product.chain, BRZ_STORE, s->record.gates);
    brz_chain_append(&product.chain, rnn->activation, rnn->alpha, 0, NULL, NULL);
    return contract_to_state(s, &product);
}

static brz_rnn_update start_update(const stepper *s, brz_cell_formula formula, brz_view result) {
    const brz_rnn_track *track = s->track;
    const int64_t gates = track->shape->gates;
    brz_rnn_update update = {.formula = formula,
                             .in = {[BRZ_CELL_SCALE] = track->rnn->scales.src,
                                    [BRZ_CELL_ZERO_POINT] = track->rnn->zero_points.src},
                             .out = {[BRZ_CELL_H] = result}};
    brz_rnn_spread_gates(track, s->inputs, gates, &update.in[BRZ_CELL_GATE]);
    brz_rnn_spread_gates(track, s->recurrent, gates, &update.in[BRZ_CELL_RECURRENT]);
    brz_rnn_spread_gates(track, s->record.gates, gates + (formula == BRZ_UPDATE_LBR_GRU),
                         &update.out[BRZ_CELL_GATE]);
    if (formula == BRZ_UPDATE_LSTM) return update;
    update.in[BRZ_CELL_H] = s->old_state;
    update.in[BRZ_CELL_ATTENTION] = s->attention;
    return update;
}

static brz_status step_lstm(const stepper *s) {
    const brz_rnn_track *track = s->track;
    const bool projects = track->shape->projects;
    brz_rnn_update update =
        start_update(s, BRZ_UPDATE_LSTM, projects ? s->record.factors : s->record.states);
    update.in[BRZ_CELL_C] = s->old_cell;
    update.out[BRZ_CELL_C] = s->record.cells;
    for (int row = 0; row < 3; row++)
        update.in[BRZ_CELL_PEEPHOLE + row] =
            brz_rnn_row(brz_rnn_part(track, track->rnn->values.peephole), row);
    BRZ_TRY(brz_rnn_update_cells(track, &update));
    if (!projects) return BRZ_OK;
    brz_contraction product;
    brz_rnn_product(track, 1, s->record.factors, &s->second, s->record.states, &product);
    return contract_to_state(s, &product);
}

static brz_status step_gru(const stepper *s) {
    const brz_view candidate = brz_rnn_from(s->recurrent, 2, 2 * s->track->shape->hidden);
    brz_rnn_update update = start_update(s, BRZ_UPDATE_RESET, s->record.factors);
    update.in[BRZ_CELL_RECURRENT + 2] = (brz_view){0};
    update.out[BRZ_CELL_GATE] = update.out[BRZ_CELL_GATE + 2] = (brz_view){0};
    BRZ_TRY(brz_rnn_update_cells(s->track, &update));
    BRZ_TRY(brz_rnn_multiply(s->track, 1, s->record.factors, &s->second, candidate));
    update = start_update(s, BRZ_UPDATE_GRU, s->record.states);
    update.out[BRZ_CELL_GATE + 1] = (brz_view){0};
    return brz_rnn_update_cells(s->track, &update);
}

static brz_status step_lbr_gru(const stepper *s) {
    const brz_rnn_views *values = &s->track->rnn->values;
    brz_rnn_update update = start_update(s, BRZ_UPDATE_LBR_GRU, s->record.states);
    if (!values->state_bias.dtype)
        update.in[BRZ_CELL_BIAS] = brz_rnn_row(brz_rnn_part(s->track, values->bias), 3);
    return brz_rnn_update_cells(s->track, &update);
}

static brz_status plan_step(const stepper *s) {
    const brz_rnn_cell cell = s->track->shape->cell;
    if (cell == BRZ_RNN_VANILLA) return step_vanilla(s);
    BRZ_TRY(brz_rnn_multiply(s->track, 1, s->old_state, &s->first, s->recurrent));
    return cell == BRZ_RNN_LSTM  ? step_lstm(s)
           : cell == BRZ_RNN_GRU ? step_gru(s)
                                 : step_lbr_gru(s);
}

static brz_status plan_steps(const brz_rnn_track *track) {
    brz_plan *plan = track->plan;
    const brz_rnn *rnn = track->rnn;
    const brz_rnn_shape *shape = track->shape;
    const brz_rnn_matrix_spec spec = {.weights = rnn->values.weights,
                                      .scales = rnn->scales.weights,
                                      .bias = rnn->values.bias,
                                      .depth = shape->inputs,
                                      .gates = shape->gates,
                                      .width = shape->hidden};
    brz_rnn_matrix weights;
    BRZ_TRY(brz_rnn_matrix_of(track, &spec, &weights));
    const brz_view inputs = brz_rnn_scratch(plan, shape, BRZ_F32, shape->steps, weights.columns);
    BRZ_TRY(brz_rnn_multiply(track, shape->steps, track->input, &weights, inputs));

    stepper s = {.track = track};
    BRZ_TRY(brz_rnn_step_matrices(track, false, &s.first, &s.second));
    s.recurrent = brz_rnn_scratch(plan, shape, BRZ_F32, 1, weights.columns);
    brz_loop loop = brz_loop_begin(plan, rnn->argument_count, shape->steps, track->reversed);
    s.inputs = brz_loop_view(&loop, inputs);
    s.attention = brz_loop_view(&loop, track->attention);
    s.old_state = brz_loop_view(&loop, brz_rnn_before(track, track->record.states));
    s.old_cell = brz_loop_view(&loop, brz_rnn_before(track, track->record.cells));
    s.record.states = brz_loop_view(&loop, track->record.states);
    s.record.cells = brz_loop_view(&loop, track->record.cells);
    s.record.gates = brz_loop_view(&loop, track->record.gates);
    s.record.factors = brz_loop_view(&loop, track->record.factors);
    BRZ_TRY(plan_step(&s));
    return brz_loop_end(plan, &loop);
}

static brz_status read_states(const brz_rnn_track *track) {
    const brz_rnn *rnn = track->rnn;
    const int64_t step = track->reversed ? rnn->shape.steps : -1;
    const brz_space space = brz_rnn_step_space(track->shape, rnn->shape.states);
    const brz_view first = brz_rnn_from(track->record.states, 0, step);
    brz_chain chain;
    brz_chain_init(&chain, &space, &first);
    append_dequantise(&chain, rnn->scales.src_state, rnn->zero_points.src_state);
    append_quantise(&chain, rnn->scales.src, rnn->zero_points.src);
    BRZ_TRY(brz_rnn_map(track->plan, brz_rnn_part(track, rnn->values.src_state), &chain));
    return brz_rnn_copy(track->plan, brz_rnn_step_space(track->shape, rnn->shape.hidden),
                        brz_rnn_part(track, rnn->values.src_cell),
                        brz_rnn_from(track->record.cells, 0, step));
}

static brz_status write_states(const brz_rnn_track *track) {
    const brz_rnn *rnn = track->rnn;
    const brz_space space = brz_rnn_step_space(track->shape, rnn->shape.outputs);
    const brz_view dst_state = brz_rnn_part(track, rnn->values.dst_state);
    brz_chain chain;
    brz_chain_init(&chain, &space, &dst_state);
    append_dequantise(&chain, rnn->scales.src, rnn->zero_points.src);
    append_quantise(&chain, rnn->scales.dst_state, rnn->zero_points.dst_state);
    BRZ_TRY(brz_rnn_map(track->plan, brz_rnn_last(track, track->record.states), &chain));
    return brz_rnn_copy(track->plan, brz_rnn_step_space(track->shape, rnn->shape.hidden),
                        brz_rnn_last(track, track->record.cells),
                        brz_rnn_part(track, rnn->values.dst_cell));
}

brz_status brz_rnn_forward(const brz_rnn_track *track) {
    BRZ_TRY(read_states(track));
    if (track->shape->steps) BRZ_TRY(plan_steps(track));
    return write_states(track);
}

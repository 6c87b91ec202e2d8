#include "plan/rnn_parts.h"

#include "plan/map.h"

// ---- Records ------------------------------------------------------------------------------------

// Lays a sequence out at `*bytes`, and moves that past it. Rows start on 16 bytes, and long ones on
// a cache line.
static brz_view lay_out(const brz_rnn_shape *shape, const brz_view *memory, int64_t *bytes,
                        brz_dtype dtype, int64_t steps, int64_t channels) {
    const int size = brz_dtype_bytes(dtype);
    const int64_t pitch = brz_round_up(channels, (channels * size > 512 ? 128 : 16) / size);
    const brz_view view = {.place = {memory->place.arg, memory->place.offset + *bytes},
                           .dtype = dtype,
                           .alignment = memory->alignment,
                           .strides = {steps > 1 ? shape->batch * pitch : 0, pitch, 1}};
    *bytes += brz_round_up(steps * shape->batch * pitch * size, 256);
    return view;
}

brz_view brz_rnn_scratch(brz_plan *plan, const brz_rnn_shape *shape, brz_dtype dtype, int64_t steps,
                         int64_t channels) {
    int64_t bytes = 0;
    brz_view view = lay_out(shape, &(brz_view){.alignment = 16}, &bytes, dtype, steps, channels);
    view.place = brz_plan_scratch(plan, bytes);
    return view;
}

// A layer has its states, then the rest of each direction's record.
static brz_rnn_record lay_out_layer(const brz_rnn_shape *shape, const brz_rnn_records *records,
                                    int64_t direction, int64_t *bytes) {
    const brz_view *memory = &records->memory;
    const int64_t steps = shape->steps, hidden = shape->hidden;
    const int64_t gates = shape->gates + (shape->cell == BRZ_RNN_LBR_GRU);
    const int64_t row =
        (shape->directions - 1) * shape->outputs + brz_greater(shape->outputs, shape->states);
    brz_rnn_record record = {.states = lay_out(shape, memory, bytes, shape->dtype, steps + 2, row)};
    record.states = brz_rnn_from(brz_rnn_from(record.states, 0, 1), 2, direction * shape->outputs);
    for (int64_t d = 0; d <= (records->kept ? direction : 0); d++) {
        if (shape->cell == BRZ_RNN_LSTM)
            record.cells = brz_rnn_from(
                lay_out(shape, memory, bytes, BRZ_F32, records->kept ? steps + 2 : 1, hidden), 0,
                1);
        if (records->kept)
            record.gates = lay_out(shape, memory, bytes, BRZ_F32, steps, gates * hidden);
        if (shape->cell == BRZ_RNN_GRU || shape->projects)
            record.factors =
                lay_out(shape, memory, bytes, shape->dtype, records->kept ? steps : 1, hidden);
    }
    return record;
}

static int64_t layer_bytes(const brz_rnn_shape *shape, bool kept) {
    int64_t bytes = 0;
    lay_out_layer(shape, &(brz_rnn_records){.kept = kept}, shape->directions - 1, &bytes);
    return bytes;
}

int64_t brz_rnn_records_bytes(const brz_rnn_shape *shape, bool kept) {
    return (kept ? shape->layers : 1) * layer_bytes(shape, kept);
}

brz_rnn_record brz_rnn_record_of(const brz_rnn_shape *shape, const brz_rnn_records *records,
                                 int64_t layer, int64_t direction) {
    int64_t bytes = records->kept ? layer * layer_bytes(shape, true) : 0;
    return lay_out_layer(shape, records, direction, &bytes);
}

// ---- Views --------------------------------------------------------------------------------------

brz_view brz_rnn_from(brz_view view, int axis, int64_t index) {
    if (!view.dtype) return view;
    const int64_t bytes = brz_view_axis_offset(&view, axis, index) * brz_dtype_bytes(view.dtype);
    view.place.offset += bytes;
    if (bytes) view.alignment = (int)brz_lesser(view.alignment, bytes & -bytes);
    return view;
}

static brz_view on_axes(brz_view view, int rank, const int *axes) {
    const brz_view old = view;
    for (int axis = 0; axis < rank; axis++) view.strides[axis] = 0;
    for (int axis = 0; axis < rank; axis++)
        if (axes[axis] != BRZ_NO_AXIS) view.strides[axes[axis]] = old.strides[axis];
    for (brz_block *block = view.blocks; block < view.blocks + view.block_count; block++)
        if (block->dim != BRZ_NO_AXIS) block->dim = axes[block->dim];
    return view;
}

brz_view brz_rnn_arrange(brz_view view, int first, int second, int third) {
    return on_axes(view, 3, (int[]){first, second, third});
}

brz_view brz_rnn_part(const brz_rnn_track *track, brz_view view) {
    view = brz_rnn_from(brz_rnn_from(view, 0, track->layer), 1, track->direction);
    return on_axes(view, 5, (int[]){BRZ_NO_AXIS, BRZ_NO_AXIS, 0, 1, 2});
}

brz_view brz_rnn_row(brz_view part, int64_t row) {
    return brz_rnn_arrange(brz_rnn_from(part, 1, row), BRZ_NO_AXIS, BRZ_NO_AXIS, 2);
}

brz_view brz_rnn_before(const brz_rnn_track *track, brz_view after) {
    return brz_rnn_from(after, 0, track->reversed ? 1 : -1);
}

brz_view brz_rnn_last(const brz_rnn_track *track, brz_view after) {
    return brz_rnn_from(after, 0, track->reversed ? 0 : track->shape->steps - 1);
}

void brz_rnn_spread_gates(const brz_rnn_track *track, brz_view gates, int64_t count,
                          brz_view *values) {
    for (int64_t gate = 0; gate < count; gate++)
        values[track->rnn->reset_first && gate < 2 ? 1 - gate : gate] =
            brz_rnn_from(gates, 2, gate * track->shape->hidden);
}

// ---- Tasks --------------------------------------------------------------------------------------

void brz_rnn_append(brz_chain *chain, brz_algorithm algorithm, brz_view operand) {
    if (operand.dtype) brz_chain_append(chain, algorithm, 0, 0, &operand, NULL);
}

brz_status brz_rnn_map(brz_plan *plan, brz_view from, const brz_chain *chain) {
    if (!chain->views[0].dtype || !brz_space_count(&chain->space)) return BRZ_OK;
    brz_map map = {.has_src = from.dtype, .src = from};
    brz_chain_copy(&map.chain, chain);
    return brz_plan_map(plan, &map);
}

brz_status brz_rnn_copy(brz_plan *plan, brz_space space, brz_view from, brz_view to) {
    brz_chain chain;
    brz_chain_init(&chain, &space, &to);
    return brz_rnn_map(plan, from, &chain);
}

brz_status brz_rnn_contract(brz_plan *plan, brz_contraction *product) {
    if (!product->chain.views[0].dtype || !brz_space_count(&product->chain.space)) return BRZ_OK;
    return brz_plan_contraction(plan, product);
}

brz_status brz_rnn_update_cells(const brz_rnn_track *track, brz_rnn_update *update) {
    update->space = (brz_space){2, {track->shape->batch, track->shape->hidden}};
    if (!brz_space_count(&update->space)) return BRZ_OK;
    for (int v = 0; v < BRZ_CELL_INPUTS; v++)
        update->in[v] = brz_rnn_arrange(update->in[v], BRZ_NO_AXIS, 0, 1);
    for (int v = 0; v < BRZ_CELL_OUTPUTS; v++)
        update->out[v] = brz_rnn_arrange(update->out[v], BRZ_NO_AXIS, 0, 1);
    return brz_plan_rnn_update(track->plan, update);
}

#include "gpu/nvidia/sm90/tiles.h"

const brz_sm90_tile brz_sm90_tiles[] = {
    {"128x128 pingpong", 128, 128, 2, false, 2, 232, 487},
    {"128x192 pingpong", 128, 192, 2, false, 2, 240, 721},
    {"192x128 pingpong", 192, 128, 2, false, 2, 240, 705},
    {"128x256 cooperative", 128, 256, 2, true, 2, 232, 1045},
    {"256x64 pingpong", 256, 64, 2, false, 2, 232, 549},
    {"64x192 single", 64, 192, 1, false, 2, 232, 395},
    {"64x128 single", 64, 128, 1, false, 2, 232, 287},
    {"64x64 single", 64, 64, 1, false, 1, 232, 194},
    {"128x128 cooperative", 128, 128, 2, true, 2, 232, 540},
    {NULL, 0, 0, 0, false, 0, 0, 0},
};

enum {
    CHUNK_BYTES = 2048,
    KEPT_REGISTERS = 28,         // a consumer's own, beside its accumulators
    MOST_COLUMNS = 2,            // staged operands; each holds registers through the main loop
    UNROLLED_INSTRUCTIONS = 6144 // in an epilogue; more would overflow the instruction cache
};

// The largest pingpong tiles gain a fifth stage by giving up a buffer, which only post-ops miss.
static int count_buffers(const brz_sm90_tile *tile, const brz_chain *chain) {
    // Where rows are folded or far from contiguous, the registers' own order stores them better.
    const brz_view *dst = &chain->views[0];
    if (brz_dtype_bytes(dst->dtype) != 2 || dst->folds.count ||
        brz_view_axis_offset(dst, chain->space.rank - 1, 1) > 1)
        return 0;
    return brz_sm90_accumulators(tile) > 128 && !chain->step_count ? 1 : tile->buffers;
}

// Each tensor that the epilogue reaches in global memory holds an address for each row of a thread.
static int address_registers(const brz_sm90_tile *tile, const brz_chain *chain,
                             const brz_sm90_fit *fit) {
    const int staged = fit->injection.staged_columns + (fit->injection.staged_tile >= 0);
    const int direct = chain->view_count - staged - (fit->buffers > 0);
    const int rows = brz_sm90_accumulators(tile) * 4 / tile->n;
    return (int)brz_lesser(direct, 3) * 4 * rows;
}

bool brz_sm90_fit_tile(const brz_hw *hw, const brz_tuning *tuning, const brz_contraction *problem,
                       const brz_sm90_tile *tile, brz_sm90_fit *fit) {
    const brz_chain *chain = &problem->chain;
    const int accumulators = brz_sm90_accumulators(tile);
    brz_sm90_matrices dst;
    fit->buffers = count_buffers(tile, chain);
    fit->dst_is_mapped = brz_sm90_map_output(problem, &chain->views[0], &dst);

    const int warps = 4 * tile->consumers, buffer_bytes = warps * fit->buffers * CHUNK_BYTES;
    brz_site site = {.width = 2,
                     .rows = 2,
                     .row_step = 8,
                     .col_step = 8,
                     .min_batch = 8,
                     .max_batch = 32,
                     .tile_n = tile->n,
                     .tile_bytes = fit->dst_is_mapped ? buffer_bytes : 0,
                     .stores_dst = !fit->buffers};
    const int column_bytes = tile->n * (int)sizeof(float);
    brz_scratch available = {tile->registers - accumulators - KEPT_REGISTERS,
                             site.tile_bytes + MOST_COLUMNS * column_bytes};
    // What is staged decides how many addresses are held, and so the batch.
    fit->injection = brz_injector_fit(hw, chain, &site, brz_injector_grant(tuning, available));
    available.registers -= address_registers(tile, chain, fit);
    fit->injection = brz_injector_fit(hw, chain, &site, brz_injector_grant(tuning, available));
    fit->injection.staged_columns = (int)brz_lesser(fit->injection.staged_columns, MOST_COLUMNS);
    brz_sm90_matrices operand;
    const int staged = fit->injection.staged_tile;
    if (staged >= 0 && !brz_sm90_map_output(problem, &chain->views[staged], &operand))
        fit->injection.staged_tile = -1;
    if (brz_is_present(&problem->twin)) fit->injection.staged_tile = BRZ_TWIN_VIEW;

    fit->instructions = brz_injector_needs(hw, chain, &site).instructions;
    fit->rolled =
        fit->instructions * brz_sm90_result_n(problem, accumulators) > UNROLLED_INSTRUCTIONS;
    fit->columns_at = buffer_bytes;
    fit->barriers_at =
        buffer_bytes + tile->consumers * fit->injection.staged_columns * column_bytes;
    const int barrier_bytes = 8 * (2 * BRZ_SM90_MAX_STAGES + warps * fit->buffers);
    fit->ring_at = (int)brz_round_up(fit->barriers_at + barrier_bytes, 1024);
    return fit->injection.batch > 0;
}

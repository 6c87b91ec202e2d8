#include "gpu/nvidia/sm90/tiles.h"

#include <math.h>
#include <string.h>

const brz_sm90_tile brz_sm90_tiles[] = {
    {"128x128 pingpong", 128, 128, 2, false, 2, 232, 0.95},
    {"128x192 pingpong", 128, 192, 2, false, 1, 240, 0.98},
    {"128x256 cooperative", 128, 256, 2, true, 2, 232, 0.98},
    {"128x128 cooperative", 128, 128, 2, true, 2, 232, 0.93},
    {"192x128 pingpong", 192, 128, 2, false, 1, 240, 0.9},
    {"128x64 cooperative", 128, 64, 2, true, 1, 232, 0.7},
    {"128x64 single", 128, 64, 1, false, 1, 168, 0.7},
    {"64x128 single", 64, 128, 1, false, 2, 168, 0.9},
    {"64x64 single", 64, 64, 1, false, 1, 168, 0.7},
    {NULL, 0, 0, 0, false, 0, 0, 0},
};

enum {
    CHUNK_BYTES = 2048,
    KEPT_REGISTERS = 28,         // a consumer's own, beside its accumulators
    MOST_COLUMNS = 2,            // staged operands; each holds registers through the main loop
    UNROLLED_INSTRUCTIONS = 6144 // in an epilogue; more would overflow the instruction cache
};

static int accumulators(const brz_sm90_tile *tile) {
    return tile->m * tile->n / 128 / (tile->cooperative ? 2 : 1);
}

bool brz_sm90_fit_tile(const brz_hw *hw, const brz_tuning *tuning, const brz_contraction *problem,
                       const brz_sm90_tile *tile, brz_sm90_fit *fit) {
    const brz_chain *chain = &problem->chain;
    const bool buffered = brz_dtype_bytes(chain->views[0].dtype) == 2;
    brz_sm90_matrices dst;
    fit->dst_is_mapped = brz_sm90_map_output(problem, &chain->views[0], &dst);
    fit->buffers = buffered ? tile->buffers : 0;

    const int warps = 4 * tile->consumers, buffer_bytes = warps * fit->buffers * CHUNK_BYTES;
    brz_site site = {.width = 2,
                     .rows = 2,
                     .row_step = 8,
                     .col_step = 8,
                     .min_batch = 8,
                     .max_batch = 32,
                     .tile_n = tile->n,
                     .tile_bytes = fit->dst_is_mapped ? buffer_bytes : 0,
                     .stores_dst = !buffered};
    const int column_bytes = tile->n * (int)sizeof(float);
    const brz_scratch granted = brz_injector_grant(
        tuning, (brz_scratch){tile->registers - accumulators(tile) - KEPT_REGISTERS,
                              site.tile_bytes + MOST_COLUMNS * column_bytes});
    fit->injection = brz_injector_fit(hw, chain, &site, granted);
    fit->injection.staged_columns = (int)brz_lesser(fit->injection.staged_columns, MOST_COLUMNS);
    brz_sm90_matrices operand;
    const int staged = fit->injection.staged_tile;
    if (staged >= 0 && !brz_sm90_map_output(problem, &chain->views[staged], &operand))
        fit->injection.staged_tile = -1;

    fit->instructions = brz_injector_needs(hw, chain, &site).instructions;
    fit->rolled = fit->instructions * accumulators(tile) > UNROLLED_INSTRUCTIONS;
    fit->columns_at = buffer_bytes;
    fit->barriers_at =
        buffer_bytes + tile->consumers * fit->injection.staged_columns * column_bytes;
    const int barrier_bytes = 8 * (2 * BRZ_SM90_MAX_STAGES + warps * fit->buffers);
    fit->ring_at = (int)brz_round_up(fit->barriers_at + barrier_bytes, 1024);
    return fit->injection.batch > 0;
}

// ---- The cost model, in cycles ------------------------------------------------------------------

#define STEP_MACS_PER_CYCLE 32.0 // tile elements that one step of K advances in a cycle
#define L2_BYTES_PER_CYCLE 48.0  // into each multiprocessor
#define DRAM_BYTES_PER_CYCLE 1800.0
#define DRAM_BYTES_PER_BLOCK_CYCLE 30.0

static double estimate(const brz_hw *hw, const brz_contraction *problem, const brz_sm90_tile *tile,
                       const brz_sm90_fit *fit, const brz_config *config) {
    const int64_t m = brz_size_m(problem), n = brz_size_n(problem), batch = brz_size_batch(problem);
    const int sharers = config->cluster / config->splits;
    const double blocks = (double)(batch * brz_round_up(brz_ceil_div(m, tile->m), sharers) *
                                   brz_ceil_div(n, tile->n)) *
                          config->splits;
    const int units = hw->units / config->cluster * config->cluster;
    const double waves = ceil(blocks / units), busy = fmin(blocks, units);
    const double steps =
        (double)brz_ceil_div(brz_ceil_div(problem->k, config->tile_k), config->splits);

    const double step_bytes = 128.0 * ((double)brz_lesser(m, tile->m) + (double)tile->n / sharers);
    const double step =
        fmax(tile->m * tile->n / STEP_MACS_PER_CYCLE / tile->rate, step_bytes / L2_BYTES_PER_CYCLE);
    const double epilogue = 300 + accumulators(tile) * (tile->cooperative ? 2 : 1) *
                                      (1.5 * fit->instructions + (fit->rolled ? 20 : 5));
    const double main_loop = steps * step;
    const double compute =
        tile->cooperative
            ? waves * (main_loop + epilogue)
            : main_loop + epilogue + (waves - 1) * fmax(main_loop, (main_loop + epilogue) / 2);

    const double input_bytes =
        (double)batch * (double)(m + n) * 128 * (double)problem->k / config->tile_k;
    const double memory =
        input_bytes / fmin(DRAM_BYTES_PER_CYCLE, busy * DRAM_BYTES_PER_BLOCK_CYCLE) + epilogue;
    const double gather = config->splits > 1 ? 800 + 4.0 * tile->n * config->splits : 0;
    // The lesser bound still counts a little, which breaks ties sensibly.
    return fmax(compute, memory) + 0.05 * fmin(compute, memory) + gather + (sharers > 1 ? 100 : 0);
}

void brz_sm90_offer_tile(const brz_hw *hw, const brz_contraction *problem, int variant,
                         const brz_sm90_fit *fit, brz_choices *choices) {
    static const struct {
        const char *label;
        int cluster, splits;
    } ways[] = {{" alone", 1, 1},   {" paired", 2, 1},  {" split 2", 2, 2},
                {" split 3", 3, 3}, {" split 4", 4, 4}, {" split 8", 8, 8}};
    const brz_sm90_tile *tile = &brz_sm90_tiles[variant];
    const int64_t m = brz_size_m(problem);
    const int64_t tiles = brz_size_batch(problem) * brz_ceil_div(m, tile->m) *
                          brz_ceil_div(brz_size_n(problem), tile->n);
    brz_config config = {.variant = variant,
                         .tile_m = tile->m,
                         .tile_n = tile->n,
                         .tile_k = 128 / brz_dtype_bytes(brz_sm90_input_type(problem))};
    for (int w = 0; w < BRZ_COUNT(ways) && ways[w].cluster <= hw->units; w++) {
        config.cluster = ways[w].cluster;
        config.splits = ways[w].splits;
        if (config.cluster > config.splits && m <= tile->m) continue;
        if (config.splits > 1 &&
            (tile->consumers > 1 || tiles * config.splits > 2 * (int64_t)hw->units ||
             brz_ceil_div(problem->k, config.tile_k) < config.splits))
            break;
        config.cost = estimate(hw, problem, tile, fit, &config);
        stpcpy(stpcpy(config.label, tile->label), ways[w].label);
        brz_offer(choices, &config);
    }
}
